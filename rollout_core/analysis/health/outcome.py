"""What became of a run: a collapse, a lesser fall, or mastery."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.health.changes import (
    Change,
    Level,
    baselines,
    beyond_noise,
    dated,
    histories,
    tested_change,
)
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding, Severity
from rollout_core.analysis.health.shapes import best_move
from rollout_core.analysis.health.shift import movement
from rollout_core.analysis.health.shifts import fitted_shift
from rollout_core.analysis.health.signal import SignalCurve
from rollout_core.analysis.health.track import Track
from rollout_core.analysis.wording import value_text
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats import Estimate

MASTERY = "dead_all_pass"
IS_MASTERY = (
    "Groups die here because all their rollouts pass: this is mastery, unless the grader is being fooled. "
    "Behaviour shows how they pass."
)

_LEAST_FALL = {"success": 0.03, "reward": 0.1}  # as in `Watch.least`
_COLLAPSE_FALL = 0.1  # or half of the best rate
_COLLAPSE_UNSOLVED = 0.05
_DEAD_RISE = 0.1
_MANY = 8  # checkpoints
_CLEAR_RISE = 0.01  # a p-value


class Course(NamedTuple):
    finding: Finding | None = None
    direction: int = 0  # −1 after a fall that lasts, else 1 after a rise, else 0
    deeper: Finding | None = None  # an earlier and deeper fall, which the run got over
    by_reward: bool = False  # since success is unknown


def courses(evidence: Evidence, curves: Mapping[str, SignalCurve]) -> dict[str, Course]:
    """For each run with two steps, by its success or else by its reward."""
    runs: dict[str, Course] = {}
    judge = _Judge(evidence.catalog, curves)
    for key, least in _LEAST_FALL.items():
        if key not in curves:
            continue
        signal, curve = curves[key]
        values, by_run = signal.values(evidence), histories(evidence.catalog, curve)
        timelines = evidence.timelines.of(by_run, values.values)
        for run, history in by_run.items():
            if run in runs or len(history) < 2:
                continue
            track = timelines[run].track(signal.scale)
            tested = filter(
                None, (tested_change(evidence, signal, values, *p, least) for p in _pairs(history))
            )
            # Over many batches of other problems, the whole curve knows their noise better than any two do.
            usable = [
                c
                for c in tested
                if c.comparison.paired or len(history) < _MANY or c.after.value > c.before.value
            ]
            changes = beyond_noise(usable, math.comb(len(history), 2))
            course = judge.course(changes, baselines(history)[-1], track)
            runs[run] = course._replace(by_reward=key == "reward")
    return runs


def _pairs(history: Sequence[Level]) -> list[tuple[Level, Level]]:
    """Each checkpoint after the best one before it, and the last after the worst."""
    usable, pairs = set(baselines(history)), []
    best = None
    for level in history:
        if best and level.value < best.value:
            pairs.append((best, level))
        elif level in usable:
            best = level
    worst = min(baselines(history), key=lambda level: level.value)
    return pairs + [(worst, history[-1])] * (worst.value < history[-1].value)


class _Judge:
    def __init__(self, catalog: Catalog, curves: Mapping[str, SignalCurve]) -> None:
        self._catalog = catalog
        self._signals = {key: item.signal for key, item in curves.items()}
        self._levels: dict[tuple[str, Checkpoint], Estimate] = {
            (key, point.checkpoint): point.estimate
            for key in ("unsolved_groups", "dead_groups", MASTERY)
            if key in curves
            for point in curves[key].curve.points
            if point.estimate
        }

    def course(self, changes: Sequence[Change], last: Level, track: Track) -> Course:
        def gravity(fall: Change) -> tuple[bool, bool, bool, float]:
            return (
                self._doubt(fall) is None,
                not _recovered(fall, last),
                not _is_later(last, fall.after),
                _depth(fall),
            )

        falls = [change for change in changes if change.after.value < change.before.value]
        rose = len(falls) < len(changes)
        if falls:
            lasts = any(not _recovered(fall, last) for fall in falls)
            gravest, deepest = max(falls, key=gravity), max(falls, key=_depth)
            finding = self._fall(gravest, last, track)
            is_apart = (deepest.after.checkpoint.step or 0) < (finding.onset or 0)
            deeper = self._fall(deepest, last, track) if is_apart else None
            return Course(finding, -1 if lasts else int(rose), deeper)
        if rose:
            return Course(self._mastery(changes[0], track), 1)
        rise = best_move(track, 1)  # small batches may show together what no two of them do
        return Course(None, int(rise is not None and rise.p_value < _CLEAR_RISE))

    def _fall(self, fall: Change, last: Level, track: Track) -> Finding:
        doubt, recovered = self._doubt(fall), _recovered(fall, last)
        shift, rate = dated(self._catalog, fall, track), fall.signal.in_percent
        unsolved = self._movement("unsolved_groups", shift.last_good, shift.end)
        sentences = [f"{shift}, and groups without a success {unsolved}." if unsolved else f"{shift}."]
        if self._clearly_rose("dead_groups", shift.last_good, shift.end):
            sentences.append(f"Dead groups {self._movement('dead_groups', shift.last_good, shift.end)}.")
        if recovered and fall.after.checkpoint != shift.end:
            lowest = value_text(fall.after.value, rate=rate)
            sentences.append(f"It was {lowest} at step {fall.after.checkpoint.step}.")
        if (last.checkpoint.step or 0) > (shift.end.step or 0):
            now = value_text(last.value, rate=rate)
            sentences.append(f"At step {last.checkpoint.step} it is {'back at ' * recovered}{now}.")
        if doubt:
            sentences.append(f"It is not called a collapse, because {doubt}.")
        elif recovered:
            sentences.append("The run collapsed, and has since regained at least half of the fall.")
        severity: Severity = "warning" if doubt or recovered else "collapse"
        return shift.finding(severity, *sentences, key=None if doubt else "unsolved_groups")

    def _doubt(self, fall: Change) -> str | None:
        """Why a significant fall is not called a collapse."""
        if fall.signal.key != "success":
            return "success is unknown, and a success rule is needed to tell"
        if not fall.comparison.paired:
            return "the problems cannot be paired, and harder ones would look the same"
        if _depth(fall) < min(_COLLAPSE_FALL, fall.before.value / 2):
            return "the fall is small"
        if (rise := self._rise("unsolved_groups", fall)) is None:
            return "that takes several rollouts of each problem to confirm"
        return "about as many groups still find a success" if rise < _COLLAPSE_UNSOLVED else None

    def _mastery(self, rise: Change, track: Track) -> Finding | None:
        solved, dead = self._rise(MASTERY, rise), self._rise("dead_groups", rise)
        if solved is None or dead is None or solved < dead / 2:
            return None
        if not self._clearly_rose(MASTERY, rise.before.checkpoint, rise.after.checkpoint):
            return None
        earlier = track.levels[track.moments < self._catalog.code_of(rise.before.checkpoint)]
        if len(earlier) and np.median(earlier) > (rise.before.value + rise.after.value) / 2:
            return None  # it only came back from a dip
        # Among many batches, the worst is mostly the unluckiest.
        is_noisy = not track.paired and len(track.values) >= _MANY
        fitted = fitted_shift(self._catalog, rise.signal, track, 1) if is_noisy else None
        shift = fitted._replace(p_value=rise.p_value) if fitted else dated(self._catalog, rise, track)
        first, last = shift.last_good, shift.end
        steps = ""
        if not self._clearly_rose(MASTERY, first, last):  # they took longer than success did
            first, last = rise.before.checkpoint, rise.after.checkpoint
            steps = f" between steps {first.step} and {last.step}"
        moved = self._movement(MASTERY, first, last)
        text = f"{shift}, and all-pass dead groups {moved}{steps}. {IS_MASTERY}"
        return shift.finding("note", key=MASTERY)._replace(text=text)

    def _clearly_rose(self, key: str, before: Checkpoint, after: Checkpoint) -> bool:
        """By the low end of its interval, since a few dead groups may be luck."""
        then, now = self._levels.get((key, before)), self._levels.get((key, after))
        return bool(then and now and (now.low or 0) - then.value >= _DEAD_RISE)

    def _ends(self, key: str, before: Checkpoint, after: Checkpoint) -> tuple[float, float] | None:
        then, now = self._levels.get((key, before)), self._levels.get((key, after))
        return None if then is None or now is None else (then.value, now.value)

    def _rise(self, key: str, change: Change) -> float | None:
        ends = self._ends(key, change.before.checkpoint, change.after.checkpoint)
        return ends[1] - ends[0] if ends else None

    def _movement(self, key: str, before: Checkpoint, after: Checkpoint) -> str | None:
        ends = self._ends(key, before, after)
        return movement(self._signals[key], *ends) if ends else None


def _depth(fall: Change) -> float:
    if fall.has_other_problems:
        return -fall.comparison.difference.estimate.value
    return fall.before.value - fall.after.value


def _recovered(fall: Change, last: Level) -> bool:
    return _is_later(last, fall.after) and last.value >= fall.after.value + _depth(fall) / 2


def _is_later(level: Level, other: Level) -> bool:
    return (level.checkpoint.step or 0) > (other.checkpoint.step or 0)
