"""Means and rates with their intervals, where the episodes of a cluster depend on each other."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rollout_core.stats.student import ALPHA, t_quantile

ROUNDING = 1e-12  # differences of means this small are rounding error
_CROWDED = 3  # times as far from one end of the range as from the other

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """A value with its 95% interval.

    With fewer than two clusters the error is unknown. A mean without any spread has no interval.
    """

    value: float
    stderr: float | None
    low: float | None
    high: float | None
    clusters: int


def clustered_mean(totals: ArrayLike, counts: ArrayLike) -> Estimate | None:
    """The mean over episodes, from each cluster's sum and size (both of shape [clusters])."""
    return _clustered(totals, counts, rate=False)


def clustered_rate(successes: ArrayLike, counts: ArrayLike) -> Estimate | None:
    """A share of episodes, with Wilson's interval at the effective sample size."""
    return _clustered(successes, counts, rate=True)


def independent_rate(successes: int, episodes: int) -> Estimate | None:
    """A share of episodes that each play a problem of their own."""
    return clustered_rate(np.arange(episodes) < successes, np.ones(episodes))


@functools.lru_cache(maxsize=1024)  # small samples are often alike
def estimate_from(mean: float, residual: float, clusters: int, episodes: float, *, rate: bool) -> Estimate:
    """`residual` is the root of the sum, over clusters, of (total − mean · size)²."""
    if clusters == 1:
        return Estimate(mean, None, None, None, 1)
    stderr = math.sqrt(clusters / (clusters - 1)) * residual / episodes
    if stderr <= ROUNDING * abs(mean):
        stderr = 0.0
    if rate:
        return Estimate(mean, stderr, *_rate_interval(mean, stderr, clusters, episodes), clusters)
    if not stderr:
        return Estimate(mean, 0.0, None, None, clusters)
    margin = t_quantile(clusters - 1) * stderr
    return Estimate(mean, stderr, mean - margin, mean + margin, clusters)


def allowing_for_skew(estimate: Estimate, lowest: float, highest: float) -> Estimate:
    """For rewards that crowd at one end of their range, as when nearly every episode succeeds.

    A sample then often lacks the rare problems from the other end, and shows too little spread.
    """
    if estimate.low is None or estimate.high is None:
        return estimate
    below, above = estimate.value - lowest, highest - estimate.value
    unseen = unseen_share(estimate.clusters, ALPHA)
    if below > _CROWDED * above:
        return estimate._replace(low=min(estimate.low, estimate.value - unseen * below))
    if above > _CROWDED * below:
        return estimate._replace(high=max(estimate.high, estimate.value + unseen * above))
    return estimate


def kept_in_scale(estimate: Estimate, lowest: float, highest: float) -> Estimate:
    """Rewards that run from exactly 0 to exactly 1 are on that scale, and so is their mean."""
    if (lowest, highest) != (0, 1) or estimate.low is None or estimate.high is None:
        return estimate
    return estimate._replace(low=max(estimate.low, 0.0), high=min(estimate.high, 1.0))


def unseen_share(clusters: int, chance: float) -> float:
    """The share of all problems that a sample of this many misses altogether, with the given chance."""
    return 1 - math.pow(chance, 1 / clusters)


def _clustered(totals: ArrayLike, counts: ArrayLike, *, rate: bool) -> Estimate | None:
    sums, sizes = np.asarray(totals, dtype=float), np.asarray(counts, dtype=float)
    sums, sizes = sums[sizes > 0], sizes[sizes > 0]
    if not len(sizes):
        return None
    episodes = float(sizes.sum())
    mean = float(sums.sum()) / episodes
    return estimate_from(mean, float(np.hypot.reduce(sums - mean * sizes)), len(sizes), episodes, rate=rate)


def _rate_interval(rate: float, stderr: float, clusters: int, episodes: float) -> tuple[float, float]:
    size = rate * (1 - rate) / stderr**2 if stderr else clusters
    size = min(max(size, clusters), episodes)
    t = t_quantile(clusters - 1)
    centre = (rate + t * t / (2 * size)) / (1 + t * t / size)
    margin = t * math.sqrt(rate * (1 - rate) / size + t * t / (4 * size * size)) / (1 + t * t / size)
    # However alike the problems in hand, others may exist that are always failed, or always solved.
    unseen = unseen_share(clusters, ALPHA)
    low = min(centre - margin, rate - unseen * rate)
    high = max(centre + margin, rate + unseen * (1 - rate))
    return max(0.0, low), min(1.0, high)
