"""A piece of an episode that shows a habit."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.habits import Habit
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.text_sample import TextSample
from rollout_core.analysis.behaviour.wording_index import WordingIndex
from rollout_core.catalog.codes import Ints
from rollout_core.text import shorten

_CONTEXT = 90  # characters on either side of a match


class Example(NamedTuple):
    episode: int  # its id, in the catalog of the side that has more of the habit
    before: str
    match: str  # empty where the habit is no piece of text
    after: str

    def __str__(self) -> str:
        return " ".join(f"{self.before}{self.match}{self.after}".split())


def phrase_example(
    panel: Panel, sample: TextSample, index: WordingIndex, places: Ints, length: int, side: int
) -> Example:
    own = places[panel.side[sample.positions[index.owner[places]]] == side]
    place = int(own[len(own) // 2])
    return Example(
        int(panel.ids[sample.positions[index.owner[place]]]), *index.around(place, length, _CONTEXT)
    )


def habit_example(panel: Panel, sample: TextSample, habit: Habit, side: int) -> Example | None:
    """From an episode that has much of it, though not the most, which is often a freak."""
    values = habit.values[sample.positions]
    candidates = np.flatnonzero((panel.side[sample.positions] == side) & ~np.isnan(values))
    if habit.scale == "rate":
        candidates = candidates[values[candidates] > 0]
    if habit.of_groups or not len(candidates):
        return None
    chosen = int(candidates[np.argsort(values[candidates], kind="stable")[int(0.9 * len(candidates))]])
    text, episode = sample.texts[chosen], int(panel.ids[sample.positions[chosen]])
    if habit.kind in ("tool", "tool_error"):
        tool = habit.key.partition(":")[2]
        if (start := max(text.find(f'"{tool}"') + 1, 0) or text.rfind(tool)) >= 0:
            stop = start + len(tool)
            return Example(episode, _end_of(text[:start], _CONTEXT), tool, shorten(text[stop:], _CONTEXT))
    return Example(episode, _end_of(text, 2 * _CONTEXT), "", "") if text.strip() else None


def commonest_failure(panel: Panel, tool: str, side: int) -> str:
    messages: Counter[str] = Counter()
    for holding in panel.holdings:
        tools = holding.evidence.measures.tools
        if tool in tools.names:
            own = (tools.code == tools.names.index(tool)) & (tools.failed > 0)
            own &= np.isin(tools.episode, holding.ids[holding.side == side])
            messages.update(filter(None, tools.messages.filter(own).to_pylist()))
    return commonest_message(messages)


def commonest_message(messages: Counter[str]) -> str:
    """Messages that differ only in their numbers count as one."""
    alike: Counter[str] = Counter()
    for message, count in messages.items():
        alike[_without_digits(message)] += count
    pattern = max(alike, key=alike.__getitem__, default=None)
    return next((message for message, _ in messages.most_common() if _without_digits(message) == pattern), "")


def _without_digits(text: str) -> str:
    return "".join(character for character in text if not character.isdigit())


def _end_of(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"…{text[-characters:]}"
