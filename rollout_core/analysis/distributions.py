"""How a value is spread at each checkpoint."""

import math
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.metrics import Metric, source_of
from rollout_core.analysis.samples import played_at
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats
from rollout_core.runs.plan import Checkpoint

MOST_COLUMNS = 120  # checkpoints, evenly spaced
_MOST_BINS = 18
_ROUNDING = 1e-6


class Distribution(NamedTuple):
    metric: Metric
    checkpoints: list[Checkpoint]
    bins: list[str]
    edges: Floats  # between the bins; a value on an edge lies in the bin above
    shares: Floats  # [bins, checkpoints]; each column sums to 1


def distribution(
    catalog: Catalog, metric: Metric, checkpoints: tuple[Checkpoint, ...], scope: Scope
) -> Distribution:
    """One bin for each value where there are few, else bins of equal width that all checkpoints share."""
    source = source_of(catalog, metric)
    drawn = np.linspace(0, len(checkpoints) - 1, min(len(checkpoints), MOST_COLUMNS)).round().astype(int)
    samples = {
        checkpoints[at]: played_at(catalog, checkpoints[at], source, scope).known().values for at in drawn
    }
    samples = {checkpoint: values for checkpoint, values in samples.items() if len(values)}
    distinct = np.unique(np.concatenate([np.empty(0), *samples.values()]).round(6))
    if len(distinct) <= _MOST_BINS:
        starts, bins = distinct, [f"{value:g}" for value in distinct]
    else:
        width = _round_width((distinct[-1] - distinct[0]) / (_MOST_BINS - 1))
        first, last = np.floor(distinct[[0, -1]] / width + 1e-9)
        starts = (width * (first + np.arange(last - first + 1))).round(9)
        # Bins of whole numbers name the last that they hold, and others the first that they do not.
        reach = width - (width > 1 and (distinct == distinct.round()).all())
        up_to = "to under" if reach == width else "to"
        bins = [f"{start:.9g} {up_to} {round(start + reach, 9):.9g}" for start in starts]
    edges = (starts[1:] - _ROUNDING / 2).round(9)
    shares = [
        np.bincount(np.searchsorted(edges, sample, side="right"), minlength=len(starts)) / len(sample)
        for sample in samples.values()
    ]
    return Distribution(
        metric, list(samples), bins, edges, np.array(shares).reshape(len(samples), len(bins)).T
    )


def _round_width(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
