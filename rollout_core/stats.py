"""Arrays in, estimates out. docs/statistics.md gives the formulas and the reasons for them."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
POWER = 0.8
_ROUNDING = 1e-12  # differences of means this small are rounding error

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """A value with its 95% interval. With fewer than two clusters the error is unknown."""

    value: float
    stderr: float | None
    low: float | None
    high: float | None
    clusters: int


class Difference(NamedTuple):
    """B minus A. `gained` and `lost` count problems, so only a paired difference has them."""

    estimate: Estimate
    p_value: float | None
    detectable: float | None  # the smallest true difference this sample would show four times in five
    gained: int | None = None
    lost: int | None = None


@functools.cache
def distributions() -> Any:
    """`scipy.special`, imported when first needed: that takes longer than most commands' own work."""
    from scipy import special

    return special


def t_quantile(freedom: float, probability: float = 1 - ALPHA / 2) -> float:
    return float(distributions().stdtrit(freedom, probability))


def clustered_mean(totals: ArrayLike, counts: ArrayLike) -> Estimate | None:
    """The mean over episodes, from each cluster's sum and size (both of shape [clusters])."""
    sums, sizes = _occupied(totals, counts)
    clusters = len(sizes)
    if clusters == 0:
        return None
    mean = float(sums.sum() / sizes.sum())
    if clusters == 1:
        return Estimate(mean, None, None, None, 1)
    residuals = sums - mean * sizes
    stderr = math.sqrt(clusters / (clusters - 1)) * float(np.hypot.reduce(residuals) / sizes.sum())
    if stderr <= _ROUNDING * abs(mean):
        stderr = 0.0
    margin = t_quantile(clusters - 1) * stderr
    return Estimate(mean, stderr, mean - margin, mean + margin, clusters)


def clustered_rate(successes: ArrayLike, counts: ArrayLike) -> Estimate | None:
    """A share of episodes, with Wilson's interval at the effective sample size."""
    estimate = clustered_mean(successes, counts)
    if estimate is None or estimate.stderr is None:
        return estimate
    rate, clusters = estimate.value, estimate.clusters
    size = rate * (1 - rate) / estimate.stderr**2 if estimate.stderr else clusters
    size = min(max(size, clusters), float(np.sum(counts)))
    t = t_quantile(clusters - 1)
    centre = (rate + t * t / (2 * size)) / (1 + t * t / size)
    margin = t * math.sqrt(rate * (1 - rate) / size + t * t / (4 * size * size)) / (1 + t * t / size)
    low, high = max(0.0, centre - margin), min(1.0, centre + margin)
    return estimate._replace(low=min(low, rate), high=max(high, rate))


def independent_rate(successes: int, episodes: int) -> Estimate | None:
    """A share of episodes that each play a problem of their own."""
    return clustered_rate(np.arange(episodes) < successes, np.ones(episodes))


def pass_at_k(successes: ArrayLike, counts: ArrayLike, k: int) -> Floats:
    """For each group with at least k rollouts, the chance that k of them hold a success."""
    wins, sizes = _at_least(successes, counts, k)
    return 1 - _all_drawn_from(sizes - wins, sizes, k)


def pass_hat_k(successes: ArrayLike, counts: ArrayLike, k: int) -> Floats:
    """For each group with at least k rollouts, the chance that k of them all succeed."""
    wins, sizes = _at_least(successes, counts, k)
    return _all_drawn_from(wins, sizes, k)


def best_at_k(successes: ArrayLike, counts: ArrayLike, k: int) -> Floats:
    """The limit of verl's best@k, which draws with replacement and so runs below pass@k."""
    wins, sizes = _at_least(successes, counts, k)
    return 1 - (1 - wins / sizes) ** k


