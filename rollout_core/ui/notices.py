"""Sentences on a page. Streamlit's own render Markdown and fetch images, so names from dumps go here."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from rollout_core.text import printable

_LINES_SHOWN = 3
_LINES_FOLDED = 200


def heading(text: str) -> None:
    _show("heading", [text])


def sentence(text: str) -> None:
    _show("sentence", [text])


def caption(*lines: str) -> None:
    _show("caption", [" ".join(filter(None, lines))])


def info(*lines: str) -> None:
    _show("box lens-info", lines)


def warning(*lines: str) -> None:
    _show("box lens-warning", lines)


def error(*lines: str) -> None:
    _show("box lens-error", lines)


def _show(kind: str, lines: Sequence[str]) -> None:
    rows = [f"<div>{escape(printable(line))}</div>" for line in lines[:_LINES_FOLDED] if line]
    if len(lines) > _LINES_FOLDED:
        rows.append(f"<div>and {len(lines) - _LINES_FOLDED:,} more</div>")
    if len(rows) > _LINES_SHOWN + 1:
        more = f"<summary>{len(lines) - _LINES_SHOWN:,} more</summary>{''.join(rows[_LINES_SHOWN:])}"
        rows[_LINES_SHOWN:] = [f"<details>{more}</details>"]
    if rows:
        st.html(f'<div class="lens-{kind}">{"".join(rows)}</div>')
