"""Whether two checkpoints differ: paired on their problems where that is valid."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core import stats
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric, values_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import NONE, Checkpoint, Floats, Ints
from rollout_core.errors import LensError


class Sample(NamedTuple):
    """One checkpoint's known values, by problem."""

    checkpoint: Checkpoint
    estimate: stats.Estimate
    problems: NDArray[Any]  # sorted and distinct: a catalog's codes, or names
    means: Floats
    rollouts: Ints
    squares: Floats  # the sum of its rollouts' squared distances from its mean
    unidentified: int  # clusters whose problem is unknown

    @property
    def size(self) -> int:
        return len(self.problems) + self.unidentified


class Comparison(NamedTuple):
    """B minus A."""

    a: Sample
    b: Sample
    metric: Metric
    reason: str | None  # why the comparison is not paired
    difference: stats.Difference
    in_a: Ints  # the problems in common, as positions in each sample
    in_b: Ints

    @property
    def paired(self) -> bool:
        return self.reason is None

    @property
    def unmatched(self) -> int:
        return self.a.size + self.b.size - 2 * len(self.in_a)

    @property
    def significant(self) -> bool:
        return self.difference.p_value is not None and self.difference.p_value < stats.ALPHA


def sample_of(
    catalog: Catalog,
    checkpoint: Checkpoint,
    values: Floats,
    scope: Scope = EVERYTHING,
    *,
    rate: bool,
    weights: Floats | None = None,
) -> Sample | None:
    """`weights` are as in `tallies`, and above 0 wherever the value is known."""
    ids = scope.ids_at(catalog, checkpoint)
    ids = ids[~np.isnan(values[ids])]
    weight = np.ones(len(ids)) if weights is None else weights[ids]
    known, problem = values[ids] * weight, catalog.columns.problem[ids]
    cluster = np.unique(catalog.columns.cluster[ids], return_inverse=True)[1]
    estimator = stats.clustered_rate if rate else stats.clustered_mean
    estimate = estimator(np.bincount(cluster, known), np.bincount(cluster, weight))
    if estimate is None:
        return None
    named = problem != NONE
    problems, member, rollouts = np.unique(problem[named], return_inverse=True, return_counts=True)
    means = np.bincount(member, known[named]) / np.bincount(member, weight[named])
    squares = np.bincount(member, (values[ids[named]] - means[member]) ** 2)
    return Sample(checkpoint, estimate, problems, means, rollouts, squares, len(np.unique(cluster[~named])))


def compare_samples(a: Sample, b: Sample, metric: Metric) -> Comparison:
    _, in_a, in_b = np.intersect1d(a.problems, b.problems, assume_unique=True, return_indices=True)
    reason = _reason_unpaired(a, b, len(in_a))
    if reason:
        difference = stats.unpaired_difference(a.estimate, b.estimate, rate=metric.is_rate)
    else:
        first, second = a.means[in_a], b.means[in_b]
        single = (a.rollouts[in_a] == 1).all() and (b.rollouts[in_b] == 1).all()
        binary = metric.is_rate and np.isin(first, (0, 1)).all() and np.isin(second, (0, 1)).all()
        squares = float(a.squares[in_a].sum() + b.squares[in_b].sum())
        noise = stats.rollout_noise(a.rollouts[in_a], b.rollouts[in_b], squares)
        difference = stats.paired_difference(
            first, second, single_binary=bool(single and binary), rate=metric.is_rate, least_stderr=noise
        )
    return Comparison(a, b, metric, reason, difference, in_a, in_b)


def compare_checkpoints(
    catalog: Catalog, a: Checkpoint, b: Checkpoint, scope: Scope = EVERYTHING, other: Catalog | None = None
) -> Comparison:
    """On success, or on reward where either side has no known success. `other` holds B, if not `catalog`."""
    catalogs = (catalog, catalog if other is None else other)
    for metric in (SUCCESS, REWARD):
        first, second = (
            sample_of(source, checkpoint, values_of(source, metric), scope, rate=metric.is_rate)
            for source, checkpoint in zip(catalogs, (a, b), strict=True)
        )
        if first and second:
            if other is not None:
                first, second = _by_name(first, catalog), _by_name(second, other)
            return compare_samples(first, second, metric)
    raise LensError(f"{a} and {b} do not both have a known success or reward, so there is nothing to compare")


def compare_by_env(catalog: Catalog, whole: Comparison, scope: Scope) -> dict[str, Comparison]:
    a, b, metric = whole.a.checkpoint, whole.b.checkpoint, whole.metric
    comparisons = {}
    for env in scope._replace(runs=(a.run, b.run)).env_labels(catalog):
        first, second = (
            sample_of(
                catalog, checkpoint, values_of(catalog, metric), Scope(envs=(env,)), rate=metric.is_rate
            )
            for checkpoint in (a, b)
        )
        if first and second:
            comparisons[env] = compare_samples(first, second, metric)
    return comparisons


def _by_name(sample: Sample, catalog: Catalog) -> Sample:
    """Codes mean nothing outside their catalog."""
    names = np.array([catalog.problems[code] for code in sample.problems], dtype=str)
    order = np.argsort(names)
    return sample._replace(
        problems=names[order],
        means=sample.means[order],
        rollouts=sample.rollouts[order],
        squares=sample.squares[order],
    )


def _reason_unpaired(a: Sample, b: Sample, common: int) -> str | None:
    for sample in (a, b):
        if not len(sample.problems):
            return (
                f"the problems of {sample.checkpoint} cannot be told apart, as its prompts are missing or "
                "all the same"
            )
    larger = max(a.size, b.size)
    if 2 * common < larger:
        shared = (
            f"only {common:,} of {larger:,} problems are" if common else f"none of the {larger:,} problems is"
        )
        return f"{shared} in both, matched by what they ask and not by their ids alone"
    return None
