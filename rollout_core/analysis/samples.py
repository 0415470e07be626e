"""A side's known values, problem by problem."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_digest

from rollout_core import stats
from rollout_core.analysis.methods import Side, side_of
from rollout_core.analysis.metrics import SKEWED, Metric, ValueSource, unbounded_runs, values_in
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.stretches import stretch_at
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Hashes, Ints, Mask, combine
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats.estimates import ROUNDING, allowing_for_skew, kept_in_scale
from rollout_core.stats.seeds import across_seeds


class Sample(NamedTuple):
    """Arrays have shape [problems]."""

    side: Side
    estimate: stats.Estimate  # across seeds, where the side has several
    over_problems: stats.Estimate
    seed_values: tuple[float, ...]
    examples: Ints  # an episode of each problem
    problems: Hashes
    tasks: Hashes  # the problems apart from their system prompts; 0 where unknown
    means: Floats
    rollouts: Ints
    squares: Floats  # the sum of its rollouts' squared distances from its mean
    unidentified: int  # clusters whose problem is unknown
    episodes: int  # with those of unknown value
    unknown: int
    errors: int

    @property
    def checkpoint(self) -> Checkpoint:
        return self.side.name

    @property
    def size(self) -> int:
        return len(self.problems) + self.unidentified

    @property
    def is_uneven(self) -> bool:
        """Whether it makes a notable difference to weigh problems equally, as pairing does."""
        if self.unidentified or not len(self.means) or self.rollouts.min() == self.rollouts.max():
            return False
        value, stderr = self.over_problems.value, self.over_problems.stderr
        return stderr is not None and abs(float(self.means.mean()) - value) > max(stderr / 2, ROUNDING)

    def fingerprint(self) -> Hashable:
        """Equal for samples that would compare alike, in whichever catalog."""
        arrays = self.problems, self.tasks, self.means, self.rollouts, self.squares
        hashed = xxh3_128_digest(b"".join([array.tobytes() for array in arrays]))
        return hashed, self.estimate, self.over_problems, self.seed_values, self.unidentified


class Played(NamedTuple):
    """Some episodes. Arrays have shape [episodes]."""

    ids: Ints
    values: Floats
    cluster: Ints  # distinct within a checkpoint
    problem: Hashes  # 0 where unknown
    task: Hashes
    has_error: Mask

    @property
    def identity(self) -> Hashes:
        return identities(self.problem, self.task)

    def known(self) -> "Played":
        is_known = ~np.isnan(self.values)
        return self if is_known.all() else Played._make(column[is_known] for column in self)


def identities(problems: Hashes, tasks: Hashes) -> Hashes:
    """Names for problems that outlast a change of system prompt; 0 where unknown."""
    return np.where(tasks == 0, problems, tasks)


def played_at(catalog: Catalog, checkpoint: Checkpoint, source: ValueSource, scope: Scope) -> Played:
    stretch, ids = stretch_at(catalog, checkpoint), scope.ids_at(catalog, checkpoint)
    at = ids - stretch.span.start
    values, cluster = values_in(stretch, source, at), stretch.codes("cluster")[at]
    return Played(ids, values, cluster, *stretch.problems(at), stretch.has_error(at))


def sample_of(
    catalog: Catalog,
    side: Side | Checkpoint,
    source: ValueSource,
    scope: Scope = EVERYTHING,
    *,
    rate: bool,
    weights: Floats | None = None,
) -> Sample | None:
    """`weights` are as in `unit_sums`, and above 0 wherever the value is known."""
    side = side if isinstance(side, Side) else side_of(catalog, side)
    played = [played_at(catalog, member, source, scope) for member in side.members]
    knowns = dict(zip(side.members, map(Played.known, played), strict=True))
    seeds = [known for known in knowns.values() if len(known.ids)]
    if not seeds:
        return None
    if len(seeds) < len(knowns):
        side = side.without([member for member, known in knowns.items() if not len(known.ids)])
    every = seeds[0] if len(seeds) == 1 else Played._make(map(np.concatenate, zip(*seeds, strict=True)))
    weight = np.ones(len(every.ids)) if weights is None else weights[every.ids]
    identity = every.identity
    named = identity != 0
    _, firsts, member, rollouts = np.unique(
        identity[named], return_index=True, return_inverse=True, return_counts=True
    )
    cluster = every.cluster - every.cluster.min()
    if len(seeds) > 1:  # the clusters of one problem are one
        cluster = combine(np.repeat(np.arange(len(seeds)), [len(seed.ids) for seed in seeds]), cluster)
        problem = np.zeros(len(cluster), np.int64)
        problem[named] = 1 + member
        problem = problem[np.unique(cluster, return_index=True)[1]][cluster]
        cluster = combine(problem, np.where(problem, 0, cluster))
    pooled = _estimate(cluster, every.values * weight, weight, rate=rate)
    is_reward = isinstance(source, Metric) and source in SKEWED
    ends = float(every.values.min()), float(every.values.max())
    pooled = allowing_for_skew(pooled, *ends) if is_reward else pooled
    seed_values = (pooled.value,) if len(seeds) == 1 else tuple(float(seed.values.mean()) for seed in seeds)
    estimate = across_seeds(seed_values, pooled, rate=rate) if len(seeds) > 1 else pooled
    known = every.values[named]
    means = np.bincount(member, known * weight[named]) / np.bincount(member, weight[named])
    return Sample(
        side=side,
        estimate=kept_in_scale(estimate, *ends) if _is_on_unit_scale(catalog, side, source) else estimate,
        over_problems=pooled,
        seed_values=seed_values,
        examples=every.ids[named][firsts],
        problems=every.problem[named][firsts],
        tasks=every.task[named][firsts],
        means=means,
        rollouts=rollouts,
        squares=np.bincount(member, (known - means[member]) ** 2).astype(float),
        unidentified=len(np.unique(cluster[~named])),
        episodes=sum(len(each.ids) for each in played),
        unknown=sum(len(each.ids) for each in played) - len(every.ids),
        errors=sum(int(each.has_error.sum()) for each in played),
    )


def mean_of_seeds(
    catalog: Catalog, side: Side, source: ValueSource, scope: Scope, *, rate: bool
) -> stats.Estimate | None:
    """A sample's `estimate`, remembered while the side's dumps stay as they are."""

    def estimate() -> stats.Estimate | None:
        sample = sample_of(catalog, side, source, scope, rate=rate)
        return sample and sample.estimate

    if not isinstance(source, Metric) or scope.having:
        return estimate()
    first, *others = (stretch_at(catalog, member) for member in side.members)
    about = rate, _is_on_unit_scale(catalog, side, source)
    return first.remembered_with(others, (mean_of_seeds, side.members, source, scope.envs), about, estimate)


def _is_on_unit_scale(catalog: Catalog, side: Side, source: ValueSource) -> bool:
    if not isinstance(source, Metric) or source not in SKEWED:
        return False
    return unbounded_runs(catalog, source).isdisjoint(side.runs)


def _estimate(cluster: Ints, totals: Floats, weights: Floats, *, rate: bool) -> stats.Estimate:
    estimator = stats.clustered_rate if rate else stats.clustered_mean
    estimate = estimator(np.bincount(cluster, totals), np.bincount(cluster, weights))
    if estimate is None:
        raise ValueError("a sample needs at least one episode")
    return estimate
