"""The parts of a message's text: reasoning, answer, tool calls and so on. Together they are all of it."""

import re
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

Kind = Literal["prose", "aligned", "reasoning", "answer", "call", "result"]

_KINDS: Mapping[str, Kind] = MappingProxyType(
    {
        **dict.fromkeys(("think", "thinking", "reasoning"), "reasoning"),
        **dict.fromkeys(("answer", "guess"), "answer"),
        **dict.fromkeys(("tool_call", "search"), "call"),
        **dict.fromkeys(("tool_response", "tool_result", "information"), "result"),
    }
)
_TAG = re.compile(f"<(/?)({'|'.join(_KINDS)})>")
_GSM8K_ANSWER = re.compile(r"#### [^\n]{1,40}\n?\Z")
# Fenced code, or several lines without a small letter, such as a grid. RAGEN writes a reward after the last.
_ALIGNED = re.compile(
    r"^```(?s:.*?)(?:^```.*\n?|\Z)|(?:^[^a-z\n]{2,}(?: \(reward: \S+\))?(?:\n|\Z)){2,}", re.MULTILINE
)


class TextPart(NamedTuple):
    kind: Kind
    start: int
    stop: int


def segments(text: str, role: str) -> list[TextPart]:
    """Only the model's tags count as reasoning or answer: a prompt that names them is an instruction."""
    found: list[TextPart] = []
    position = 0
    for tagged in _tagged(text, role == "assistant"):
        found += (*_untagged(text, position, tagged.start), tagged)
        position = tagged.stop
    answer = _GSM8K_ANSWER.search(text, max(position, len(text) - 50)) if role == "assistant" else None
    found += _untagged(text, position, answer.start() if answer else len(text))
    return [*found, TextPart("answer", *answer.span())] if answer else found


def _tagged(text: str, by_model: bool) -> Iterator[TextPart]:
    opened: re.Match[str] | None = None
    first = True
    for tag in _TAG.finditer(text):
        closes, name = tag.groups()
        if not by_model and _KINDS[name] != "result":
            continue
        # The line feed after a block belongs to it, or it would show as an empty line.
        stop = tag.end() + text.startswith("\n", tag.end())
        if opened and closes and name == opened[2]:
            yield TextPart(_KINDS[name], opened.start(), stop)
            opened = None
        elif not opened and not closes:
            opened = tag
        elif first and _KINDS[name] == "reasoning":  # the chat template wrote the opening tag
            yield TextPart("reasoning", 0, stop)
        first = False
    if opened and by_model:
        yield TextPart(_KINDS[opened[2]], opened.start(), len(text))


def _untagged(text: str, start: int, stop: int) -> Iterator[TextPart]:
    for match in _ALIGNED.finditer(text, start, stop):
        if start < match.start():
            yield TextPart("prose", start, match.start())
        yield TextPart("aligned", *match.span())
        start = match.end()
    if start < stop:
        yield TextPart("prose", start, stop)
