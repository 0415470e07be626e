"""Which run to show first, by what the index alone can tell."""

import numpy as np

from rollout_core.analysis.behaviour.question import early_and_late
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.group_signals import outscoring_failures
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.catalog.catalog import Catalog

_LEAST_SHARE = 0.1
_FEWEST = 5  # such failures


def suspect_run(catalog: Catalog) -> str | None:
    """The run in which failures most often come to outscore successes, if they do in any."""
    if len(catalog.runs) < 2:
        return None
    values = outscoring_failures(Evidence(catalog, EVERYTHING)).values
    shares = {}
    for run in {catalog.checkpoints[code].run for code in np.unique(catalog.columns.checkpoint[values == 1])}:
        if question := early_and_late(catalog, [run]):
            late = values[
                np.concatenate([catalog.ids_at(checkpoint) for checkpoint in question.b.checkpoints])
            ]
            if np.nansum(late) >= _FEWEST and np.nanmean(late) >= _LEAST_SHARE:
                shares[run] = float(np.nanmean(late))
    return max(sorted(shares), key=shares.__getitem__, default=None)
