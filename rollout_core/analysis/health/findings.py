"""Which changes of the signals are reported, and in what order."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

from rollout_core.analysis.health.changes import (
    Change,
    Level,
    baselines,
    beyond_noise,
    histories,
    movement,
    tested_change,
)
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.outcome import MASTERY, Course, courses
from rollout_core.analysis.health.signal import Finding, Severity, SignalCurve, Values, Watch


class Trials:
    """One family of tests: for each run and watched signal, the last checkpoint against an earlier one."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._changes: dict[str, list[Change]] = defaultdict(list)
        self._tries: Counter[str] = Counter()

    def add(self, item: SignalCurve, values: Values) -> None:
        if (watch := item.signal.watch) is None:
            return
        for run, history in histories(item.curve).items():
            self._tries[run] += len(history) - 1
            if (before := _baseline(history, watch)) and (
                change := tested_change(self._evidence, item.signal, values, before, history[-1], watch.least)
            ):
                self._changes[run].append(change)

    def findings(self, curves: Mapping[str, SignalCurve]) -> list[Finding]:
        runs = courses(self._evidence, curves)
        findings = [course.finding for course in runs.values() if course.finding]
        for run, tested in self._changes.items():
            changes = beyond_noise(tested, self._tries[run])
            for change in changes:
                if watch := _in_context(change, runs.get(run, Course()), changes):
                    findings.append(_finding(change, watch, curves))
        return findings


def ranked(findings: Sequence[Finding]) -> list[Finding]:
    """Each run's gravest trouble, or its mastery, comes first, so that no run crowds out the others."""
    by_severity = sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
    leads = {
        finding.run: finding
        for finding in reversed(by_severity)
        if finding.severity != "note" or finding.key == MASTERY
    }
    return sorted(by_severity, key=lambda finding: finding is not leads.get(finding.run))


def _baseline(history: Sequence[Level], watch: Watch) -> Level | None:
    """Where the signal was furthest on the other side; for either direction, where it began."""
    usable, last = baselines(history), history[-1]
    if watch.direction == "either":
        return usable[0]
    sign = 1 if watch.direction == "up" else -1
    extreme = min(reversed(usable), key=lambda level: sign * level.value)
    return extreme if sign * (last.value - extreme.value) > 0 else None


def _in_context(change: Change, course: Course, changes: Sequence[Change]) -> Watch | None:
    """How to report a change, given what else happened to its run. None if that has explained it."""
    watch, keys = change.signal.watch, {other.signal.key for other in changes}
    announced = course.finding is not None and course.finding.key == MASTERY
    mastered = announced or (
        course.direction >= 0 and MASTERY in keys and not keys & {"dead_all_fail", "dead_other"}
    )
    if watch is None or (change.signal.key == MASTERY and (announced or course.direction < 0)):
        return None
    if watch.expected == "with the outcome":
        return None if course.direction * (change.after.value - change.before.value) > 0 else watch
    if watch.expected and mastered:
        return None
    if watch.expected == "with progress" and course.direction > 0:
        return watch._replace(severity="note", meaning="Success has risen, which can have this effect.")
    return watch


def _finding(change: Change, watch: Watch, curves: Mapping[str, SignalCurve]) -> Finding:
    text = str(change)
    if watch.beside and watch.beside in curves:
        signal, curve = curves[watch.beside]
        ends = (change.before.checkpoint, change.after.checkpoint)
        levels = [
            point.estimate.value for point in curve.points if point.checkpoint in ends and point.estimate
        ]
        if len(levels) == 2:
            text += f", while {signal.title.lower()} {movement(signal, *levels)}"
    text = f"{text}. {watch.meaning}".strip()
    return Finding(watch.severity, text, change.after.checkpoint, change.signal.key, change.p_value)
