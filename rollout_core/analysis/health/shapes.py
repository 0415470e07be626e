"""When a track moved: the step or ramp that fits it best, and its brief excursions."""

import functools
import math
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.health.track import Track
from rollout_core.catalog.codes import Floats, Ints

_GRADUAL = 4  # checkpoints that a ramp takes, at least, to be a trend
_LENGTHS = np.unique(np.round(1.25 ** np.arange(60)).astype(np.int64))  # of the ramps tried
_WIDTHS = np.union1d(np.arange(1, 41), _LENGTHS)  # of the spikes, whose edges must fit exactly
CLEAR_IF_PICKED = 1e-4  # a p-value, for a stretch that was picked, as by an extreme at its end
VAGUE = 3  # checkpoints by which an onset may be out
_MAY_WELL = 0.95  # of the belief in all shapes
_CURVED = 3  # standard errors, beyond which a ramp's ends are read off a parabola
_NEIGHBOURS = 5  # on each side of a spike
# How likely each family of shapes is taken to be. The tests share their 5% in the same proportions.
_LINE, _STEP, _HINGE, _RAMP = 0.35, 0.3, 0.2, 0.15


class Move(NamedTuple):
    """Flat up to one position in a track, straight from there to another, and flat again."""

    last_before: int
    reached: int
    before: float  # the levels of the two flat parts
    after: float
    gradual: bool
    p_value: float  # allowing for every shape that was tried
    latest_before: int  # how late `last_before` may well be, since noise can make a step look like a ramp
    earliest_before: int  # and how early, since it can make a ramp look like a step

    @property
    def onset(self) -> int:
        return self.last_before + 1

    @property
    def has_fitted_levels(self) -> bool:
        return _is_long(self.last_before, self.reached)


class Rise(NamedTuple):
    size: float
    stderr: float

    def beyond(self, other: "Rise") -> "Rise":
        return Rise(self.size - other.size, math.hypot(self.stderr, other.stderr))

    def exceeds(self, errors: float) -> bool:
        return self.size > errors * self.stderr


class Bend(NamedTuple):
    level: float  # at the knot
    before: Rise | None
    after: Rise
    misfit: float  # chi-squared


class Spike(NamedTuple):
    first: int
    last: int
    before: float
    peak: float  # the level from `first` to `last`
    after: float
    p_value: float


def best_move(track: Track, direction: int = 0) -> Move | None:
    """In one direction, or with 0 in either. None where no shape goes that way."""
    count = len(track.values)
    if count < 2:
        return None
    starts, ends, prior = _shapes(count)
    sizes, information = _fitted(track, starts, ends)
    gains = np.where(sizes * direction >= 0, sizes**2 * information, 0)
    if not gains.any():
        return None
    # Checkpoints may differ by more than their sampling explains, and then that scatter is the noise.
    weights = 1 / track.variances
    scatter = np.sum(weights * (track.values - np.average(track.values, weights=weights)) ** 2)
    excess = max(1.0, (scatter - gains.max()) / max(count - 3, 1))
    gains /= excess
    belief = prior * np.exp((gains - gains.max()) / 2)
    slow = ends - starts >= _GRADUAL
    gradual = bool(belief[slow].sum() > belief[~slow].sum())
    best = int(np.argmax(belief * (slow == gradual)))
    start, end = int(starts[best]), int(ends[best])
    freedom = float(np.median(track.clusters)) + count - 3
    middle = (start + end + 1) // 2
    fewest = min(track.clusters[:middle].sum(), track.clusters[middle:].sum())
    # One wild problem makes its own checkpoint noisy, and must not pass for a step there.
    shape = _shape(count, start, end)
    pull = weights * (shape - np.average(shape, weights=weights)) / information[best]
    variance = max(excess / information[best], float(pull**2 @ track.own_variances))
    p_value = _p_value(abs(sizes[best]) / np.sqrt(variance), freedom, int(fewest)) / prior[best]
    start = _last_quiet(track, start, end, sizes[best])
    believed = np.cumsum(np.bincount(starts, belief))
    latest = max(int(np.searchsorted(believed, _MAY_WELL * believed[-1])), start)
    earliest = min(int(np.searchsorted(believed, (1 - _MAY_WELL) * believed[-1])), start)
    return Move(start, end, *levels_of(track, start, end), gradual, min(p_value, 1.0), latest, earliest)


def bend(track: Track, knot: int) -> Bend:
    """Two straight lines that meet at one position. At 0, there is only the second."""
    count = len(track.values)
    shapes = [np.ones(count), *([_shape(count, 0, knot)] if knot else []), _shape(count, knot, count - 1)]
    precision = track.variances**-0.5
    design, values = np.column_stack(shapes) * precision[:, None], track.values * precision
    covariance = np.linalg.pinv(design.T @ design)
    sizes = covariance @ design.T @ values
    misfit = float(np.sum((values - design @ sizes) ** 2))
    errors = np.sqrt(np.diag(covariance) * max(1.0, misfit / max(count - len(shapes), 1)))
    first = Rise(float(sizes[1]), float(errors[1])) if knot else None
    return Bend(float(sizes[:-1].sum()), first, Rise(float(sizes[-1]), float(errors[-1])), misfit)


