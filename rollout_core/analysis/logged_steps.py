"""From a step in a trainer's log to the episodes nearest to it."""

import math
from collections.abc import Iterable

from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint


def nearest_checkpoint(catalog: Catalog, runs: Iterable[str], position: float) -> Checkpoint | None:
    """Of two as near, the earlier. A position between two whole steps is part of the first."""

    def distance(checkpoint: Checkpoint) -> tuple[float, int]:
        if checkpoint.step is None:
            return math.inf, 0
        return abs(checkpoint.step - math.floor(position)), checkpoint.step

    return min(catalog.checkpoints_of(runs), key=distance, default=None)
