"""Whether two sides differ: paired on their problems where that is valid, and by seed where they can be."""

import math
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.methods import Side
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric, refined, source_of
from rollout_core.analysis.samples import Sample, sample_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints
from rollout_core.errors import LensError
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats.seeds import seed_difference, seeds_needed

MANY_UNMATCHED = 0.1  # of the larger side's problems


class Comparison(NamedTuple):
    """B minus A."""

    a: Sample
    b: Sample
    metric: Metric
    reason: str | None  # why the comparison is not paired
    difference: stats.Difference
    in_a: Ints  # the problems in common, as positions in each sample
    in_b: Ints
    reworded: int  # those of them whose system prompts differ
    excludes_errors: bool = False
    lacks_success: bool = False  # so that reward is compared in its place
    rules: tuple[str, ...] = ()  # how success is decided in A and in B, where that differs
    # Where there are errors: the difference if they were left out or, if they are, counted.
    otherwise: stats.Difference | None = None

    @property
    def paired(self) -> bool:
        return self.reason is None

    @property
    def unmatched(self) -> int:
        return self.a.size + self.b.size - 2 * len(self.in_a)

    @property
    def plays_others(self) -> bool:
        """Whether the sides' own values are, in good part, of different problems."""
        return not self.paired or self.unmatched >= MANY_UNMATCHED * max(self.a.size, self.b.size)

    @property
    def shared_means(self) -> tuple[float, float]:
        """Of A and of B, over the problems in common."""
        return float(self.a.means[self.in_a].mean()), float(self.b.means[self.in_b].mean())

    @property
    def is_reweighted(self) -> bool:
        """Whether the difference departs from that of the sides' values, by how it weighs their problems."""
        return self.paired and (self.a.is_uneven or self.b.is_uneven)

    @property
    def significant(self) -> bool:
        return direction(self.difference) != 0

    @property
    def can_detect_nothing(self) -> bool:
        """Whether no true difference at all would show four times in five."""
        detectable = self.difference.detectable or 0
        return detectable > 1 if self.metric.is_rate else math.isinf(detectable)

    @property
    def seeds(self) -> tuple[int, int]:
        return len(self.a.seed_values), len(self.b.seed_values)

    @property
    def by_seed(self) -> bool:
        return max(self.seeds) > 1

    @property
    def seeds_needed(self) -> int | None:
        """Of each method, to settle an open question if the difference is as large as it seems."""
        if not self.by_seed or self.significant:
            return None
        needed = seeds_needed(self.a.seed_values, self.b.seed_values, self.difference.estimate.value)
        return needed and max(needed, min(self.seeds) + 1)

    @property
    def limited_by_problems(self) -> bool:
        """Whether the question stays open even with the seeds pooled."""
        return not direction(_over_problems(self.a, self.b, self.metric, self.reason, self.in_a, self.in_b))

    @property
    def unknown(self) -> tuple[int, int]:
        """The episodes of each side that have no value, besides the errors that were asked to be left out."""
        a, b = (max(side.unknown - side.errors * self.excludes_errors, 0) for side in (self.a, self.b))
        return a, b

    @property
    def depends_on_errors(self) -> bool:
        if not self.a.errors + self.b.errors:
            return False
        return direction(self.difference) != (direction(self.otherwise) if self.otherwise else 0)


def compare_samples(a: Sample, b: Sample, metric: Metric) -> Comparison:
    in_a, in_b, reworded = _in_common(a, b)
    reason = _reason_unpaired(a, b, len(in_a))
    difference = _over_problems(a, b, metric, reason, in_a, in_b)
    if max(len(a.seed_values), len(b.seed_values)) > 1:
        seeds = a.seed_values, b.seed_values
        if not reason:  # so that a seed's value speaks of the problems in common
            seeds = _centred(a, float(a.means[in_a].mean())), _centred(b, float(b.means[in_b].mean()))
        difference = seed_difference(*seeds, difference, rate=metric.is_rate)
    return Comparison(a, b, metric, reason, difference, in_a, in_b, reworded)


def compare_checkpoints(
    catalog: Catalog,
    a: Checkpoint | Side,
    b: Checkpoint | Side,
    scope: Scope = EVERYTHING,
    other: Catalog | None = None,
    metric: Metric = SUCCESS,
) -> Comparison:
    """Where either side has no known success, reward stands in for it. `other` holds B, if not `catalog`."""
    catalogs = (catalog, catalog if other is None else other)
    comparison = _compared(catalogs, a, b, scope, refined(catalog, metric))
    if comparison is None and metric == SUCCESS and (by_reward := _compared(catalogs, a, b, scope, REWARD)):
        comparison = by_reward._replace(lacks_success=True)
    if comparison is None:
        raise LensError(_why_not(catalogs, a, b, scope, metric))
    if comparison.metric == SUCCESS:
        rules = _rule_of(catalogs[0], comparison.a.side), _rule_of(catalogs[1], comparison.b.side)
        comparison = comparison._replace(rules=() if rules[0] == rules[1] else rules)
    if not comparison.a.errors + comparison.b.errors:
        return comparison
    first, second = map(with_errors_reversed, catalogs)
    otherwise = _compared((first, second), a, b, scope, comparison.metric)
    return comparison._replace(
        excludes_errors=excludes_errors(catalog), otherwise=otherwise and otherwise.difference
    )


