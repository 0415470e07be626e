"""Sums for each checkpoint and environment. Any choice of runs and environments is answered from these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.stretches import CatalogStretch, stretches_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints, combine, one_of_each
from rollout_core.stats.moments import Moments


class Cells(NamedTuple):
    """A *cell* holds the episodes of one checkpoint and environment, and perhaps of one value of a field."""

    checkpoint: Ints  # [cells], rising
    env: Ints
    value: Ints  # the field's code; NONE without one
    episodes: Ints
    errors: Ints


class Units(NamedTuple):
    """Of one stretch. A *unit* is the part of a cluster that lies in one cell."""

    cells: Cells  # with the stretch's own codes
    cell: Ints  # [units]
    unit: Ints  # [episodes]


class CellSums(NamedTuple):
    """One column's known values. Arrays have shape [cells]."""

    moments: Moments
    unknown: Ints
    lowest: Floats  # NaN unless asked for
    highest: Floats


@per_catalog(kept=2)
def field_codes(catalog: Catalog, field: str) -> Ints:
    return catalog.categories(field).codes


@per_catalog(kept=2)
def units_of(catalog: Catalog, field: str | None) -> list[tuple[CatalogStretch, Units]]:
    if field is None:
        return [(stretch, stretch.remembered(units_in)) for stretch in stretches_of(catalog)]
    codes = field_codes(catalog, field)
    return [(stretch, units_in(stretch, codes[stretch.span])) for stretch in stretches_of(catalog)]


@per_catalog(kept=2)
def cells_of(catalog: Catalog, field: str | None) -> Cells:
    order = {env: code for code, env in enumerate(catalog.envs)}
    parts = [
        units.cells._replace(
            checkpoint=units.cells.checkpoint + stretch.first_checkpoint,
            env=np.array([order[env] for env in stretch.segment.envs])[units.cells.env],
        )
        for stretch, units in units_of(catalog, field)
    ]
    return Cells(*(joined([part[at] for part in parts]) for at in range(len(Cells._fields))))


def units_in(stretch: CatalogStretch, values: Ints | None = None) -> Units:
    unit = stretch.codes("cluster") if values is None else combine(stretch.codes("cluster"), values)
    sizes, example = np.bincount(unit), one_of_each(unit)
    value = np.full(len(sizes), NONE) if values is None else values[example]
    checkpoint, env = (stretch.codes(name)[example].astype(np.int64) for name in ("checkpoint", "env"))
    cell = combine(checkpoint, env, value)
    episodes, member = np.bincount(cell, sizes).astype(np.int64), one_of_each(cell)
    errors = np.bincount(cell[unit[stretch.has_error()]], minlength=len(episodes))
    return Units(Cells(checkpoint[member], env[member], value[member], episodes, errors), cell, unit)


def unit_sums(units: Units, values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Each unit's total and its count of known values.

    With `weights`, an episode counts that many times, as when its value is a share of its turns.
    """
    known = ~np.isnan(values)
    weight = known if weights is None else np.where(known, weights, 0)
    totals = np.bincount(units.unit, np.where(known, values, 0) * weight, len(units.cell))
    return totals.astype(float), np.bincount(units.unit, weight, len(units.cell)).astype(float)


def stretch_sums(
    units: Units, values: Floats, weights: Floats | None = None, *, ends: bool = False
) -> CellSums:
    """`values` has one number for each episode, NaN where unknown. The `ends` of their range are optional."""
    count = len(units.cells.episodes)
    moments = Moments.of_clusters(*unit_sums(units, values, weights)).merged(units.cell, count)
    known = moments.size if weights is None else np.bincount(units.cell[units.unit], ~np.isnan(values), count)
    lowest, highest = np.full((2, count), np.nan)
    if ends:
        cell = units.cell[units.unit]
        np.fmin.at(lowest, cell, values)
        np.fmax.at(highest, cell, values)
    return CellSums(moments, units.cells.episodes - known.astype(np.int64), lowest, highest)


def cell_sums(
    catalog: Catalog, values: Floats, weights: Floats | None = None, field: str | None = None
) -> CellSums:
    """`stretch_sums`, for values of all the catalog's episodes."""
    parts = [
        stretch_sums(units, values[stretch.span], None if weights is None else weights[stretch.span])
        for stretch, units in units_of(catalog, field)
    ]
    return joined_sums(parts)


def runs_beyond_unit_scale(catalog: Catalog, cells: Cells, sums: CellSums) -> frozenset[str]:
    """Those with a value below 0 or above 1 at any checkpoint. `sums` must have their ends."""
    beyond = np.unique(cells.checkpoint[(sums.lowest < 0) | (sums.highest > 1)])
    return frozenset(catalog.checkpoints[code].run for code in beyond.tolist())


def joined_sums(parts: Sequence[CellSums]) -> CellSums:
    return CellSums(
        Moments.joined([part.moments for part in parts]),
        joined([part.unknown for part in parts]),
        np.concatenate([np.empty(0), *(part.lowest for part in parts)]),
        np.concatenate([np.empty(0), *(part.highest for part in parts)]),
    )


def joined(parts: Sequence[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *parts])
