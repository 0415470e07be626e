"""Finding the watched signals' steps, trends and spikes, with the chance of a false one held down."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rollout_core import stats
from rollout_core.analysis.health.changes import FAMILIES, Level, baselines, dated, tested_change
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import OUTCOMES
from rollout_core.analysis.health.group_sizes import DEPEND_ON_SIZE
from rollout_core.analysis.health.legs import are_slopes, end_of_improvement, legs_of, whole_move
from rollout_core.analysis.health.shapes import VAGUE, best_spike
from rollout_core.analysis.health.shift import Shift
from rollout_core.analysis.health.signal import Signal, Values, Watch
from rollout_core.analysis.health.timelines import Timeline
from rollout_core.analysis.health.track import Track
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints

FOR_A_TREND = 6  # checkpoints; fewer are compared two at a time
FOR_A_SPIKE = 3

_DIRECTIONS = {"up": 1, "down": -1, "either": 0}
_FOR_SPIKES = 1 / 3  # of a signal's share of the 5%
_FOR_A_REPEAT = 0.25  # the share of a signal that mostly repeats another, against 1 for the rest
_MOST_SPIKES = 3
_WORTH_A_LOOK = 0.01  # a p-value, before the correction for the other signals
_CLEAR = 0.001


class Watched(NamedTuple):
    """One signal in one run."""

    shifts: list[Shift]  # their p-values allow for this signal's tests alone
    is_note: bool
    share: float


def watched(
    evidence: Evidence,
    signal: Signal,
    watch: Watch,
    values: Values,
    history: Sequence[Level],
    timeline: Timeline,
) -> Watched:
    catalog, direction = evidence.catalog, _DIRECTIONS[watch.direction]
    is_fitted = len(history) >= FOR_A_TREND
    track = timeline.steady_track(signal.scale) if is_fitted else timeline.track(signal.scale)
    shifts: list[Shift] = []
    calm, legs = track, legs_of(signal, track)
    for slope in legs if are_slopes(legs) else [track]:
        rest = slope
        while len(shifts) < _MOST_SPIKES and (found := _spike(catalog, signal, rest, direction)):
            shifts.append(found[0])
            rest, calm = rest.without(found[1]), calm.without(found[1])
    if is_fitted:
        # Only a spike that is sure to be reported may be left out of the curve.
        if shifts and all(shift.p_value < _CLEAR for shift in shifts):
            legs = legs_of(signal, calm)
        lasting = list(_lasting(catalog, signal, legs, direction))
        if not any(shift.p_value < _CLEAR for shift in lasting):
            lasting = list(_with_other_problems(catalog, signal, timeline, direction)) or lasting
        shifts += lasting
    elif signal.key not in OUTCOMES and (before := _baseline(history, direction)):
        change = tested_change(evidence, signal, values, before, history[-1], watch.least)
        if change:
            p_value = change.p_value * (len(history) - 1) / (1 - _FOR_SPIKES * (len(history) >= FOR_A_SPIKE))
            shifts.append(dated(catalog, change._replace(p_value=p_value), track))
    return Watched(shifts, watch.severity == "note", _FOR_A_REPEAT if watch.repeats else 1.0)


def significant(family: Sequence[Watched]) -> list[Shift]:
    """Bonferroni's correction over one run's signals. Notes have their own, apart from warnings."""
    kept = []
    for item in family:
        shares = sum(other.share for other in family if other.is_note == item.is_note)
        for shift in item.shifts:
            if (p_value := shift.p_value * FAMILIES * shares / item.share) < stats.ALPHA:
                kept.append(shift._replace(p_value=p_value))
    return kept


def _spike(catalog: Catalog, signal: Signal, track: Track, direction: int) -> tuple[Shift, Ints] | None:
    """With the moments that it covers."""
    ways = [direction] if direction else [1, -1]
    found = filter(None, (best_spike(track, way) for way in ways))
    spike = min(found, key=lambda spike: spike.p_value, default=None)
    if spike is None or spike.p_value > _WORTH_A_LOOK:
        return None
    if not (signal.is_sizeable(spike.before, spike.peak) and signal.is_sizeable(spike.after, spike.peak)):
        return None
    last_good, onset, end = (
        catalog.checkpoints[track.moments[position]]
        for position in (spike.first - 1, spike.first, spike.last)
    )
    p_value, basis = (
        spike.p_value * len(ways) / _FOR_SPIKES,
        "means of the checkpoints before, in and after it",
    )
    shift = Shift(
        signal, "spike", last_good, onset, end, spike.before, spike.peak, basis, p_value, spike.after
    )
    return shift, track.moments[spike.first : spike.last + 1]


def _lasting(catalog: Catalog, signal: Signal, legs: Sequence[Track], direction: int) -> Iterator[Shift]:
    """One for each leg that goes the way that is watched."""
    shifts = [fitted_shift(catalog, signal, leg, 0 if len(legs) > 1 else direction) for leg in legs]
    for shift, following in zip(shifts, [*shifts[1:], None], strict=True):
        if shift and direction in (0, shift.direction):
            yield shift._replace(back_at=following.after, final=None) if direction and following else shift


def fitted_shift(catalog: Catalog, signal: Signal, track: Track, direction: int) -> Shift | None:
    """A signal that first improves, as most do, is judged from where the improvement ended."""
    move = whole_move(track, direction)
    if direction and (turn := end_of_improvement(track, direction)):
        rest = track.part(slice(turn, None))
        if (later := whole_move(rest, direction)) and (move is None or later.p_value < move.p_value):
            move, track = later, rest
    if move is None or not signal.is_sizeable(move.before, move.after):
        return None
    if direction * (move.after - move.before) < 0:
        return None
    last_good, onset, end = (
        catalog.checkpoints[track.moments[position]]
        for position in (move.last_before, move.onset, move.reached)
    )
    problems = "the same" if track.paired else "changing"
    steps = [catalog.checkpoints[code].step for code in track.moments]
    before, after = _steps_text(steps[: move.onset]), _steps_text(steps[move.reached :])
    levels = "the ends of a fitted curve" if move.has_fitted_levels else f"{before} against {after}"
    basis = f"{levels}, on {problems} problems"
    kind: Literal["trend", "change"] = "trend" if move.gradual else "change"
    p_value = move.p_value / (1 - _FOR_SPIKES)
    is_vague = move.latest_before - move.last_before >= VAGUE
    shift = Shift(
        signal, kind, last_good, onset, end, move.before, move.after, basis, p_value, paired=track.paired
    )
    if move.last_before - move.earliest_before >= VAGUE:
        shift = shift._replace(earliest_onset=steps[move.earliest_before + 1])
    if move.gradual and move.reached < len(steps) - 1:
        shift = shift._replace(final=(catalog.checkpoints[track.moments[-1]], float(track.levels[-1])))
    return shift._replace(latest_onset=steps[move.latest_before + 1]) if is_vague else shift


def _with_other_problems(
    catalog: Catalog, signal: Signal, timeline: Timeline, direction: int
) -> Iterator[Shift]:
    """Trouble may lie in the problems that joined. That these are harder or easier is no trouble."""
    if timeline.steady.all() or signal.key in (*OUTCOMES, *DEPEND_ON_SIZE):
        return
    legs = legs_of(signal, timeline.unpaired_track(signal.scale))
    for shift in _lasting(catalog, signal, legs, direction):
        if shift.p_value < _CLEAR:
            yield shift._replace(by_other_problems=True)


def _steps_text(steps: Sequence[int | None]) -> str:
    return f"the mean of steps {steps[0]} to {steps[-1]}" if len(steps) > 1 else f"step {steps[0]}"


def _baseline(history: Sequence[Level], direction: int) -> Level | None:
    """Where the signal was furthest on the other side; for either direction, where it began."""
    usable = baselines(history)
    if not direction:
        return usable[0]
    extreme = min(reversed(usable), key=lambda level: direction * level.value)
    return extreme if direction * (history[-1].value - extreme.value) > 0 else None
