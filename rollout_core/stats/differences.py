"""B minus A. Where two methods could be used, the more cautious one gives the p-value and the interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rollout_core.stats.estimates import ROUNDING, Estimate, Floats, clustered_mean, unseen_share
from rollout_core.stats.student import ALPHA, POWER, distributions, t_quantile, t_test

_TOO_FEW_TO_TELL = 5  # problems that moved; by chance, five all move one way one time in 16
_FEW_ENOUGH_TO_FLIP = 10  # problems that moved, for trying every assignment of signs
_FEW_FOR_NORMAL = 50  # problems that moved, or clusters; with fewer, the exact tests are clearly stricter
_LOPSIDED = 1.4  # times the rollouts of each problem on the other side


class Difference(NamedTuple):
    """B minus A. `gained` and `lost` count problems, so only a paired difference has them."""

    estimate: Estimate
    p_value: float | None
    detectable: float | None  # the least true difference it would show four times in five; infinite if none
    gained: int | None = None
    lost: int | None = None


class StandardError(NamedTuple):
    size: float
    freedom: float

    @property
    def margin(self) -> float:
        return t_quantile(self.freedom) * self.size

    @property
    def detectable(self) -> float:
        return self.margin + t_quantile(self.freedom, POWER) * self.size


def paired_difference(
    a: ArrayLike, b: ArrayLike, *, rate: bool, single_binary: bool = False, least_stderr: float = 0
) -> Difference:
    """B minus A from per-problem means, aligned and of shape [problems], with problems > 0.

    `rate` says that the means lie between 0 and 1. `single_binary` says that each is one success or failure,
    which allows McNemar's exact test. `least_stderr` is what the rollouts' own noise is known to add.
    """
    before, after = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    changes = after - before
    changes[np.abs(changes) < ROUNDING] = 0
    moved = changes[changes != 0]
    gained, lost = int((moved > 0).sum()), int((moved < 0).sum())
    estimate = clustered_mean(changes, np.ones(len(changes)))
    if estimate is None:
        raise ValueError("a paired difference needs at least one problem")
    if estimate.stderr is None:
        return Difference(estimate, None, None, gained, lost)
    error = StandardError(max(estimate.stderr, least_stderr), len(changes) - 1)
    by_signs = _sign_flip_test(moved)
    by_t = t_test(estimate.value, error.size, error.freedom) if error.size and not single_binary else 0
    p_value = max(by_signs or 0, by_t)
    if error.size:
        estimate = estimate._replace(low=estimate.value - error.margin, high=estimate.value + error.margin)
    detectable = error.detectable if error.size else None
    if rate and len(moved) <= _TOO_FEW_TO_TELL:
        estimate = _allowing_unseen(estimate, 1)
        detectable = max(detectable or 0, _detectable_by_interval(estimate, error.freedom))
    elif not estimate.stderr:
        estimate = _allowing_unseen(estimate, abs(estimate.value) or float(np.ptp(before)))
    estimate = _no_surer_than(estimate, p_value, error.freedom)
    if single_binary and len(moved) < _FEW_FOR_NORMAL:
        detectable = _detectable_by_signs(gained, lost, len(changes))
    if len(changes) <= _TOO_FEW_TO_TELL:
        detectable = math.inf
    return Difference(bounded(estimate) if rate else estimate, p_value, detectable, gained, lost)


def rollout_noise(a_rollouts: ArrayLike, b_rollouts: ArrayLike, squares: float) -> float:
    """The `least_stderr` of a paired difference, where one side has far fewer rollouts of each problem.

    Its few rollouts then often all succeed, and every problem seems to gain a little. `squares` sums, over
    both sides, each rollout's squared distance from its problem's mean on that side.
    """
    a, b = np.asarray(a_rollouts, dtype=float), np.asarray(b_rollouts, dtype=float)
    less, more = sorted([float(np.mean(1 / a)), float(np.mean(1 / b))])
    if more < _LOPSIDED * less:
        return 0.0
    return math.sqrt(squares / float((a + b - 2).sum()) * (less + more) / len(a))


def unpaired_difference(a: Estimate, b: Estimate, *, rate: bool) -> Difference:
    """B minus A for independent samples."""
    value, clusters = b.value - a.value, a.clusters + b.clusters
    if a.stderr is None or b.stderr is None:
        return Difference(Estimate(value, None, None, None, clusters), None, None)
    stderr = math.hypot(a.stderr, b.stderr)
    errors = _two_sample_errors(a, b)
    if not errors:
        return Difference(_newcombe(a, b) if rate else Estimate(value, 0, None, None, clusters), 1.0, None)
    widest = max(errors, key=lambda error: error.margin)
    estimate = Estimate(value, stderr, value - widest.margin, value + widest.margin, clusters)
    p_value = max(t_test(value, *error) for error in errors)
    detectable = widest.detectable
    if rate:
        estimate = widened(estimate, _newcombe(a, b))
        if min(a.clusters, b.clusters) < _FEW_FOR_NORMAL:
            detectable = max(detectable, _detectable_by_interval(estimate, widest.freedom))
        estimate = bounded(estimate)
        p_value = max(p_value, _p_value_implied(estimate, widest.freedom))
    return Difference(estimate, p_value, detectable)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    return _step_down(p_values, range(len(p_values), 0, -1))


def against_best(p_values: Sequence[float], untested: int = 0) -> list[float]:
    """Holm's adjustment for tests against the highest of several: any pair could have been the extremes.

    `untested` rivals count as if their tests had found nothing.
    """
    return _step_down(p_values, [math.comb(untested + left + 1, 2) for left in range(len(p_values), 0, -1)])


def combined_error(parts: Sequence[StandardError]) -> StandardError:
    """Of a sum of independent parts, at least one above 0, with Satterthwaite's degrees of freedom."""
    size = math.hypot(*(part.size for part in parts))
    return StandardError(size, 1 / sum((part.size / size) ** 4 / part.freedom for part in parts))


