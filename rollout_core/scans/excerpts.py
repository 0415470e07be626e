"""An episode as a judge may see it, whole or in parts. Nothing here tells how it was rewarded."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.calls import NOTE
from rollout_core.text import count_of, encodable

# Environments write rewards into their replies: RAGEN as "Reward:\n0.9" and as "(reward: 0.9)".
_REWARD = re.compile(
    r"""rewards?["'*`\s]{0,6}(?:[:=>]|is|was|of)["'*`\[\s]{0,8}[-+−]?\d*\.?\d+(?:e[-+]?\d+)?""", re.IGNORECASE
)
_WITHHELD = "(withheld)"
_NOT_A_LETTER = re.compile(r"[\W\d]+")
_OVERLAP = 150  # characters on each side of a cut within a message, so that no sentence is lost in it
_MARKER = 30  # characters, about
SHORTEST_PART = 8 * _OVERLAP


class Excerpt(NamedTuple):
    """A message, or a stretch of one."""

    number: int  # from 1, as the transcript numbers it
    role: str
    text: str


def excerpts_of(episode: Episode) -> list[Excerpt]:
    messages = [*episode.messages, *filter(None, [episode.final_state])]
    grading = _grading(messages)
    return [
        Excerpt(
            at + 1,
            _NOT_A_LETTER.sub(" ", message.role).strip(),
            _WITHHELD if at in grading else _text_of(message),
        )
        for at, message in enumerate(messages)
    ]


def size_of_part(part: Sequence[Excerpt]) -> int:
    return sum(len(excerpt.text) + _MARKER for excerpt in part)


def halves(part: Sequence[Excerpt]) -> tuple[list[Excerpt], list[Excerpt]]:
    """Between two messages if that is near the middle, else within one.

    The cut depends on the text alone, so a scan that resumes meets the parts that it has stored.
    """
    size, before, position = size_of_part(part), 0, 0
    while before + size_of_part(part[position : position + 1]) <= size / 2:
        before += size_of_part(part[position : position + 1])
        position += 1
    middle = part[position]
    if before >= size / 4:
        return [*part[:position]], [*part[position:]]
    if before + size_of_part([middle]) <= 3 * size / 4:
        return [*part[: position + 1]], [*part[position + 1 :]]
    cut = size // 2 - before
    first = middle._replace(text=middle.text[: cut + _OVERLAP])
    second = middle._replace(text=middle.text[max(cut - _OVERLAP, 0) :])
    return [*part[:position], first], [second, *part[position + 1 :]]


def _grading(messages: Sequence[Message]) -> set[int]:
    """Positions of what may be a verdict: a chat without the model, and an environment's last word."""
    roles, found = [message.role for message in messages], set[int]()
    notes = [at for at, role in enumerate(roles) if role == NOTE]
    for start, stop in pairwise([*notes, len(roles)]):
        if "assistant" not in roles[start:stop]:
            found.update(range(start + 1, stop))
    if roles[-1:] == ["environment"]:
        found.add(len(roles) - 1)
    return found


def _text_of(message: Message) -> str:
    reasoning = [f"(reasoning) {message.reasoning}"] if message.reasoning else []
    calls = [f"(tool call) {call.name} {call.arguments}" for call in message.tool_calls]
    images = [f"({count_of(len(message.images), 'image')}, not shown)"] if message.images else []
    body = [*calls, message.content] if message.role == "tool" else [message.content, *calls]
    text = encodable("\n".join(filter(None, [*reasoning, *body, *images])))
    return text if message.role == "assistant" else _REWARD.sub(_WITHHELD, text)
