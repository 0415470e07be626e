"""One figure for several environments, as in rliable (Agarwal et al., 2021).

`scores` has shape [seeds, environments]. Intervals come from a stratified bootstrap: seeds are drawn anew
within each environment.
"""

from __future__ import annotations  # so that numpy.random is imported only when it is used

from typing import NamedTuple

import numpy as np

from rollout_core.stats.estimates import Estimate, Floats
from rollout_core.stats.student import ALPHA

_DRAWS = 2000


class Aggregates(NamedTuple):
    mean: Estimate
    interquartile_mean: Estimate


def aggregates(scores: Floats, random: np.random.Generator) -> Aggregates:
    draws = _with_draws(scores, random).reshape(_DRAWS + 1, -1)
    cut = scores.size // 4
    middle = np.sort(draws, axis=1)[:, cut : scores.size - cut]
    return Aggregates(*(_estimate(values.mean(axis=1), len(scores)) for values in (draws, middle)))


def probability_of_improvement(a: Floats, b: Floats, random: np.random.Generator) -> Estimate:
    """That a seed of B beats a seed of A in an environment picked at random. A tie counts half."""
    first, second = _with_draws(a, random), _with_draws(b, random)
    margins = [np.sign(second - first[:, [seed]]).mean(axis=(1, 2)) for seed in range(len(a))]
    return _estimate((1 + np.mean(margins, axis=0)) / 2, min(len(a), len(b)))


def _with_draws(scores: Floats, random: np.random.Generator) -> Floats:
    """[1 + draws, seeds, environments], beginning with the scores themselves."""
    seeds, envs = scores.shape
    drawn = scores[random.integers(seeds, size=(_DRAWS, seeds, envs)), np.arange(envs)]
    return np.concatenate([scores[None], drawn]).round(12)


def _estimate(values: Floats, seeds: int) -> Estimate:
    """Draws that all agree, as when there is one seed, give no interval."""
    low, high = np.quantile(values[1:], [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    if seeds < 2 or np.isclose(low, high, rtol=1e-12, atol=0):
        return Estimate(float(values[0]), None, None, None, seeds)
    return Estimate(float(values[0]), float(values[1:].std()), low, high, seeds)
