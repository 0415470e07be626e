"""What several tries at one problem achieve: pass@k and its relatives."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.curves import Tally, tallies
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint, Floats

PASS_AT_K, PASS_HAT_K, BEST_AT_K = "pass@k", "pass^k", "best@k (verl)"
_ESTIMATORS: Mapping[str, Callable[[Floats, Floats, int], Floats]] = {
    PASS_AT_K: stats.pass_at_k,
    PASS_HAT_K: stats.pass_hat_k,
    BEST_AT_K: stats.best_at_k,
}
_EVERY_K_UP_TO = 64


class PassPoint(NamedTuple):
    checkpoint: Checkpoint
    measure: str
    k: int
    estimate: stats.Estimate  # its `clusters` are the groups with at least k rollouts


def pass_values(tally: Tally, measure: str) -> dict[int, float]:
    """By k, over the groups with at least k rollouts of known success."""
    return {k: pass_value(tally, measure, k) or 0.0 for k in _sizes(int(tally.counts.max(initial=0)))}


def pass_value(tally: Tally, measure: str, k: int) -> float | None:
    chances = _ESTIMATORS[measure](tally.totals, tally.counts, k)
    return float(chances.mean()) if len(chances) else None


def usual_group_size(tally: Tally) -> int:
    """The median. A larger k would speak only of the few problems that were tried more often."""
    sizes = np.sort(tally.counts[tally.counts > 0])
    return int(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 0


def pass_curves(catalog: Catalog, checkpoints: tuple[Checkpoint, ...], scope: Scope) -> list[PassPoint]:
    runs = tuple({checkpoint.run for checkpoint in checkpoints})
    points = []
    for tally in tallies(catalog, catalog.columns.success, scope._replace(runs=runs)):
        for measure, estimator in _ESTIMATORS.items() if tally.checkpoint in checkpoints else ():
            for k in _sizes(usual_group_size(tally)):
                chances = estimator(tally.totals, tally.counts, k)
                # At k = 1 this is the success rate, whose sample size may be as large as its rollouts.
                size = usual_group_size(tally) if k == 1 else 1
                if estimate := stats.clustered_rate(chances * size, np.full(len(chances), size)):
                    points.append(PassPoint(tally.checkpoint, measure, k, estimate))
    return points


def _sizes(largest: int) -> list[int]:
    doublings = (2**power for power in range(largest.bit_length()))
    return sorted({*range(1, min(largest, _EVERY_K_UP_TO) + 1), *doublings, largest} - {0})
