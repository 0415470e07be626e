"""What several tries at one problem achieve: pass@k and its relatives."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rollout_core import stats
from rollout_core.analysis.cells import Units, joined, unit_sums, units_in, units_of
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.methods import Side
from rollout_core.analysis.metrics import SUCCESS
from rollout_core.analysis.samples import played_at
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.slices import Slices
from rollout_core.analysis.stretches import CatalogStretch
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Hashes, Ints, combine, one_of_each
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats.seeds import across_seeds

PASS_AT_K, PASS_HAT_K, BEST_AT_K = "pass@k", "pass^k", "best@k (verl)"
UNEQUAL_GROUPS = (
    "Groups differ in size. One with fewer than k rollouts counts with all that it has, so beyond the "
    "smallest group pass@k is a lower bound, and pass^k an upper bound."
)
_ESTIMATORS: Mapping[str, Callable[[ArrayLike, ArrayLike, int], Floats]] = {
    PASS_AT_K: stats.pass_at_k,
    PASS_HAT_K: stats.pass_hat_k,
    BEST_AT_K: stats.best_at_k,
}
_EVERY_K_UP_TO = 64


class Passes(NamedTuple):
    """Of one slice. Sizes count the rollouts of known success, and are 0 where there is none."""

    usual_group: int  # the median
    smallest_group: int
    values: Mapping[str, Mapping[int, float]]  # by measure, then by k


class PassPoint(NamedTuple):
    side: Side
    measure: str
    k: int
    estimate: stats.Estimate  # across seeds, where the side is a method's
    groups: int
    short_groups: int  # those with fewer than k rollouts


class _Groups(NamedTuple):
    """Of one checkpoint. Arrays have shape [groups], and count the rollouts of known success."""

    wins: Floats
    sizes: Floats
    problems: Hashes  # 0 where unknown

    @property
    def usual_size(self) -> int:
        return int(np.sort(self.sizes)[(len(self.sizes) - 1) // 2])


class _GroupKinds(NamedTuple):
    """How many groups of a cell have a certain size and number of successes. Arrays have shape [kinds]."""

    cell: Ints
    size: Ints
    wins: Ints
    groups: Ints


def passes_of(slices: Slices) -> list[Passes]:
    kinds = _group_kinds(slices.catalog, slices.field)
    owner = slices.of_cells()[kinds.cell]
    order = np.flatnonzero(owner >= 0)
    order = order[np.lexsort((kinds.size[order], owner[order]))]
    owner, size, wins, groups = (column[order] for column in (owner, kinds.size, kinds.wins, kinds.groups))
    totals = np.bincount(owner, groups, len(slices))
    # In this order, a slice's groups follow one another from its smallest to its largest.
    starts, reached = np.cumsum(totals) - totals, np.cumsum(groups)
    smallest, usual, largest = (
        np.where(totals > 0, np.append(size, 0)[np.searchsorted(reached, starts + place, side="right")], 0)
        for place in (0, (totals - 1) // 2, totals - 1)
    )
    ks = {most: _sizes(most) for most in set(largest.tolist())}
    every_k = sorted(set().union(*ks.values()))
    outcome = combine(size, wins)
    distinct = one_of_each(outcome)
    tables = []
    for estimator in _ESTIMATORS.values():
        chances = (estimator(wins[distinct], size[distinct], k)[outcome] for k in every_k)
        sums = np.array([np.bincount(owner, groups * each, len(slices)) for each in chances])
        tables.append(
            map(tuple, (sums.reshape(len(every_k), len(slices)) / np.maximum(totals, 1)).T.tolist())
        )

    @functools.cache  # small dumps are often alike
    def passes(median: int, least: int, most: int, *rows: Sequence[float]) -> Passes:
        by_k = (dict(zip(every_k, row, strict=True)) for row in rows)
        values = [own if ks[most] == every_k else {k: own[k] for k in ks[most]} for own in by_k]
        return Passes(median, least, dict(zip(_ESTIMATORS, values, strict=True)))

    return list(map(passes, usual.tolist(), smallest.tolist(), largest.tolist(), *tables))


def mean_passes(seeds: Sequence[Passes]) -> Passes:
    """Over a method's seeds, for the k that all of them reach."""
    values = {
        measure: {
            k: sum(seed.values[measure][k] for seed in seeds) / len(seeds)
            for k in seeds[0].values[measure]
            if all(k in seed.values[measure] for seed in seeds)
        }
        for measure in _ESTIMATORS
    }
    return Passes(min(s.usual_group for s in seeds), min(s.smallest_group for s in seeds), values)


