"""Two episodes side by side, and the first point at which they part."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from rollout_core.text import count_of
from rollout_core.transcript.entries import NumberedMessage
from rollout_core.transcript.html import Options, message_html
from rollout_core.transcript.markup import element, fold


class Divergence(NamedTuple):
    position: int  # of the message, from 0
    offset: int | None  # in its content; None where one episode has ended, or the contents are equal
    words: str


def first_difference(left: Sequence[NumberedMessage], right: Sequence[NumberedMessage]) -> Divergence | None:
    for position, (one, other) in enumerate(zip_longest(left, right)):
        if one is None or other is None:
            return Divergence(position, None, f"the {'left' if one is None else 'right'} episode has ended")
        if one.message == other.message:
            continue
        for part in ("role", "reasoning", "content", "tool_calls", "images"):
            texts = getattr(one.message, part), getattr(other.message, part)
            if texts[0] != texts[1] and part == "content":
                offset = _shared_length(*texts)
                return Divergence(position, offset, f"character {offset + 1:,}")
            if texts[0] != texts[1]:
                return Divergence(position, None, f"in its {part.replace('_', ' ')}")
    return None


def _shared_length(one: str, other: str) -> int:
    """By bisection, since a loop over the characters of a huge message takes many seconds."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: not other.startswith(one[:length]))


def pair_html(
    sides: Sequence[tuple[Sequence[NumberedMessage], Options]], page: range, difference: Divergence | None
) -> str:
    """What both share is folded, apart from the last message of it, which the first difference answers."""

    def pair(position: int) -> str:
        offset = difference.offset if difference and position == difference.position else None
        cells = (
            message_html(entries[position], options, offset) if position < len(entries) else "<div></div>"
            for entries, options in sides
        )
        return element("ep-pair", *cells)

    folded = range(page.start, min(page.stop, difference.position - 1) if difference else page.start)
    parts = []
    if folded:
        summary = f"{count_of(len(folded), 'message')}, the same in both"
        parts.append(fold(summary, element("ep-messages", *map(pair, folded))))
    for position in page[len(folded) :]:
        if difference and position == difference.position:
            words = f"First difference: message {position + 1:,}, {difference.words}"
            parts.append(element("ep-divider", words))
        parts.append(pair(position))
    return element("ep-messages", *parts)
