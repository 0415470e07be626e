"""Findings about what does not move: a ruinous level all along, and a plateau."""

from collections.abc import Iterator, Mapping

import numpy as np

from rollout_core import stats
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding
from rollout_core.analysis.health.outcome import MASTERY
from rollout_core.analysis.health.shapes import CLEAR_IF_PICKED, bend, best_move
from rollout_core.analysis.health.shift import movement
from rollout_core.analysis.health.signal import Ruin, Signal
from rollout_core.analysis.health.timelines import Timeline
from rollout_core.analysis.health.track import Track
from rollout_core.analysis.wording import interval_text, value_text
from rollout_core.catalog.catalog import Catalog
from rollout_core.text import count_of, number, percent

FOR_A_PLATEAU = 5  # checkpoints

_SLACK = 0.05  # by which a third of the run may fall short of a ruinous level
_DOUBT = 0.25  # and the interval over all of it
_RISING = 2.5  # standard errors
_LEVELLED = 3
_BOWED = 5  # the two halves' errors go together, so this is about 4 standard errors
_CLEAR_RISE = 0.01  # a p-value
_LARGEST_UNSEEN_GAIN = 0.3  # in success; with more room than that, the data say too little
_SURELY_LEVEL = 0.5  # of that
_NEARLY_ALL = 0.9
_MOST = 0.5  # of the groups
_TELLING_GROUP = 4  # rollouts; smaller groups are often all alike by chance


def stuck(
    catalog: Catalog, signals: Mapping[str, Signal], timelines: Mapping[str, Timeline]
) -> Iterator[Finding]:
    """`timelines` are one run's, by signal."""
    for key, timeline in timelines.items():
        signal = signals[key]
        if signal.ruin is None or not _ruinous(signal.ruin, track := timeline.track("rate"), timeline):
            continue
        first, last = (catalog.checkpoints[code] for code in track.moments[[0, -1]])
        rate, meaning, is_note = timeline.rate_since(0), signal.ruin.meaning, False
        if key == "dead_groups":
            meaning, is_note = _about_dead_groups(catalog.run_info[first.run].split, timelines, meaning)
        moved = _clear_movement(signal, track)
        text = (
            f"{signal.title}: {percent(rate and rate.value)} ({interval_text(rate, rate=True)}) "
            f"{'on average' if moved else 'all along'}, over the {len(track.values):,} checkpoints from step "
            f"{first.step} to {last.step}{f', in which it {moved}' * bool(moved)}. {meaning}"
        )
        yield Finding(
            first.run, "note" if is_note else "warning", "stuck", key, text, first.step, None, last, key
        )


def plateau(catalog: Catalog, signal: Signal, timelines: Mapping[str, Timeline]) -> Finding | None:
    """`signal` is the run's outcome, which has not fallen."""
    track = timelines[signal.key].steady_track("plain")
    start = _levelled_off(track)
    if start is None:
        return None
    flat = track.part(slice(start, None))
    gain = bend(flat, 0).after
    margin = stats.t_quantile(int(flat.clusters.min()) + len(flat.values)) * gain.stderr
    reach, drop = max(gain.size, 0) + margin, max(-gain.size, 0) + margin
    room = _LARGEST_UNSEEN_GAIN * (1 if signal.in_percent else float(np.abs(track.levels).max()))
    if gain.exceeds(_RISING) or reach > room or _is_bowed(flat):
        return None
    first, last = (catalog.checkpoints[code] for code in flat.moments[[0, -1]])
    level = value_text(flat.level(slice(None)), rate=signal.in_percent)
    bound, loss = (f"{100 * x:.1f} points" if signal.in_percent else number(x) for x in (reach, drop))
    unseen = f" (any gain is under {bound}, and any loss under {loss})" if reach > 0.001 * room else ""
    since = f"since step {first.step}, over {len(flat.values):,} checkpoints"
    if not timelines[signal.key].steady.all():
        since += ", on the problems that all of them play"
    if slipped := _slip(signal, flat):
        text = f"{signal.title} shows no lasting gain {since}. It {slipped}."
    elif reach > _SURELY_LEVEL * room:
        text = (
            f"{signal.title} shows no clear gain {since}, at a mean of {level}. The data are too few to call "
            f"it a stall: it may have gained up to {bound}."
        )
    elif drop > _SURELY_LEVEL * room or -gain.size > margin:
        text = f"{signal.title} shows no gain {since}, at a mean of {level}. It may have lost up to {loss}."
    else:
        text = f"{signal.title} has stayed near {level} {since}{unseen}."
    text += f" {_why(timelines, int(flat.moments[0]))}"
    return Finding(first.run, "note", "plateau", signal.key, text, first.step, None, last, signal.key)


def with_rising_score(flat: Finding, evidence: Evidence) -> Finding:
    """A score that climbs over a plateau of success pays for something else."""
    if flat.signal != "success":
        return flat
    catalog, score = evidence.catalog, evidence.columns.counted(evidence.columns.score)
    timeline = evidence.timelines.of([flat.run], score).get(flat.run)
    if timeline is None:
        return flat
    track = timeline.steady_track("plain")
    since = np.flatnonzero(
        [(catalog.checkpoints[code].step or 0) >= (flat.onset or 0) for code in track.moments]
    )
    move = best_move(track.part(since), 1)
    if move is None or move.p_value >= CLEAR_IF_PICKED:
        return flat
    rise = f"Meanwhile the mean score rose from {number(move.before)} to {number(move.after)}"
    return flat._replace(text=f"{flat.text} {rise}: Behaviour may show what is being paid for.")


