"""Methods, with the training seed as the unit. `values` has one number for each seed."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rollout_core.stats.differences import (
    Difference,
    StandardError,
    bounded,
    combined_error,
    unpaired_difference,
    widened,
)
from rollout_core.stats.estimates import ROUNDING, Estimate, clustered_mean
from rollout_core.stats.student import ALPHA, t_test

MOST_SEEDS = 100  # that are worth suggesting


def across_seeds(values: ArrayLike, over_problems: Estimate | None, *, rate: bool) -> Estimate:
    """The mean of two seeds or more. `over_problems` is the estimate from all their episodes together."""
    estimate = _mean(values)
    over_problems = over_problems or Estimate(estimate.value, None, None, None, 0)
    parts = [
        StandardError(each.stderr, each.clusters - 1) for each in (estimate, over_problems) if each.stderr
    ]
    if len(parts) == 2:  # seeds share their problems, so neither error holds the other
        margin = combined_error(parts).margin
        estimate = widened(estimate, Estimate(0, None, -margin, margin, 0))
    estimate = widened(estimate, over_problems)
    return bounded(estimate, least=0) if rate else estimate


def seed_difference(a: ArrayLike, b: ArrayLike, over_problems: Difference, *, rate: bool) -> Difference:
    """Welch's test on seeds, never surer than the test `over_problems`. One side has two seeds or more."""
    first, second = _mean(a), _mean(b)
    if min(first.clusters, second.clusters) > 1 and (first.stderr or second.stderr):
        change = unpaired_difference(first, second, rate=False)
    else:
        change = _by_one_spread(first, second)
    if over_problems.p_value is None:
        return Difference(change.estimate._replace(low=None, high=None), None, None)
    estimate = widened(change.estimate, over_problems.estimate)
    p_value = max(change.p_value or 0, over_problems.p_value)
    if estimate.low is not None and estimate.high is not None and estimate.low <= 0 <= estimate.high:
        p_value = max(p_value, ALPHA)
    detectable = max(filter(None, (change.detectable, over_problems.detectable)), default=None)
    return over_problems._replace(
        estimate=bounded(estimate) if rate else estimate, p_value=p_value, detectable=detectable
    )


def seeds_needed(a: ArrayLike, b: ArrayLike, difference: float) -> int | None:
    """How many seeds of each method would show this difference four times in five; None if too many."""
    sides = [side for side in (_mean(a), _mean(b)) if side.stderr is not None]
    variance = np.mean([(side.stderr or 0) ** 2 * side.clusters for side in sides])
    for seeds in range(2, MOST_SEEDS + 1):
        if StandardError(math.sqrt(2 * variance / seeds), 2 * seeds - 2).detectable < abs(difference):
            return seeds
    return None


def _mean(values: ArrayLike) -> Estimate:
    estimate = clustered_mean(values, np.ones(np.shape(values)))
    if estimate is None:
        raise ValueError("a method needs at least one seed")
    return estimate


def _by_one_spread(a: Estimate, b: Estimate) -> Difference:
    """A lone seed is taken to vary as the other method's seeds do."""
    value, seeds = b.value - a.value, a.clusters + b.clusters
    several = max(a, b, key=lambda side: side.clusters)
    spread = (several.stderr or 0) * math.sqrt(several.clusters)
    if spread <= ROUNDING:
        return Difference(Estimate(value, 0.0, None, None, seeds), None, None)
    error = StandardError(spread * math.sqrt(1 / a.clusters + 1 / b.clusters), several.clusters - 1)
    estimate = Estimate(value, error.size, value - error.margin, value + error.margin, seeds)
    return Difference(estimate, t_test(value, *error), error.detectable)
