"""An environment's text as HTML in which it stays text."""

from collections.abc import Mapping
from typing import Any

from rollout_core.probe.goals import goal_texts
from rollout_core.transcript.markup import verbatim


def text_html(text: str) -> str:
    return f'<div class="lens-task">{verbatim(text)}</div>'


def goal_html(goal: Mapping[str, Any]) -> str:
    entries = (
        f"<dt>{verbatim(name)}</dt><dd>{_hanging(text)}</dd>" for name, text in goal_texts(goal).items()
    )
    return f'<dl class="lens-goal">{"".join(entries)}</dl>'


def _hanging(text: str) -> str:
    """A long line wraps beneath its own start, so that an outline keeps its shape in a narrow column."""
    if "\n" not in text:
        return verbatim(text)
    lines = ((len(line) - len(line.lstrip(" ")) + 2, line) for line in text.split("\n"))
    return "".join(
        f'<div style="padding-left:{depth}ch;text-indent:-{depth}ch">{verbatim(line or " ")}</div>'
        for depth, line in lines
    )
