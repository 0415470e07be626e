"""Wording that changed within one environment, which pooling it with the others can hide."""

from collections.abc import Iterator, Sequence

import numpy as np

from rollout_core.analysis.behaviour.contrast import A, B
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.phrases import ChangedPhrase, changed_phrases
from rollout_core.analysis.behaviour.stems import FALSE_DISCOVERIES, LEAST_PROBLEMS
from rollout_core.analysis.behaviour.text_sample import TextSample
from rollout_core.analysis.behaviour.wording_index import WordingIndex
from rollout_core.text import percent, shorten

_MOST_TOLD = 3


def hidden_by_pooling(panel: Panel, sample: TextSample, found: Sequence[str]) -> list[str]:
    """A sentence for each of the strongest. `found` are the phrases that changed over all environments."""
    hidden = [
        (position, phrase)
        for position, phrase in _within_envs(panel, sample)
        if not any(phrase.text in text or text in phrase.text for text in found)
    ]
    hidden.sort(key=lambda item: -item[1].contrast.strength)
    a, b = panel.question.names
    return [
        f"Within {panel.env_at(position)} alone, “{shorten(phrase.text, 160)}” is in "
        f"{percent(phrase.contrast.a)} of the episodes of {a} and {percent(phrase.contrast.b)} of {b}. "
        "Choose that environment to see its changes."
        for position, phrase in hidden[:_MOST_TOLD]
    ]


def _within_envs(panel: Panel, sample: TextSample) -> Iterator[tuple[int, ChangedPhrase]]:
    """Each with the position of an episode of its environment."""
    sided = sample.positions[: sample.on_sides]
    envs = np.unique(panel.env[sided])
    for env in envs if len(envs) > 1 else ():
        own = np.flatnonzero(panel.env[sided] == env)
        side, problem = panel.side[sided[own]], panel.problem[sided[own]]
        if min(len(np.unique(problem[side == which])) for which in (A, B)) < LEAST_PROBLEMS:
            continue
        index = WordingIndex([sample.texts[at] for at in own.tolist()])
        for phrase in changed_phrases(index, side, problem):
            if phrase.contrast.p_value * len(envs) < FALSE_DISCOVERIES:
                yield int(sided[own[0]]), phrase
