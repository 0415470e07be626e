"""Which of a run's shifts are reported, given what else happened to the run."""

from collections.abc import Mapping, Sequence

from rollout_core.analysis.health.finding import Finding
from rollout_core.analysis.health.outcome import MASTERY, Course
from rollout_core.analysis.health.shift import Shift, movement
from rollout_core.analysis.health.shifts import OUTCOMES
from rollout_core.analysis.health.signal import SignalCurve, Watch

_NO_COLLAPSE = (
    "It is not called a collapse, because that takes a clear fall between two checkpoints with the same "
    "problems."
)


def shift_findings(
    shifts: Sequence[Shift], course: Course, curves: Mapping[str, SignalCurve]
) -> list[Finding]:
    """The shifts are those of one run."""
    if any(shift.signal.key in OUTCOMES and shift.kind != "spike" for shift in shifts):
        course = course._replace(direction=-1)
    return [
        _finding(shift, watch, curves) for shift in shifts if (watch := _in_context(shift, course, shifts))
    ]


def _in_context(shift: Shift, course: Course, shifts: Sequence[Shift]) -> Watch | None:
    """How to report a shift. None if something else has explained it."""
    watch, key, is_spike = shift.signal.watch, shift.signal.key, shift.kind == "spike"
    alike = [other for other in shifts if (other.kind == "spike") == is_spike]
    keys = {other.signal.key for other in alike}
    announced = course.finding is not None and course.finding.key == MASTERY
    if watch is None or any(o.signal.key == watch.repeats and o.direction == shift.direction for o in alike):
        return None
    if key in OUTCOMES:
        return None if course.finding and not announced else watch._replace(meaning=_NO_COLLAPSE)
    if key == MASTERY and (announced or course.direction < 0 or is_spike):
        return None
    if watch.expected == "with the outcome":
        return None if not is_spike and course.direction * shift.direction > 0 else watch
    if is_spike:
        return watch
    harmless = not keys & {"dead_all_fail", "dead_other"}
    if watch.expected and (announced or (course.direction >= 0 and MASTERY in keys and harmless)):
        return None
    if course.direction > 0 and (watch.expected == "with progress" or (watch.expected and harmless)):
        return watch._replace(severity="note", meaning="Success has risen, which can have this effect.")
    return watch


def _finding(shift: Shift, watch: Watch, curves: Mapping[str, SignalCurve]) -> Finding:
    text = str(shift)
    if watch.beside and watch.beside in curves and shift.kind != "spike":
        signal, curve = curves[watch.beside]
        ends = (shift.last_good, shift.end)
        levels = [
            point.estimate.value for point in curve.points if point.checkpoint in ends and point.estimate
        ]
        if len(levels) == 2:
            text += f", while {signal.title.lower()} {movement(signal, *levels)}"
    return shift.finding(watch.severity, f"{text}.", watch.meaning)
