"""Testing the difference between two sides for many features at once, with errors clustered by problem.

The sides may share all of their problems, some, or none: each problem's part in the difference is summed
over both sides before it is squared, which pairs whatever can be paired.
"""

from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.catalog.codes import Floats, Ints, Mask

A, B, NEITHER = 0, 1, 2  # an episode's side
LEAST_SHARE = 0.02  # no smaller change of a share is reported
LEFT_UNEXPLAINED = 0.4  # of a change; with less left among like episodes, that explains it


class ProblemSums(NamedTuple):
    """The sums of each feature in each problem, on either side. Pairs of 0 may be left out."""

    feature: Ints
    problem: Ints
    in_a: Floats
    in_b: Floats


class Contrasts(NamedTuple):
    """Arrays have one item for each feature. The difference is B minus A."""

    a: Floats
    b: Floats
    margin: Floats  # half of the difference's 95% interval
    p_value: Floats
    strength: Floats  # Cohen's h for shares, and otherwise the difference in standard deviations

    def at(self, feature: int) -> "Contrast":
        return Contrast(*(float(values[feature]) for values in self))


class Contrast(NamedTuple):
    a: float
    b: float
    margin: float
    p_value: float
    strength: float

    @property
    def difference(self) -> float:
        return self.b - self.a


def cohens_h(a: Floats, b: Floats) -> Floats:
    """So that 0% to 12% counts for more than 50% to 62%."""
    size: Floats = 2 * np.abs(np.arcsin(np.sqrt(b.clip(0, 1))) - np.arcsin(np.sqrt(a.clip(0, 1))))
    return size


def contrast_of(
    values: Floats | Mask, side: Ints, problem: Ints, *, share: bool, weights: Floats | None = None
) -> Contrast | None:
    """One value for each episode, NaN where unknown. None unless each side has two problems."""
    known = (side != NEITHER) & ~np.isnan(values)
    weight = np.ones(known.sum()) if weights is None else np.nan_to_num(weights[known])
    side, problem, values = side[known], problem[known], values[known].astype(float)
    problems = int(problem.max(initial=0)) + 1
    size_a, size_b = (_sums(problem, weight * (side == which), problems) for which in (A, B))
    if min(np.count_nonzero(size_a), np.count_nonzero(size_b)) < 2:
        return None
    centre = 0.0 if share else float(values.mean())  # sums of squares lose less near 0
    values = values - centre
    sums = (_sums(problem, weight * values * (side == which), problems) for which in (A, B))
    cells = ProblemSums(np.zeros(problems, np.int64), np.arange(problems), *sums)
    squares = None if share else np.array([np.sum(weight * values**2)])
    found = contrasts(cells, 1, size_a, size_b, squares).at(0)
    return found._replace(a=found.a + centre, b=found.b + centre)


def contrasts(
    cells: ProblemSums, features: int, size_a: Floats, size_b: Floats, squares: Floats | None = None
) -> Contrasts:
    """`size_a` and `size_b` count each problem's episodes. Without `squares`, features are yes or no."""
    count_a, count_b = size_a.sum(), size_b.sum()
    weight_a, weight_b = size_a / count_a, size_b / count_b
    problems = int(min(np.count_nonzero(size_a), np.count_nonzero(size_b)))

    def total(values: Floats) -> Floats:
        return _sums(cells.feature, values, features)

    # What the problems' own differences say of the error: Σ (part − b·weight_b + a·weight_a)².
    a, b = total(cells.in_a) / count_a, total(cells.in_b) / count_b
    part = cells.in_b / count_b - cells.in_a / count_a
    crossed = b * total(part * weight_b[cells.problem]) - a * total(part * weight_a[cells.problem])
    expected = b**2 * (weight_b @ weight_b) + a**2 * (weight_a @ weight_a) - 2 * a * b * (weight_a @ weight_b)
    seen = np.maximum(total(part**2) - 2 * crossed + expected, 0) * problems / max(problems - 1, 1)

    # What it would be if the sides did not differ. Few or unanimous problems cannot shrink this one.
    sizes, count, sums = size_a + size_b, count_a + count_b, a * count_a + b * count_b
    summed_squares = sums if squares is None else squares
    spread = np.maximum(summed_squares - sums**2 / count, 0) / (count - 1)
    by_problem = total((cells.in_a + cells.in_b) ** 2 / np.maximum(sizes, 1e-300)[cells.problem])
    within = np.maximum(summed_squares - by_problem, 0) / max(count - np.count_nonzero(sizes), 1)
    between = np.maximum(spread - within, 0)
    by_chance = between * np.sum((weight_b - weight_a) ** 2) + within * (1 / count_a + 1 / count_b)

    difference = np.abs(b - a)
    error = np.sqrt(np.maximum(seen, by_chance))
    t = np.divide(difference, error, out=np.zeros(features), where=error > 0)
    p_value = 2 * stats.distributions().stdtr(problems - 1, -t)
    # A real difference is itself part of `spread`, and does not belong in its own interval.
    explained = difference**2 * count_a * count_b / count / np.maximum(spread * (count - 1), 1e-300)
    variance = np.maximum(seen, by_chance * (1 - explained))
    if squares is None:
        variance = np.where(variance > 1e-12, variance, 1 / problems**2)
        strength = cohens_h(a, b)
    else:
        strength = np.divide(difference, np.sqrt(spread), out=np.zeros(features), where=spread > 0)
    return Contrasts(a, b, stats.t_quantile(problems - 1) * np.sqrt(variance), p_value, strength)


def within_strata(side: Ints, stratum: Ints) -> Floats | None:
    """Weights that sum the episodes' values to B minus A among those of one stratum (Mantel and Haenszel).

    None where the strata are all but the sides themselves.
    """
    in_a, in_b = (np.bincount(stratum, side == which) for which in (A, B))
    sizes = np.maximum(in_a + in_b, 1)
    information = np.sum(in_a * in_b / sizes)
    if information <= 0.02 * in_a.sum() * in_b.sum() / len(stratum):
        return None
    weights: Floats = np.where(side == B, (in_a / sizes)[stratum], -(in_b / sizes)[stratum]) / information
    return weights


def discovery_adjusted(p_values: Floats, tried: int, most_credited: int) -> Floats:
    """Benjamini and Hochberg's adjustment, among `tried` tests of which the others found nothing.

    One real change brings hundreds of overlapping phrases, which would lower the bar for all the rest.
    So no more than `most_credited` discoveries count.
    """
    order = np.argsort(p_values)
    scaled = p_values[order] * tried / np.minimum(np.arange(1, len(order) + 1), most_credited)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return adjusted


def is_sizeable(a: Floats, b: Floats) -> Mask:
    """Five points, or two where a share appears from next to nothing, or vanishes."""
    moved = np.abs(b - a) + 1e-12
    sizeable: Mask = (moved >= 0.05) | ((moved >= LEAST_SHARE) & (cohens_h(a, b) >= 0.25))
    return sizeable


def _sums(code: Ints, values: Floats, length: int) -> Floats:
    return np.bincount(code, values, length).astype(float)
