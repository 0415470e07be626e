"""An environment's text as HTML in which it stays text."""

from collections.abc import Mapping
from html import escape
from typing import Any

from rollout_core.probe.saved import goal_texts
from rollout_core.text import printable


def escaped(text: str) -> str:
    # Streamlit dedents the HTML that it is given, which would shift the rows of a grid.
    return escape(printable(text)).replace("\n", "&#10;")


def text_html(text: str) -> str:
    return f'<div class="lens-task">{escaped(text)}</div>'


def goal_html(goal: Mapping[str, Any]) -> str:
    entries = (f"<dt>{escaped(name)}</dt><dd>{escaped(text)}</dd>" for name, text in goal_texts(goal).items())
    return f'<dl class="lens-goal">{"".join(entries)}</dl>'
