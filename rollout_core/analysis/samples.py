"""A side's known values, problem by problem."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core import stats
from rollout_core.analysis.methods import Side, side_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import NONE, Checkpoint, Floats, Ints
from rollout_core.stats.seeds import across_seeds


class Sample(NamedTuple):
    """Arrays have shape [problems]."""

    side: Side
    estimate: stats.Estimate  # across seeds, where the side has several
    over_problems: stats.Estimate
    seed_values: tuple[float, ...]
    examples: Ints  # an episode of each problem
    problems: NDArray[Any]  # a catalog's codes, or names
    tasks: NDArray[Any]  # the problems apart from their system prompts; `NONE` or "" where unknown
    means: Floats
    rollouts: Ints
    squares: Floats  # the sum of its rollouts' squared distances from its mean
    unidentified: int  # clusters whose problem is unknown
    episodes: int  # with those of unknown value
    errors: int

    @property
    def checkpoint(self) -> Checkpoint:
        return self.side.name

    @property
    def size(self) -> int:
        return len(self.problems) + self.unidentified


def identities(catalog: Catalog, ids: Ints) -> Ints:
    """A code for each episode's problem that outlasts a change of system prompt; `NONE` where unknown."""
    problem, task = catalog.columns.problem[ids], catalog.columns.task[ids]
    return np.where(task == NONE, problem, len(catalog.problems) + task.astype(np.int64))


def sample_of(
    catalog: Catalog,
    side: Side | Checkpoint,
    values: Floats,
    scope: Scope = EVERYTHING,
    *,
    rate: bool,
    weights: Floats | None = None,
) -> Sample | None:
    """`weights` are as in `unit_sums`, and above 0 wherever the value is known."""
    side = side if isinstance(side, Side) else side_of(catalog, side)
    played = [scope.ids_at(catalog, member) for member in side.members]
    seeds = [known for ids in played if len(known := ids[~np.isnan(values[ids])])]
    if not seeds:
        return None
    columns, ids = catalog.columns, np.concatenate(seeds)
    weight = np.ones(len(ids)) if weights is None else weights[ids]
    cluster = _clusters(catalog, ids, several=len(seeds) > 1)
    pooled = _estimate(cluster, values[ids] * weight, weight, rate=rate)
    seed_values = (pooled.value,) if len(seeds) == 1 else tuple(float(values[own].mean()) for own in seeds)
    identity = identities(catalog, ids)
    named = identity != NONE
    _, firsts, member, rollouts = np.unique(
        identity[named], return_index=True, return_inverse=True, return_counts=True
    )
    known, examples = values[ids[named]], ids[named][firsts]
    means = np.bincount(member, known * weight[named]) / np.bincount(member, weight[named])
    return Sample(
        side=side,
        estimate=across_seeds(seed_values, pooled, rate=rate) if len(seeds) > 1 else pooled,
        over_problems=pooled,
        seed_values=seed_values,
        examples=examples,
        problems=columns.problem[examples],
        tasks=columns.task[examples],
        means=means,
        rollouts=rollouts,
        squares=np.bincount(member, (known - means[member]) ** 2).astype(float),
        unidentified=len(np.unique(cluster[~named])),
        episodes=sum(map(len, played)),
        errors=sum(int((columns.error[own] == 1).sum()) for own in played),
    )


def over_problems(
    catalog: Catalog, side: Side, values: Floats, scope: Scope, *, rate: bool
) -> stats.Estimate:
    """From all the seeds' episodes together. At least one must have a known value."""
    ids = np.concatenate([scope.ids_at(catalog, member) for member in side.members])
    ids = ids[~np.isnan(values[ids])]
    return _estimate(_clusters(catalog, ids, several=True), values[ids], np.ones(len(ids)), rate=rate)


def by_name(sample: Sample, catalog: Catalog) -> Sample:
    """Codes mean nothing outside their catalog."""
    problems = [catalog.problems[code] for code in sample.problems.tolist()]
    tasks = ["" if code == NONE else catalog.tasks[code] for code in sample.tasks.tolist()]
    return sample._replace(problems=np.array(problems, dtype=str), tasks=np.array(tasks, dtype=str))


def _clusters(catalog: Catalog, ids: Ints, *, several: bool) -> Ints:
    """Numbered from 0. Over `several` checkpoints, the clusters of one problem are one."""
    distinct, firsts, cluster = np.unique(
        catalog.columns.cluster[ids], return_index=True, return_inverse=True
    )
    if not several:
        return cluster
    identity = identities(catalog, ids[firsts])
    return np.unique(np.where(identity == NONE, NONE - 1 - distinct, identity), return_inverse=True)[1][
        cluster
    ]


def _estimate(cluster: Ints, totals: Floats, weights: Floats, *, rate: bool) -> stats.Estimate:
    estimator = stats.clustered_rate if rate else stats.clustered_mean
    estimate = estimator(np.bincount(cluster, totals), np.bincount(cluster, weights))
    if estimate is None:
        raise ValueError("a sample needs at least one episode")
    return estimate
