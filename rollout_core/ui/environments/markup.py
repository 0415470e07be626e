"""An environment's text as HTML in which it stays text."""

from collections.abc import Mapping
from typing import Any

from rollout_core.probe.goals import goal_texts
from rollout_core.transcript.markup import verbatim


def text_html(text: str) -> str:
    return f'<div class="lens-task">{verbatim(text)}</div>'


def goal_html(goal: Mapping[str, Any]) -> str:
    entries = (
        f"<dt>{verbatim(name)}</dt><dd>{verbatim(text)}</dd>" for name, text in goal_texts(goal).items()
    )
    return f'<dl class="lens-goal">{"".join(entries)}</dl>'