def pass_curves(catalog: Catalog, sides: Sequence[Side], scope: Scope) -> list[PassPoint]:
    """Up to the median group size. A larger k would tell only of the few problems that were tried more."""
    points: list[PassPoint] = []
    for side in sides:
        groups = {member: _groups_at(catalog, member, scope) for member in side.members}
        seeds = [own for own in groups.values() if len(own.sizes)]
        if seeds:
            unjudged = [member for member, own in groups.items() if not len(own.sizes)]
            points += _pass_points(side.without(unjudged), seeds)
    return points


def _groups_at(catalog: Catalog, checkpoint: Checkpoint, scope: Scope) -> _Groups:
    played = played_at(catalog, checkpoint, SUCCESS, scope).known()
    _, firsts, group = np.unique(played.cluster, return_index=True, return_inverse=True)
    wins, sizes = np.bincount(group, played.values), np.bincount(group)
    return _Groups(wins.astype(float), sizes.astype(float), played.identity[firsts])


def _pass_points(side: Side, seeds: Sequence[_Groups]) -> Iterator[PassPoint]:
    every = _Groups._make(map(np.concatenate, zip(*seeds, strict=True)))
    seed = np.repeat(np.arange(len(seeds)), [len(own.sizes) for own in seeds])
    cluster = np.arange(len(seed))
    if len(seeds) > 1:  # the groups of one problem are one cluster
        problem = np.unique(every.problems, return_inverse=True)[1]
        cluster = combine(problem, np.where(every.problems == 0, cluster, 0))
    usual = min(own.usual_size for own in seeds)
    for measure, estimator in _ESTIMATORS.items():
        for k in _sizes(usual):
            chances = estimator(every.wins, every.sizes, k)
            # At k = 1 this is the success rate, whose sample size may be as large as its rollouts.
            weight = usual if k == 1 else 1
            estimate = stats.clustered_rate(
                weight * np.bincount(cluster, chances), weight * np.bincount(cluster)
            )
            if estimate is None:
                continue
            if len(seeds) > 1:
                estimate = across_seeds(np.bincount(seed, chances) / np.bincount(seed), estimate, rate=True)
            elif side.lacking:  # its own interval would pass for one across seeds
                estimate = stats.Estimate(estimate.value, None, None, None, 1)
            yield PassPoint(side, measure, k, estimate, len(seed), int((every.sizes < k).sum()))


@per_catalog(kept=2)
def _group_kinds(catalog: Catalog, field: str | None) -> _GroupKinds:
    parts, first_cell = [], 0
    for stretch, units in units_of(catalog, field):
        kinds = _kinds_in(stretch, units) if field else stretch.remembered(_kinds_in)
        parts.append(kinds._replace(cell=first_cell + kinds.cell))
        first_cell += len(units.cells.episodes)
    return _GroupKinds(*(joined([part[at] for part in parts]) for at in range(len(_GroupKinds._fields))))


def _kinds_in(stretch: CatalogStretch, units: Units | None = None) -> _GroupKinds:
    units = units or stretch.remembered(units_in)
    wins, size = (sums.astype(np.int64) for sums in unit_sums(units, stretch.column("success")))
    cell, wins, size = units.cell[size > 0], wins[size > 0], size[size > 0]
    kind = combine(cell, size, wins)
    example = one_of_each(kind)
    return _GroupKinds(cell[example], size[example], wins[example], np.bincount(kind))


def _sizes(largest: int) -> list[int]:
    doublings = (2**power for power in range(largest.bit_length()))
    return sorted({*range(1, min(largest, _EVERY_K_UP_TO) + 1), *doublings, largest} - {0})