def best_spike(track: Track, direction: int) -> Spike | None:
    """The stretch that stands out most from the checkpoints on both sides of it."""
    count = len(track.values)
    widths = _WIDTHS[max(3, count // 3) >= _WIDTHS].tolist()
    first = np.concatenate([np.arange(1, count - width) for width in widths])
    stop = np.concatenate([np.arange(1, count - width) + width for width in widths])
    if not len(first):
        return None
    spans = (
        (np.maximum(first - _NEIGHBOURS, 0), first),
        (first, stop),
        (stop, np.minimum(stop + _NEIGHBOURS, count)),
    )
    before, peak, after = (_means(direction * track.values, *span) for span in spans)
    variances = track.own_variances
    if count >= 8:  # from one checkpoint to the next, by a median that a spike does not move
        variances = np.maximum(variances, (np.median(np.abs(np.diff(track.values))) / 0.954) ** 2)
    noise = [_means(variances, low, high) / (high - low) for low, high in spans]
    z = np.minimum(
        (peak - before) / np.sqrt(noise[1] + noise[0]), (peak - after) / np.sqrt(noise[1] + noise[2])
    )
    # A stretch begins and ends with checkpoints that are themselves at least half-way out.
    halfway = (peak + np.maximum(before, after)) / 2
    edges = np.minimum(direction * track.values[first], direction * track.values[stop - 1])
    z[(edges < halfway) | (direction * track.values[stop] > halfway)] = 0
    z[direction * track.values[first - 1] > halfway] = 0
    best = int(z.argmax())
    if z[best] <= 0:
        return None
    levels = [track.level(slice(low[best], high[best])) for low, high in spans]
    clusters = int(track.clusters[first[best] : stop[best]].sum())
    p_value = _p_value(z[best], 2 * clusters - 2, clusters) / 2 * len(first)
    return Spike(int(first[best]), int(stop[best]) - 1, levels[0], levels[1], levels[2], min(p_value, 1.0))


@functools.lru_cache(maxsize=64)
def _shapes(count: int) -> tuple[Ints, Ints, Floats]:
    """Each shape's last flat position, the position at which it is flat again, and its prior."""
    last = count - 1
    inner = [(np.arange(1, last - length), length) for length in _LENGTHS[1:] if length < last]
    early, late = np.arange(2, last), np.arange(1, last - 1)
    families = (
        (_LINE, [np.array([0])], [np.array([last])]),
        (_STEP, [np.arange(last)], [np.arange(last) + 1]),
        (_HINGE, [0 * early, late], [early, 0 * late + last]),
        (_RAMP, [start for start, _ in inner], [start + length for start, length in inner]),
    )
    starts: list[Ints] = []
    ends: list[Ints] = []
    priors = []
    for share, own_starts, own_ends in families:
        members = sum(map(len, own_starts))
        starts += own_starts
        ends += own_ends
        priors.append(np.full(members, share / max(members, 1)))
    return np.concatenate(starts), np.concatenate(ends), np.concatenate(priors)


def _shape(count: int, start: int, end: int) -> Floats:
    shape: Floats = np.clip((np.arange(count) - start) / (end - start), 0, 1)
    return shape


def _fitted(track: Track, starts: Ints, ends: Ints) -> tuple[Floats, Floats]:
    """By weighted least squares, each shape's size and the inverse of that size's variance."""
    weights, position = 1 / track.variances, np.arange(len(track.values))
    deviations = track.values - np.average(track.values, weights=weights)
    lengths = ends - starts

    def on_ramp(values: Floats) -> Floats:
        running = np.cumsum(values)
        total: Floats = running[ends] - running[starts]
        return total

    def beyond(values: Floats) -> Floats:
        total: Floats = values.sum() - np.cumsum(values)[ends]
        return total

    def times_shape(values: Floats) -> Floats:
        return (on_ramp(values * position) - starts * on_ramp(values)) / lengths + beyond(values)

    squares = (
        on_ramp(weights * position**2)
        - 2 * starts * on_ramp(weights * position)
        + starts**2 * on_ramp(weights)
    )
    information = squares / lengths**2 + beyond(weights) - times_shape(weights) ** 2 / weights.sum()
    return times_shape(weights * deviations) / information, information


def levels_of(track: Track, start: int, end: int) -> tuple[float, float]:
    """The means of the flat parts, except that a long ramp is steadier than a lone checkpoint at its end."""
    before, after = track.level(slice(start + 1)), track.level(slice(end, None))
    if _is_long(start, end):
        shape, weights = _shape(len(track.levels), start, end), np.sqrt(track.clusters)
        curve, covariance = np.polyfit(shape, track.levels, 2, w=weights, cov=True)
        if curve[0] ** 2 <= _CURVED**2 * covariance[0, 0]:
            curve = np.polyfit(shape, track.levels, 1, w=weights)
        before, after = np.polyval(curve, [0, 1]).clip(track.levels.min(), track.levels.max()).tolist()
    return before, after


def _is_long(start: int, end: int) -> bool:
    return end - start >= 2 * _GRADUAL


def _last_quiet(track: Track, start: int, end: int, size: float) -> int:
    """A straight ramp starts too early or too late where the real one curves, so its start is checked."""
    away = np.sign(size) * (track.values - track.values[: start + 1].mean()) / np.sqrt(track.variances)
    expected = abs(size) / (end - start) / np.sqrt(np.median(track.variances))
    while start + 1 < end and away[start + 1] <= 0.1 and expected > 1:
        start += 1
    while start + 1 < end and np.ptp(track.levels[: start + 2]) == 0:  # nothing at all has happened yet
        start += 1
    while start > 1 and away[start] > 3 + max(np.median(away[:start]), 0):
        start -= 1
    return start


def _means(values: Floats, starts: Ints, stops: Ints) -> Floats:
    running = np.concatenate([[0], np.cumsum(values)])
    means: Floats = (running[stops] - running[starts]) / (stops - starts)
    return means


def _p_value(z: float, freedom: float, clusters: int) -> float:
    """Never below that of so many clusters all moving one way, however little they vary."""
    return max(2 * float(stats.distributions().stdtr(freedom, -z)), 2 * 0.5**clusters)