def compare_by_env(catalog: Catalog, whole: Comparison, scope: Scope) -> dict[str, Comparison]:
    a, b = whole.a.side, whole.b.side
    comparisons = {
        env: _compared((catalog, catalog), a, b, Scope(envs=(env,)), whole.metric)
        for env in scope.env_labels(catalog, a.members)
    }
    return {env: comparison for env, comparison in comparisons.items() if comparison}


def one_sided_envs(
    catalog: Catalog, a: Side, b: Side, scope: Scope, other: Catalog | None = None
) -> tuple[list[str], list[str]]:
    """The environments that only A played, and those that only B did. `other` holds B, if not `catalog`."""
    in_a = set(scope.env_labels(catalog, a.members))
    in_b = set(scope.env_labels(catalog if other is None else other, b.members))
    return sorted(in_a - in_b), sorted(in_b - in_a)


def excludes_errors(catalog: Catalog) -> bool:
    return catalog.choices.errors == "exclude"


@per_catalog(kept=1)
def with_errors_reversed(catalog: Catalog) -> Catalog:
    """The same dumps with their errors left out or, if they are, counted."""
    return catalog.with_choices(
        catalog.choices._replace(errors=None if excludes_errors(catalog) else "exclude")
    )


def _compared(
    catalogs: tuple[Catalog, Catalog],
    a: Checkpoint | Side,
    b: Checkpoint | Side,
    scope: Scope,
    metric: Metric,
) -> Comparison | None:
    first, second = (
        sample_of(catalog, side, source_of(catalog, metric), scope, rate=metric.is_rate)
        for catalog, side in zip(catalogs, (a, b), strict=True)
    )
    if first is None or second is None:
        return None
    return compare_samples(first, second, metric)


def _rule_of(catalog: Catalog, side: Side) -> str:
    return ", or ".join(sorted({catalog.rules[run].words for run in side.runs}))


def _why_not(
    catalogs: tuple[Catalog, Catalog],
    a: Checkpoint | Side,
    b: Checkpoint | Side,
    scope: Scope,
    metric: Metric,
) -> str:
    for catalog, side in zip(catalogs, (a, b), strict=True):
        members = side.members if isinstance(side, Side) else (side,)
        ids = np.concatenate([scope.ids_at(catalog, member) for member in members])
        if not len(ids):
            return f"{side} has no episodes of {' or '.join(scope.envs)}, so there is nothing to compare"
        if (catalog.columns.error[ids] == 1).all():
            return f"every episode of {side} has an error, so there is nothing to compare"
    lacking = "success or reward" if metric == SUCCESS else f"value for “{metric.label}”"
    return f"{a} and {b} do not both have a known {lacking}, so there is nothing to compare"


def _in_common(a: Sample, b: Sample) -> tuple[Ints, Ints, int]:
    """Problems match by their whole prompts, and those left over by all but the system prompt."""
    _, in_a, in_b = np.intersect1d(a.problems, b.problems, return_indices=True)
    left_a, left_b = _left_over(a, in_a), _left_over(b, in_b)
    _, more_a, more_b = np.intersect1d(a.tasks[left_a], b.tasks[left_b], return_indices=True)
    return np.concatenate([in_a, left_a[more_a]]), np.concatenate([in_b, left_b[more_b]]), len(more_a)


def _left_over(sample: Sample, matched: Ints) -> Ints:
    left = sample.tasks != 0
    left[matched] = False
    return np.flatnonzero(left)


def _over_problems(
    a: Sample, b: Sample, metric: Metric, reason: str | None, in_a: Ints, in_b: Ints
) -> stats.Difference:
    if reason:
        return stats.unpaired_difference(a.over_problems, b.over_problems, rate=metric.is_rate)
    first, second = a.means[in_a], b.means[in_b]
    single = (a.rollouts[in_a] == 1).all() and (b.rollouts[in_b] == 1).all()
    binary = single and metric.is_rate and not (first % 1).any() and not (second % 1).any()
    squares = float(a.squares[in_a].sum() + b.squares[in_b].sum())
    noise = stats.rollout_noise(a.rollouts[in_a], b.rollouts[in_b], squares)
    return stats.paired_difference(
        first, second, single_binary=bool(binary), rate=metric.is_rate, least_stderr=noise
    )


def _centred(sample: Sample, mean: float) -> tuple[float, ...]:
    return tuple(value - sample.estimate.value + mean for value in sample.seed_values)


def direction(difference: stats.Difference) -> int:
    """1 or −1 for a significant rise or fall, else 0."""
    if difference.p_value is None or difference.p_value >= stats.ALPHA:
        return 0
    return 1 if difference.estimate.value > 0 else -1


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
