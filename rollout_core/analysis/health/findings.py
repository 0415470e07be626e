"""Which of a run's shifts are reported, given what else happened to the run."""

from collections.abc import Mapping, Sequence

from rollout_core.analysis.health.finding import OUTCOMES, Finding
from rollout_core.analysis.health.outcome import MASTERY, Course
from rollout_core.analysis.health.shift import Shift, movement
from rollout_core.analysis.health.signal import SignalCurve, Watch
from rollout_core.text import percent

_BY_SUCCESS = "Success has risen, which can have this effect."
_BY_REWARD = "Reward has risen, which can have this effect. Success is unknown, so it may as well be a hack."
_NO_COLLAPSE = (
    "It is not called a collapse, because that takes a clear fall between two checkpoints with the same "
    "problems, after correction for every pair of checkpoints."
)
_HARDER = " Problems that get harder, as in a curriculum, would look the same."


def shift_findings(
    shifts: Sequence[Shift], course: Course, curves: Mapping[str, SignalCurve]
) -> list[Finding]:
    """The shifts are those of one run."""
    if any(shift.signal.key in OUTCOMES and shift.kind != "spike" for shift in shifts):
        course = course._replace(direction=-1)
    watches = ((shift, _in_context(shift, course, shifts)) for shift in shifts)
    return [
        _finding(shift, _after_progress(shift, watch, curves), curves) for shift, watch in watches if watch
    ]


def _after_progress(shift: Shift, watch: Watch, curves: Mapping[str, SignalCurve]) -> Watch:
    """What began while a run still learned is no early sign of its later fall, nor a step to go back to."""
    if watch.expected not in ("with mastery", "with progress") or watch.severity == "note":
        return watch
    points = curves["success"].curve.points if "success" in curves else []
    start, end = shift.last_good.step or 0, shift.end.step or 0
    rates = [
        (point.estimate, point.checkpoint.step)
        for point in sorted(points, key=lambda point: point.checkpoint.step or 0)
        if point.estimate
        and point.checkpoint.run == shift.onset.run
        and start <= (point.checkpoint.step or 0) <= end
    ]
    if not rates:
        return watch
    first, (best, step) = rates[0][0], max(rates, key=lambda rate: rate[0].low or 0)
    if first.high is None or (best.low or 0) <= first.high:
        return watch
    rise = f"from {percent(first.value)} to {percent(best.value)} at step {step}"
    return watch._replace(
        severity="note", meaning=f"Success first rose, {rise}, which can explain it that far."
    )


def _in_context(shift: Shift, course: Course, shifts: Sequence[Shift]) -> Watch | None:
    """How to report a shift. None if something else has explained it."""
    watch, key, is_spike = shift.signal.watch, shift.signal.key, shift.kind == "spike"
    alike = [other for other in shifts if (other.kind == "spike") == is_spike]
    keys = {other.signal.key for other in alike}
    announced = course.finding is not None and course.finding.key == MASTERY
    if watch is None or any(o.signal.key == watch.repeats and o.direction == shift.direction for o in alike):
        return None
    if watch.rise_warns and shift.direction > 0 and course.direction <= 0:
        return watch._replace(severity="warning")
    if key in OUTCOMES:
        meaning = _NO_COLLAPSE + _HARDER * (not shift.paired)
        return None if course.finding and not announced else watch._replace(meaning=meaning)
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
        return watch._replace(severity="note", meaning=_BY_REWARD if course.by_reward else _BY_SUCCESS)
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
