"""Untrusted text as HTML that shows every character and means nothing else."""

import re
from collections.abc import Sequence
from html import escape
from itertools import islice
from typing import Any

from rollout_core.text import encodable, one_line

Span = tuple[int, int]

# What a browser would drop, obey or leave unseen. The joiners that emoji and some scripts need are kept.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u2028-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)
_MOST_MATCHES = 2000  # in one text
_MOST_MATCHES_TRIED = 30_000


def verbatim(text: str) -> str:
    """For an element with `white-space: pre-wrap`. Line feeds are entities, which outlast dedenting."""
    return _HIDDEN.sub(_spelled, escape(encodable(text), quote=False)).replace("\n", "&#10;")


def _spelled(match: re.Match[str]) -> str:
    ends_line = match.string.startswith("\r\n", match.start())
    return f'<span class="ep-control{" ep-crlf" * ends_line}">{ascii(match[0])[1:-1]}</span>'


def label(text: str) -> str:
    """One line, for an element or a quoted attribute."""
    return escape(one_line(text))


def element(css_class: str, *children: str, tag: str = "div", title: str = "") -> str:
    """`children` are HTML already."""
    hint = f' title="{label(title)}"' if title else ""
    return f'<{tag} class="{css_class}"{hint}>{"".join(children)}</{tag}>'


def fold(summary: str, body: str, *, is_open: bool = False) -> str:
    return f'<details class="ep-fold"{" open" * is_open}><summary>{summary}</summary>{body}</details>'


def match_spans(pattern: Any, text: str) -> list[Span]:
    if pattern is None:
        return []
    # Empty matches count towards the limit too: `x*` has one at every character.
    matches = islice(pattern.finditer(encodable(text)), _MOST_MATCHES_TRIED)
    spans = (match.span() for match in matches)
    return list(islice(((start, stop) for start, stop in spans if stop > start), _MOST_MATCHES))


def marked(text: str, start: int, stop: int, spans: Sequence[Span]) -> str:
    """`text[start:stop]`, with the parts that lie in `spans` highlighted. These are in order and apart."""
    parts: list[str] = []
    for low, high in spans:
        low, high = max(low, start), min(high, stop)
        if low < high:
            parts += (verbatim(text[start:low]), f"<mark>{verbatim(text[low:high])}</mark>")
            start = high
    return "".join([*parts, verbatim(text[start:stop])])
