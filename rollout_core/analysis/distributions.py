"""How a value is spread at each checkpoint."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.metrics import Metric, values_of
from rollout_core.analysis.scope import Scope
from rollout_core.index.catalog import Catalog
from rollout_core.index.columns import Checkpoint, Floats
from rollout_core.text import number

_MOST_BINS = 16


class Distribution(NamedTuple):
    label: str
    checkpoints: list[Checkpoint]
    bins: list[str]
    shares: Floats  # [bins, checkpoints]; each column sums to 1


def distribution(
    catalog: Catalog, metric: Metric, checkpoints: tuple[Checkpoint, ...], scope: Scope
) -> Distribution:
    """One bin for each value where there are few, else bins of equal width that all checkpoints share."""
    values = values_of(catalog, metric)
    samples = {checkpoint: values[scope.ids_at(catalog, checkpoint)] for checkpoint in checkpoints}
    samples = {
        name: known for name, sample in samples.items() if len(known := sample[~np.isnan(sample)].round(6))
    }
    distinct = np.unique(np.concatenate([np.empty(0), *samples.values()]))
    if len(distinct) <= _MOST_BINS:
        starts, bins = distinct, [f"{value:g}" for value in distinct]
    elif (distinct == distinct.round()).all():
        width = np.ceil((distinct[-1] - distinct[0] + 1) / _MOST_BINS)
        starts = distinct[0] + width * np.arange((distinct[-1] - distinct[0]) // width + 1)
        bins = [f"{start:g} to {start + width - 1:g}" for start in starts]
    else:
        starts, width = np.linspace(distinct[0], distinct[-1], _MOST_BINS, endpoint=False, retstep=True)
        bins = [f"{number(start)} to {number(start + width)}" for start in starts]
    shares = [
        np.bincount(np.searchsorted(starts, sample, side="right") - 1, minlength=len(starts)) / len(sample)
        for sample in samples.values()
    ]
    return Distribution(metric.name, list(samples), bins, np.array(shares).reshape(len(samples), len(bins)).T)
