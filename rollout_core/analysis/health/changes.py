"""Testing a signal's change between two checkpoints of a run, and saying it in words."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core import stats
from rollout_core.analysis.comparison import Comparison, compare_samples, sample_of
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.signal import Signal, Values
from rollout_core.analysis.metrics import Metric
from rollout_core.analysis.wording import basis_text, value_text
from rollout_core.catalog.columns import Checkpoint

# A run's tests are corrected in three families, which share the 5%: its outcome, the signals from the
# index, and those from the dumps. So no finding changes when the text has been read.
_FAMILIES = 3


class Level(NamedTuple):
    checkpoint: Checkpoint
    value: float
    clusters: int


class Change(NamedTuple):
    signal: Signal
    before: Level
    after: Level
    comparison: Comparison
    p_value: float

    def __str__(self) -> str:
        """For example: Dead groups rose from 17.0% to 75.0% between steps 20 and 200 (on the same …)"""
        steps = f"between steps {self.before.checkpoint.step} and {self.after.checkpoint.step}"
        moved = movement(self.signal, self.before.value, self.after.value)
        return f"{self.signal.title} {moved} {steps} ({basis_text(self.comparison)})"


def movement(signal: Signal, before: float, after: float) -> str:
    start, end = (value_text(value, rate=signal.in_percent) for value in (before, after))
    return (
        f"stayed at {end}"
        if start == end
        else f"{'rose' if after > before else 'fell'} from {start} to {end}"
    )


def histories(curve: Curve) -> dict[str, list[Level]]:
    """For each run, in order, the checkpoints that have a step and a known error."""
    runs = defaultdict(list)
    for point in curve.points:
        if point.checkpoint.step is not None and point.estimate and point.estimate.stderr is not None:
            runs[point.checkpoint.run].append(
                Level(point.checkpoint, point.estimate.value, point.estimate.clusters)
            )
    return runs


def baselines(history: Sequence[Level]) -> list[Level]:
    """A dump far smaller than the rest is often the extreme by luck, and would hide a real change."""
    usual = statistics.median(level.clusters for level in history)
    return [level for level in history if 2 * level.clusters >= usual]


def tested_change(
    evidence: Evidence, signal: Signal, values: Values, before: Level, after: Level, least: float
) -> Change | None:
    """None unless the change is large enough, both overall and on the problems in common."""
    if not signal.in_percent:
        least *= max(abs(before.value), abs(after.value))
    size, rate = after.value - before.value, signal.kind == "rate"
    if not size or abs(size) < least:
        return None
    a, b = (
        sample_of(
            evidence.catalog,
            level.checkpoint,
            values.values,
            evidence.scope,
            rate=rate,
            weights=values.weights,
        )
        for level in (before, after)
    )
    if a is None or b is None:
        return None
    comparison = compare_samples(a, b, Metric(signal.title, "signal", signal.key, rate))
    if math.copysign(1, size) * comparison.difference.estimate.value < least:
        return None
    p_value = comparison.difference.p_value
    if p_value is None and not comparison.paired:
        # Neither side has any spread. Of all ways to deal the clusters to the two sides, two part them so.
        p_value = 2 / math.comb(before.clusters + after.clusters, before.clusters)
    return None if p_value is None else Change(signal, before, after, comparison, p_value)


def beyond_noise(changes: Sequence[Change], tries: int) -> list[Change]:
    """Holm's correction for one family. `tries` counts every pair that could have been picked."""
    if not changes:
        return []
    adjusted = stats.holm([change.p_value for change in changes] + [1.0] * (tries - len(changes)))
    return [
        change._replace(p_value=_FAMILIES * p_value)
        for change, p_value in zip(changes, adjusted, strict=False)
        if _FAMILIES * p_value < stats.ALPHA
    ]
