"""Sums for each checkpoint and environment. Any choice of runs and environments is answered from these."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.memo import per_catalog
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints, combine
from rollout_core.stats.moments import Moments


class Cells(NamedTuple):
    """A *cell* holds the episodes of one checkpoint and environment, and perhaps of one value of a field.

    A *unit* is the part of a cluster that lies in one cell.
    """

    checkpoint: Ints  # [cells]
    env: Ints
    value: Ints  # the field's code; NONE without one
    episodes: Ints
    errors: Ints
    cell: Ints  # [units]
    unit: Ints  # [episodes]


class CellSums(NamedTuple):
    """One column's known values. Arrays have shape [cells]."""

    moments: Moments
    unknown: Ints
    lowest: Floats
    highest: Floats


@per_catalog(kept=2)
def cells_of(catalog: Catalog, field: str | None) -> Cells:
    columns = catalog.columns
    unit, values = columns.cluster, None
    if field is not None:
        values = catalog.categories(field).codes
        unit = combine(unit, values)
    sizes = np.bincount(unit)
    example = np.zeros(len(sizes), np.int64)
    example[unit] = np.arange(len(unit))
    value = np.full(len(sizes), NONE) if values is None else values[example]
    checkpoint, env = (codes[example].astype(np.int64) for codes in (columns.checkpoint, columns.env))
    cell = combine(checkpoint, env, value)
    episodes = np.bincount(cell, sizes).astype(np.int64)
    member = np.zeros(len(episodes), np.int64)
    member[cell] = np.arange(len(cell))
    errors = np.bincount(cell[unit[columns.error == 1]], minlength=len(episodes))
    return Cells(checkpoint[member], env[member], value[member], episodes, errors, cell, unit)


def unit_sums(cells: Cells, values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Each unit's total and its count of known values.

    With `weights`, an episode counts that many times, as when its value is a share of its turns.
    """
    known = ~np.isnan(values)
    weight = known if weights is None else np.where(known, weights, 0)
    totals = np.bincount(cells.unit, np.where(known, values, 0) * weight, len(cells.cell))
    return totals.astype(float), np.bincount(cells.unit, weight, len(cells.cell)).astype(float)


def cell_sums(cells: Cells, values: Floats, weights: Floats | None = None, *, ends: bool = False) -> CellSums:
    """`values` has one number for each episode, NaN where unknown. The `ends` of their range are optional."""
    count = len(cells.episodes)
    moments = Moments.of_clusters(*unit_sums(cells, values, weights)).merged(cells.cell, count)
    known = moments.size if weights is None else np.bincount(cells.cell[cells.unit], ~np.isnan(values), count)
    lowest, highest = np.full((2, count), np.nan)
    if ends:
        cell = cells.cell[cells.unit]
        np.fmin.at(lowest, cell, values)
        np.fmax.at(highest, cell, values)
    return CellSums(moments, cells.episodes - known.astype(np.int64), lowest, highest)
