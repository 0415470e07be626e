"""A scope cut into the parts that each get a number: by checkpoint, and perhaps by environment or a field."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.cells import CellSums, cells_of, runs_beyond_unit_scale
from rollout_core.analysis.methods import Method, Side, method_side, methods_of, step_order
from rollout_core.analysis.metrics import ValueSource
from rollout_core.analysis.samples import mean_of_seeds
from rollout_core.analysis.scope import FieldValue, Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Ints, combine
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats.estimates import allowing_for_skew, kept_in_scale


class Part(NamedTuple):
    """Of a checkpoint."""

    env: str | None  # None also where the slices are not by environment
    scope: Scope  # picks its episodes out of a checkpoint's


class Pool(NamedTuple):
    """One part of a method's checkpoints at one step."""

    method: Method
    side: Side
    part: Part
    positions: list[int]  # of its slices, one for each seed


class Slices:
    def __init__(
        self,
        catalog: Catalog,
        scope: Scope,
        *,
        by_env: bool = False,
        field: str | None = None,
        only: Collection[Checkpoint] | None = None,
    ) -> None:
        """`only` keeps some of the scope's checkpoints."""
        self.catalog, self.scope, self.field = catalog, scope, field
        self.cells = cells = cells_of(catalog, field)
        self.chosen = scope.among(catalog, cells)
        if only is not None:
            self.chosen = self.chosen[
                np.isin(cells.checkpoint[self.chosen], list(map(catalog.code_of, only)))
            ]
        keys = cells.checkpoint[self.chosen], cells.env[self.chosen] * by_env, cells.value[self.chosen]
        self.of_chosen = combine(*keys)  # for each chosen cell, its slice
        firsts = np.unique(self.of_chosen, return_index=True)[1]
        checkpoints, envs, values = (codes[firsts].tolist() for codes in keys)
        self.checkpoints: list[Checkpoint] = [catalog.checkpoints[code] for code in checkpoints]

        def part(env: int, value: int) -> Part:
            name = catalog.envs[env] if by_env else None
            within = (env_label(name),) if by_env else scope.envs
            return Part(name, Scope((), within, None if field is None else FieldValue(field, value)))

        parts = {key: part(*key) for key in set(zip(envs, values, strict=True))}
        self.parts = [parts[key] for key in zip(envs, values, strict=True)]

    def __len__(self) -> int:
        return len(self.checkpoints)

    def of_cells(self) -> Ints:
        """For each cell, its slice; `NONE` outside the scope."""
        positions = np.full(len(self.cells.episodes), NONE)
        positions[self.chosen] = self.of_chosen
        return positions

    def counts(self, of_cells: Ints) -> list[int]:
        counts: list[int] = np.bincount(self.of_chosen, of_cells[self.chosen]).astype(np.int64).tolist()
        return counts

    def means(self, sums: CellSums) -> list[float | None]:
        totals, sizes = (
            np.bincount(self.of_chosen, column[self.chosen]).tolist()
            for column in (sums.moments.total, sums.moments.size)
        )
        return [total / size if size else None for total, size in zip(totals, sizes, strict=True)]

    def estimates(self, sums: CellSums, *, rate: bool) -> list[stats.Estimate | None]:
        estimates = sums.moments.taken(self.chosen).merged(self.of_chosen, len(self)).estimates(rate=rate)
        if np.isnan(sums.lowest).all():
            return estimates
        unbounded = runs_beyond_unit_scale(self.catalog, self.cells, sums)
        lowest, highest = np.full((2, len(self)), np.nan)
        np.fmin.at(lowest, self.of_chosen, sums.lowest[self.chosen])
        np.fmax.at(highest, self.of_chosen, sums.highest[self.chosen])
        ends = list(zip(lowest.tolist(), highest.tolist(), strict=True))
        skewed = [each and allowing_for_skew(each, *own) for each, own in zip(estimates, ends, strict=True)]
        return [
            kept_in_scale(each, *own) if each and checkpoint.run not in unbounded else each
            for each, own, checkpoint in zip(skewed, ends, self.checkpoints, strict=True)
        ]

    def pools(self, known: list[bool]) -> list[Pool]:
        """By method, then step. A seed whose value is not `known` is left out if another's is."""
        methods = methods_of(self.catalog, self.scope)
        order = {run: position for position, method in enumerate(methods) for run in method.runs}
        members = defaultdict(list)
        for position, (checkpoint, part) in enumerate(zip(self.checkpoints, self.parts, strict=True)):
            members[order[checkpoint.run], step_order(checkpoint.step), part].append(position)
        pools = []
        for (code, _, part), positions in sorted(members.items(), key=lambda item: item[0][:2]):
            usable = [position for position in positions if known[position]] or positions
            side = method_side(methods[code], [self.checkpoints[at] for at in usable], self.catalog.partial)
            kept = [position for position in usable if self.checkpoints[position] in side.members]
            pools.append(Pool(methods[code], side, part, kept))
        return pools

    def pooled(
        self, pool: Pool, estimates: list[stats.Estimate | None], source: ValueSource, *, rate: bool
    ) -> stats.Estimate | None:
        """The mean of the seeds' `estimates`. `source` gives the interval over problems."""
        seeds = [estimate for position in pool.positions if (estimate := estimates[position])]
        if len(seeds) > 1:
            return mean_of_seeds(self.catalog, pool.side, source, pool.part.scope, rate=rate)
        if seeds and len(pool.method.runs) > 1:  # its own interval would pass for one across seeds
            return stats.Estimate(seeds[0].value, None, None, None, 1)
        return seeds[0] if seeds else None
