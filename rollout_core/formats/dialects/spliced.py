"""Results of tools that a trainer writes into the model's reply, as Search-R1, ReSearch and ReTool do."""

import re

_TAGS = "tool_response|tool_result|interpreter"
# A model may well be asked to write these tags itself, so they count only straight after a call.
_AMBIGUOUS = "result|information"
_AFTER_A_CALL = "|".join(rf"(?<=</(?:search|python)>\s{{{spaces}}}<)" for spaces in range(5))
_RESULT = re.compile(
    rf"<({_TAGS}|(?=[ri])(?:{_AFTER_A_CALL})(?:{_AMBIGUOUS}))>[^<]*+(?:<(?!/?\1>)[^<]*+)*+</\1>"
)


def own_text(reply: str, in_their_place: str = "") -> str:
    """What the model itself wrote."""
    return _RESULT.sub(in_their_place, reply) if "<" in reply else reply
