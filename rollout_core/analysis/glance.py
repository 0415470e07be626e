"""The plain counts and means of episodes held in memory, for `inspect`, which must load nothing heavy."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import response_length
from rollout_core.formats.ragen_inference import recorded_rates

# What RAGEN records for each environment, and whether it is a share.
_MEASURES = {
    "success": ("success", True),
    "num_actions": ("actions", False),
    "action_is_valid": ("valid actions", True),
    "response_length": ("response length", False),
}


class Mean(NamedTuple):
    value: float | None
    known: int  # the episodes that it covers


class Glance(NamedTuple):
    episodes: int
    successes: int
    success: Mean
    reward: Mean
    score: Mean
    turns: Mean
    length: Mean  # characters that the model wrote


class Figure(NamedTuple):
    value: float
    is_rate: bool


def glance_at(episodes: Sequence[Episode]) -> Glance:
    return Glance(
        len(episodes),
        sum(episode.success is True for episode in episodes),
        _mean(episode.success for episode in episodes),
        _mean(episode.reward for episode in episodes),
        _mean(episode.score for episode in episodes),
        _mean(episode.turns for episode in episodes),
        _mean(response_length(episode.messages) for episode in episodes),
    )


def glance_by_env(episodes: Sequence[Episode]) -> dict[str | None, Glance]:
    by_env = defaultdict(list)
    for episode in episodes:
        by_env[episode.env].append(episode)
    return {env: glance_at(members) for env, members in by_env.items()}


def recorded_by_env(metrics: Mapping[str, float]) -> dict[str, dict[str, Figure]]:
    """The trainer's own main figures, by environment and then by label."""
    figures: dict[str, dict[str, Figure]] = {env: {} for env in recorded_rates(metrics)}
    for name, value in metrics.items():
        env, _, measure = name.rpartition("/")
        if env in figures and (measure in _MEASURES or measure.startswith("pass@")):
            label, is_rate = _MEASURES.get(measure, (measure, True))
            figures[env][label] = Figure(value, is_rate)
    return figures


def _mean(values: Iterable[float | None]) -> Mean:
    known = [value for value in values if value is not None]
    return Mean(math.fsum(known) / len(known) if known else None, len(known))
