"""JSON values as a tree that unfolds. Unlike `st.json`, it keeps the line breaks that boards are made of."""

import json
from collections.abc import Mapping
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

import streamlit as st

from rollout_core.text import one_line, printable, shorten
from rollout_core.transcript.markup import label, verbatim

_FOLDED_CHARACTERS = 160
_FOLDED_ITEMS = 12


def show_values(values: Mapping[str, Any], *, unfolded: int) -> None:
    """`values` come from `glimpse`, and the first `unfolded` levels begin open."""
    st.html(Path(__file__).with_suffix(".css"))
    nodes = "".join(_node(name, value, unfolded) for name, value in values.items())
    st.html(f'<div class="lens-values">{nodes}</div>')


def _node(name: object, value: Any, unfolded: int) -> str:
    heading = f"<b>{label(str(name))}:</b>"
    is_open = unfolded > 0
    if _are_numbers(value) and len(value) > _FOLDED_ITEMS:
        is_open = unfolded > 1  # token ids would push every later field off the page
        body = f'<div class="text">{escape(", ".join(map(_spelled, value)))}</div>'
    elif isinstance(value, dict | list) and value and not _are_numbers(value):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        body = "".join(_node(key, item, unfolded - 1) for key, item in items)
    elif isinstance(value, str) and ("\n" in value or len(value) > _FOLDED_CHARACTERS // 2):
        is_open = unfolded != 0  # inside a folded branch, a text should not need a second click
        body = f'<div class="text">{verbatim(value)}</div>'
    else:
        return f'<div class="leaf">{heading} {escape(_spelled(value))}</div>'
    summary = (
        f"<summary>{heading} <span>{escape(shorten(_spelled(value), _FOLDED_CHARACTERS))}</span></summary>"
    )
    return f'<details{" open" * is_open}>{summary}<div class="inner">{body}</div></details>'


def _are_numbers(value: Any) -> bool:
    """The last item of a long list may be the note that it was cut."""
    return isinstance(value, list) and all(isinstance(item, int | float) for item in value[:_FOLDED_ITEMS])


def _spelled(value: Any, depth: int = 2) -> str:
    """On one line, and only as much of a container as could fit on it."""
    if not isinstance(value, dict | list):
        return printable(json.dumps(value, ensure_ascii=False))
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    parts = [
        f"{one_line(item)}: {_spelled(value[item], depth - 1)}"
        if opening == "{"
        else _spelled(item, depth - 1)
        for item in islice(value, _FOLDED_ITEMS if depth else 0)
    ]
    return opening + ", ".join(parts + ["…"] * (len(parts) < len(value))) + closing