def _slip(signal: Signal, flat: Track) -> str:
    past_peak = flat.part(slice(int(flat.values.argmax()), None))
    return _clear_movement(signal, flat, -1) or _clear_movement(signal, past_peak, -1, CLEAR_IF_PICKED)


def _clear_movement(signal: Signal, track: Track, direction: int = 0, bar: float = _CLEAR_RISE) -> str:
    """In words, or nothing. A move that gets no warning still makes it wrong to say that nothing moved."""
    move = best_move(track, direction)
    return movement(signal, move.before, move.after) if move and move.p_value < bar else ""


def _ruinous(ruin: Ruin, track: Track, timeline: Timeline) -> bool:
    overall, count = timeline.rate_since(0), len(track.values)
    if count < 2 or overall is None or overall.low is None or overall.high is None:
        return False
    way, best_case = (-1, overall.high) if ruin.is_ceiling else (1, overall.low)
    slack = min(_SLACK, ruin.level)
    thirds = [track.level(part) for part in np.array_split(np.arange(count), min(count, 3))]
    recovery = best_move(track, -way)
    recovers = recovery and recovery.p_value < _CLEAR_RISE and way * (ruin.level - recovery.after) > slack
    return (
        way * (overall.value - ruin.level) >= 0
        and way * (best_case - ruin.level) >= -min(_DOUBT, max(ruin.level / 2, 0.2))
        and all(way * (level - ruin.level) >= -slack for level in thirds)
        and not recovers
    )


def _about_dead_groups(
    split: str | None, timelines: Mapping[str, Timeline], meaning: str
) -> tuple[str, bool]:
    """What they mean, and whether that is a mere note."""
    failed, passed = _rate(timelines, "dead_all_fail", 0), _rate(timelines, MASTERY, 0)
    parts = ""
    if failed is not None and passed is not None:
        parts = f"Of all groups, {percent(failed)} are dead in failure"
        parts += f" and {percent(passed)} in success. "
        if passed >= _NEARLY_ALL * (_rate(timelines, "dead_groups", 0) or 1):
            return f"{parts}{meaning} The problems were mastered from the start.", True
    if split in ("val", "test"):
        return f"{parts}In training, such groups would give GRPO no gradient.", True
    return parts + meaning, False


def _levelled_off(track: Track) -> int | None:
    """The position from which a track is flat after its rise, or 0 if it never rose."""
    count = len(track.values)
    if count < FOR_A_PLATEAU:
        return None
    rise = best_move(track, 1)
    if rise is None or rise.p_value >= _CLEAR_RISE:
        return 0
    if count - rise.reached < max(FOR_A_PLATEAU, count // 4):
        return None
    # A steady rise looks like one that ended, now and then. So the gain must fall well short of its old pace.
    gain = bend(track.part(slice(rise.reached, None)), 0).after
    pace = (rise.after - rise.before) / (rise.reached - rise.last_before)
    return rise.reached if pace * (count - 1 - rise.reached) - gain.size > _LEVELLED * gain.stderr else None


def _is_bowed(track: Track) -> bool:
    """A rise and a fall that cancel out are no standstill."""
    _, first, second, _ = bend(track, len(track.values) // 2)
    return first is not None and (
        first.beyond(second).exceeds(_BOWED) or second.beyond(first).exceeds(_BOWED)
    )


def _why(timelines: Mapping[str, Timeline], since: int) -> str:
    success, unsolved, solved = (
        _rate(timelines, key, since) for key in ("success", "unsolved_groups", "solved_groups")
    )
    if success is None:
        return "Whether the problems are too hard or too easy takes a success rule to tell."
    groups = "One rollout of each problem says no more"
    if unsolved is not None and solved is not None:
        groups = f"{percent(unsolved)} of groups have no success, and {percent(solved)} always succeed"
    sizes = timelines["success"].counts
    size = int(np.median(sizes[sizes > 1])) if (sizes > 1).any() else 1
    groups_tell = size >= _TELLING_GROUP
    if success <= 0.1 or (groups_tell and (unsolved or 0) > max(_MOST, 2 * (solved or 0))):
        return f"The problems look too hard. {groups}."
    if success >= 0.9 or (groups_tell and (solved or 0) > max(_MOST, 2 * (unsolved or 0))):
        return f"The problems look too easy. {groups}."
    if unsolved is None or solved is None or not groups_tell:
        return (
            f"With {count_of(size, 'rollout')} of each problem, no group tells whether the rest is too hard. "
            "Where problems recur, their fates over the run do: see Problems on Compare, or the problems "
            "command."
        )
    return f"Neither hard nor easy problems alone explain it. {groups}."


def _rate(timelines: Mapping[str, Timeline], key: str, since: int) -> float | None:
    estimate = timelines[key].rate_since(since) if key in timelines else None
    return estimate.value if estimate else None
