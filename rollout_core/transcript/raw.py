"""An episode with nothing set apart, folded or cut: as one text, and as one record."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from rollout_core.dataproto import plain
from rollout_core.dump import episode_record
from rollout_core.episode import Episode
from rollout_core.transcript.entries import LONGEST_TEXT, Highlight, NumberedMessage
from rollout_core.transcript.markup import Span, element, label, marked, match_spans

_PAGE_CHARACTERS = 100_000
_LEAST_CHARACTERS = 200  # what a short text counts as, which bounds the number on a page


class RawPiece(NamedTuple):
    """A text of a message, or as much of it as fits on a page."""

    entry: NumberedMessage
    title: str
    text: str
    span: Span


def raw_pages(entries: Sequence[NumberedMessage]) -> list[list[RawPiece]]:
    pieces = [
        RawPiece(entry, title, text, (start, min(start + _PAGE_CHARACTERS, len(text))))
        for entry in entries
        for title, text in _texts(entry)
        for start in range(0, len(text) or 1, _PAGE_CHARACTERS)
    ]
    sizes = (max(piece.span[1] - piece.span[0], _LEAST_CHARACTERS) for piece in pieces)
    pages: dict[int, list[RawPiece]] = {}
    for piece, before in zip(pieces, accumulate(sizes, initial=0), strict=False):
        pages.setdefault(before // _PAGE_CHARACTERS, []).append(piece)
    return list(pages.values()) or [[]]


def page_holding(pages: Sequence[Sequence[RawPiece]], number: int | None, highlight: Highlight | None) -> int:
    """The first page with a match, or else the first. For one message, a match past the cut comes first."""
    own = [
        (at, piece) for at, page in enumerate(pages) for piece in page if number in (None, piece.entry.number)
    ]
    for least in (0,) if number is None else (LONGEST_TEXT, 0):
        for at, (entry, _, text, (start, stop)) in own:
            spans = match_spans(highlight and highlight.pattern_for(entry.message), text)
            if any(start <= low < stop and high > least for low, high in spans):
                return at
    return own[0][0] if own else 0


def raw_html(pieces: Sequence[RawPiece], highlight: Highlight | None) -> str:
    parts = []
    for entry, title, text, (start, stop) in pieces:
        part = f", characters {start + 1:,} to {stop:,} of {len(text):,}" if stop - start < len(text) else ""
        spans = match_spans(highlight and highlight.pattern_for(entry.message), text)
        heading = element("ep-divider", label(f"{entry.number:,} · {title}{part}"))
        cut = min(max(LONGEST_TEXT, start), stop)  # where the transcript leaves off
        rest = element("ep-rest", marked(text, cut, stop, spans), tag="span") * (cut < stop)
        body = element("ep-text ep-aligned", marked(text, start, cut, spans), rest)
        parts.append(f'<div data-message="{entry.number}">{heading}{body}</div>')
    return element("ep-messages ep-raw", *parts)


def whole_record(episode: Episode) -> dict[str, Any]:
    """What `export` writes, and all that was recorded about each turn."""
    return episode_record(episode) | {
        "turn_records": plain([turn._asdict() for turn in episode.turn_records])
    }


def _texts(entry: NumberedMessage) -> list[tuple[str, str]]:
    message, role = entry.message, entry.title
    texts = [(f"{role}, reasoning", message.reasoning)] if message.reasoning else []
    texts.append((role, message.content))
    return texts + [(f"{role}, call of {call.name}", call.arguments) for call in message.tool_calls]