def widened(estimate: Estimate, other: Estimate) -> Estimate:
    """Reaching at least as far below and above its value as `other` does from its own."""
    if other.low is None or other.high is None:
        return estimate
    low, high = estimate.value - (other.value - other.low), estimate.value + (other.high - other.value)
    if estimate.low is None or estimate.high is None:
        return estimate._replace(low=low, high=high)
    return estimate._replace(low=min(low, estimate.low), high=max(high, estimate.high))


def bounded(estimate: Estimate, least: float = -1.0) -> Estimate:
    if estimate.low is None or estimate.high is None:
        return estimate
    return estimate._replace(low=max(estimate.low, least), high=min(estimate.high, 1.0))


def _step_down(p_values: Sequence[float], factors: Sequence[int]) -> list[float]:
    adjusted, running = [1.0] * len(p_values), 0.0
    ascending = sorted(range(len(p_values)), key=p_values.__getitem__)
    for factor, position in zip(factors, ascending, strict=True):
        running = max(running, min(1.0, factor * p_values[position]))
        adjusted[position] = running
    return adjusted


def _sign_flip_test(moved: Floats) -> float | None:
    """The exact chance of so large a sum if each sign were a coin's. None where that is out of reach."""
    if not len(moved):
        return 1.0
    sizes = np.abs(moved)
    if np.ptp(sizes) <= 1e-9 * sizes.max():
        fewer = min((moved > 0).sum(), (moved < 0).sum())
        return min(1.0, 2 * float(distributions().bdtr(fewer, len(moved), 0.5)))
    if len(moved) > _FEW_ENOUGH_TO_FLIP:
        return None
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate([sums + size, sums - size])
    return float(np.mean(np.abs(sums) >= abs(moved.sum()) - 1e-9 * sizes.max()))


def _detectable_by_signs(gained: int, lost: int, problems: int) -> float:
    """For McNemar's test, with a continuity correction. A true difference moves problems of its own."""
    shares = np.arange(1, 10_001) / 10_000
    moving = np.minimum(np.maximum(gained + lost, 2 * min(gained, lost) + shares * problems), problems)
    margin, power = distributions().ndtri([1 - ALPHA / 2, POWER])
    needed = margin * np.sqrt(moving) + power * np.sqrt(moving - problems * shares**2 + ROUNDING)
    shown = shares[shares * problems - 1 >= needed]
    return float(shown[0]) if len(shown) else math.inf


def _detectable_by_interval(change: Estimate, freedom: float) -> float:
    """Where the interval is wider than the standard error makes it."""
    arm = max((change.high or 0) - change.value, change.value - (change.low or 0))
    return StandardError(arm / t_quantile(freedom), freedom).detectable


def _allowing_unseen(change: Estimate, reach: float) -> Estimate:
    """Allow for problems that the sample missed, and that move by `reach` in either direction."""
    if not reach:
        return change
    unseen = unseen_share(change.clusters, ALPHA / 2)
    margin = unseen * (reach + abs(change.value))
    return widened(change, change._replace(low=change.value - margin, high=change.value + margin))


def _no_surer_than(change: Estimate, p_value: float, freedom: float) -> Estimate:
    """An interval may not rule out 0 where the test does not."""
    if p_value < ALPHA or change.low is None or change.high is None or change.low <= 0 <= change.high:
        return change
    margin = abs(change.value) * t_quantile(freedom) / t_quantile(freedom, 1 - min(p_value, 0.5) / 2)
    return change._replace(low=change.value - margin, high=change.value + margin)


def _p_value_implied(change: Estimate, freedom: float) -> float:
    """By the arm of the interval that points towards 0."""
    end = change.low if change.value > 0 else change.high
    arm = abs(change.value - (end or 0))
    return t_test(change.value, arm / t_quantile(freedom), freedom) if arm else 1.0


def _two_sample_errors(a: Estimate, b: Estimate) -> list[StandardError]:
    """By each side's own spread, as in Welch's test, and by both sides' together.

    A small sample often shows too little spread, and then the other side knows better.
    """
    own = [StandardError(side.stderr or 0, side.clusters - 1) for side in (a, b)]
    clusters = a.clusters + b.clusters
    squares = [part.size * math.sqrt(part.freedom * (part.freedom + 1)) for part in own]
    spread = math.hypot(*squares) / math.sqrt(clusters - 2)
    if not spread:  # each side is all alike, so the only spread is the gap between them
        gap = abs(b.value - a.value)
        if gap <= ROUNDING * abs(a.value):
            return []
        spread = gap * math.sqrt(a.clusters * b.clusters / (clusters * (clusters - 1)))
    shared = [StandardError(spread / math.sqrt(side.clusters), side.clusters - 1) for side in (a, b)]
    return [combined_error(parts) for parts in (own, shared) if any(part.size for part in parts)]


def _newcombe(a: Estimate, b: Estimate) -> Estimate:
    """Newcombe's interval for a difference of rates, from their own intervals."""
    value = b.value - a.value
    below = math.hypot(b.value - (b.low or 0), (a.high or 0) - a.value)
    above = math.hypot((b.high or 0) - b.value, a.value - (a.low or 0))
    return Estimate(value, 0.0, value - below, value + above, a.clusters + b.clusters)