def paired_difference(a: ArrayLike, b: ArrayLike, *, single_binary: bool, rate: bool) -> Difference:
    """B minus A from per-problem means, aligned and of shape [problems], with problems > 0.

    `single_binary` says that each mean is one success or failure, which allows McNemar's exact test.
    `rate` says that the means lie between 0 and 1.
    """
    changes = np.asarray(b, dtype=float) - np.asarray(a, dtype=float)
    changes[np.abs(changes) < _ROUNDING] = 0
    gained, lost = int((changes > 0).sum()), int((changes < 0).sum())
    estimate = clustered_mean(changes, np.ones(len(changes)))
    if estimate is None:
        raise ValueError("a paired difference needs at least one problem")
    if estimate.stderr is None:
        return Difference(estimate, None, None, gained, lost)
    freedom = len(changes) - 1
    # When every problem moved alike there is no spread to test against, but the signs still count.
    if single_binary or estimate.stderr == 0:
        p_value = _sign_test(gained, lost)
    else:
        p_value = _t_test(estimate.value, estimate.stderr, freedom)
    detectable = _detectable(estimate.stderr, freedom)
    if rate:
        estimate = _bounded(_without_false_certainty(estimate))
    return Difference(estimate, p_value, detectable, gained, lost)


def unpaired_difference(a: Estimate, b: Estimate, *, rate: bool) -> Difference:
    """B minus A for independent samples, with Welch's degrees of freedom."""
    value, clusters = b.value - a.value, a.clusters + b.clusters
    if a.stderr is None or b.stderr is None:
        return Difference(Estimate(value, None, None, None, clusters), None, None)
    stderr = math.hypot(a.stderr, b.stderr)
    if stderr == 0:
        return Difference(
            _from_intervals(a, b) if rate else Estimate(value, 0, None, None, clusters), None, None
        )
    freedom = 1 / sum(((side.stderr or 0) / stderr) ** 4 / (side.clusters - 1) for side in (a, b))
    margin = t_quantile(freedom) * stderr
    estimate = Estimate(value, stderr, value - margin, value + margin, clusters)
    return Difference(
        _bounded(estimate) if rate else estimate,
        _t_test(value, stderr, freedom),
        _detectable(stderr, freedom),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted, running = [1.0] * len(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, (len(p_values) - rank) * p_values[position]))
        adjusted[position] = running
    return adjusted


def mixed_group_chance(rate: float, group_size: int) -> float:
    """The chance that a group holds both a success and a failure, and so gives a gradient."""
    return 1 - rate**group_size - (1 - rate) ** group_size


def _occupied(totals: ArrayLike, counts: ArrayLike) -> tuple[Floats, Floats]:
    return _at_least(totals, counts, 1)


def _at_least(totals: ArrayLike, counts: ArrayLike, size: int) -> tuple[Floats, Floats]:
    sums, sizes = np.asarray(totals, dtype=float), np.asarray(counts, dtype=float)
    return sums[sizes >= size], sizes[sizes >= size]


def _all_drawn_from(part: Floats, whole: Floats, k: int) -> Floats:
    """C(part, k) / C(whole, k), as a product so that large groups cannot overflow."""
    taken = np.arange(k)
    chance: Floats = np.prod(np.maximum(part[:, None] - taken, 0) / (whole[:, None] - taken), axis=1)
    return chance


def _sign_test(gained: int, lost: int) -> float:
    if gained + lost == 0:
        return 1.0
    return min(1.0, 2 * float(distributions().bdtr(min(gained, lost), gained + lost, 0.5)))


def _t_test(value: float, stderr: float, freedom: float) -> float:
    return 2 * float(distributions().stdtr(freedom, -abs(value) / stderr))


def _detectable(stderr: float, freedom: float) -> float | None:
    return (t_quantile(freedom) + t_quantile(freedom, POWER)) * stderr if stderr else None


def _without_false_certainty(change: Estimate) -> Estimate:
    """Widen the zero-width interval of a change in rate that was the same on every problem.

    A share q of all problems may still move otherwise and be missed by n draws, while (1 − q)^n > 2.5%.
    """
    if change.stderr:
        return change
    missed = 1 - (ALPHA / 2) ** (1 / change.clusters)
    return change._replace(
        low=change.value - missed * (1 + change.value), high=change.value + missed * (1 - change.value)
    )


def _from_intervals(a: Estimate, b: Estimate) -> Estimate:
    """Newcombe's interval for a difference of rates, which stays open when neither side has any spread."""
    value = b.value - a.value
    below = math.hypot(b.value - (b.low or 0), (a.high or 0) - a.value)
    above = math.hypot((b.high or 0) - b.value, a.value - (a.low or 0))
    return Estimate(value, 0.0, value - below, value + above, a.clusters + b.clusters)


def _bounded(change: Estimate) -> Estimate:
    if change.low is None or change.high is None:
        return change
    return change._replace(low=max(change.low, -1.0), high=min(change.high, 1.0))
