"""Testing a signal's change between two checkpoints of a run, and telling when it began."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core import stats
from rollout_core.analysis.comparison import Comparison, compare_samples
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.legs import end_of_improvement
from rollout_core.analysis.health.shapes import VAGUE, best_move
from rollout_core.analysis.health.shift import Shift
from rollout_core.analysis.health.signal import Signal, Values
from rollout_core.analysis.health.track import Track
from rollout_core.analysis.methods import is_whole
from rollout_core.analysis.metrics import Metric
from rollout_core.analysis.samples import sample_of
from rollout_core.analysis.wording import basis_text
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint

# A run's tests are corrected in three families, which share the 5%: its outcome, the signals from the
# index, and those from the dumps. So no finding changes when the text has been read.
FAMILIES = 3
_CONTEXT = 5  # checkpoints on either side of a change that help to date it
_MOST_OF_IT = 0.6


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

    @property
    def has_other_problems(self) -> bool:
        """Whether the levels are also of many problems that the paired test leaves out."""
        return self.comparison.paired and self.comparison.plays_others


def histories(catalog: Catalog, curve: Curve) -> dict[str, list[Level]]:
    """For each run, in order, the whole checkpoints that have a known error."""
    runs = defaultdict(list)
    for point in curve.points:
        if is_whole(catalog, point.checkpoint) and point.estimate and point.estimate.stderr is not None:
            runs[point.checkpoint.run].append(
                Level(point.checkpoint, point.estimate.value, point.estimate.clusters)
            )
    return runs


def baselines(history: Sequence[Level]) -> list[Level]:
    """A value from far fewer problems than usual is often the extreme by luck, and would hide a change."""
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
    return None if p_value is None else Change(signal, before, after, comparison, p_value)


def beyond_noise(changes: Sequence[Change], tries: int) -> list[Change]:
    """Holm's correction for one family. `tries` counts every pair that could have been picked."""
    if not changes:
        return []
    adjusted = stats.holm([change.p_value for change in changes] + [1.0] * (tries - len(changes)))
    return [
        change._replace(p_value=FAMILIES * p_value)
        for change, p_value in zip(changes, adjusted, strict=False)
        if FAMILIES * p_value < stats.ALPHA
    ]


def dated(catalog: Catalog, change: Change, track: Track) -> Shift:
    """The extremes that were tested may lie far apart. This narrows them to where the change took place."""
    checkpoints = [catalog.checkpoints[code] for code in track.moments]
    first, last = (checkpoints.index(level.checkpoint) for level in (change.before, change.after))
    direction = 1 if change.after.value > change.before.value else -1
    progress = (track.levels - change.before.value) / (change.after.value - change.before.value)
    if change.has_other_problems and track.paired and (move_size := track.values[last] - track.values[first]):
        progress = (track.values - track.values[first]) / move_size  # freed of which problems were played
    low, high = first, last
    while low > max(first - _CONTEXT, 0) and progress[low - 1] < 1 - _MOST_OF_IT:
        low -= 1
    while high < min(last + _CONTEXT, len(progress) - 1) and progress[high + 1] > _MOST_OF_IT:
        high += 1
    start, end = first, last
    if move := best_move(track.part(slice(low, high + 1)), direction):
        start = min(max(low + move.last_before, first), last - 1)
        end = min(max(low + move.reached, start + 1), last)
    while start > first and progress[start] > 1 - _MOST_OF_IT:
        start -= 1
    while end < last and progress[end] - progress[start] < _MOST_OF_IT:
        end += 1
    shift = Shift(
        change.signal,
        "change",
        checkpoints[start],
        checkpoints[start + 1],
        checkpoints[end],
        float(track.levels[start]),
        float(track.levels[end]),
        basis_text(change.comparison),
        change.p_value,
    )
    turn = end_of_improvement(track.part(slice(start + 1)), direction) or 0
    whole = best_move(track.part(slice(turn, high + 1)), direction)
    if whole and start - (earliest := turn + whole.earliest_before) >= VAGUE:
        shift = shift._replace(earliest_onset=checkpoints[earliest + 1].step)
    return _on_shared_problems(shift, change) if change.has_other_problems else shift


def _on_shared_problems(shift: Shift, change: Change) -> Shift:
    before, after = change.comparison.shared_means
    basis = (
        f"as measured at steps {change.before.checkpoint.step} and {change.after.checkpoint.step}, on the "
        f"{len(change.comparison.in_a):,} problems that they share; other figures are of all their problems"
    )
    return shift._replace(before=before, after=after, basis=basis)
