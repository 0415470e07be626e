"""Training success that rises while validation stalls or falls."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.env_mix import Mix, mix_difference
from rollout_core.analysis.health.confounds import with_doubts
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding, last_good_words
from rollout_core.analysis.health.shapes import Bend, Rise, bend, best_move
from rollout_core.analysis.health.track import Track
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import percent

_LEAST_RISE = 0.08
_CLEAR = 2.8  # standard errors
_CLEAR_BEND = 12  # in chi-squared
_COST_OF_A_SLOPE = 6  # likewise
_CLEAR_JUMP = 0.001  # a p-value
_MASTERED = 0.95  # validation has no room to rise


class TrainingSuccess(NamedTuple):
    """What a validation run is held against."""

    name: str
    steps: Floats
    track: Track


class _Parting(NamedTuple):
    last_good: int  # a position in the tracks
    training: tuple[float, float]  # its level there, and at the end
    validation: tuple[float, float]


def training_run(catalog: Catalog, run: str) -> str | None:
    """The one run of training dumps that has a validation or test run's method and seed."""
    info = catalog.run_info[run]
    if info.split not in ("val", "test"):
        return None
    wanted = info._replace(split="train")
    found = [other for other in catalog.runs if catalog.run_info[other] == wanted]
    return found[0] if len(found) == 1 else None


def gaps(evidence: Evidence) -> Iterator[tuple[str, Finding | None]]:
    """Each run that could be checked, with what was found. A pair is told of under its validation run."""
    catalog, shown = evidence.catalog, set(evidence.scope.runs or evidence.catalog.runs)
    pairs = {run: other for run in catalog.runs if (other := training_run(catalog, run))}
    pairs = {run: other for run, other in pairs.items() if run in shown or other in shown}
    timelines = evidence.timelines.of([*pairs, *pairs.values()], evidence.columns.success) if pairs else {}
    for run, other in pairs.items():
        if run not in timelines or other not in timelines:
            continue
        track = timelines[other].track("plain")
        training = TrainingSuccess(f"Training success in {other}", _steps(catalog, track), track)
        checked, finding = gap(catalog, training, timelines[run].steady_track("plain"))
        if finding:
            finding = with_doubts(finding, _mix_doubts(evidence, track, finding))._replace(training=other)
        if checked:
            yield run, finding if run in shown else None
            yield other, finding._replace(run=other) if finding and run not in shown else None


def gap(catalog: Catalog, training: TrainingSuccess, validation: Track) -> tuple[bool, Finding | None]:
    """Whether the two have enough steps in common to tell, and the finding."""
    if min(len(training.steps), len(validation.values)) < 2:
        return False, None
    trained, validation = _side_by_side(training, validation, _steps(catalog, validation))
    if len(validation.values) < 2:
        return False, None
    parting = _jump(trained, validation) or _drift(trained, validation)
    if parting is None or parting.validation[1] >= _MASTERED:
        return True, None
    positions = (parting.last_good, parting.last_good + 1, -1)
    last_good, onset, last = (catalog.checkpoints[validation.moments[position]] for position in positions)
    return True, _finding(training.name, parting, last_good, onset, last)


def _mix_doubts(evidence: Evidence, training: Track, finding: Finding) -> list[str]:
    """A curriculum that moves to easier environments raises training success by itself."""
    catalog = evidence.catalog
    steps = _steps(catalog, training)
    ends = [each.step or 0 for each in (finding.last_good, finding.checkpoint) if each]
    first, last = (int(np.argmin(np.abs(steps - step))) for step in ends)
    spanned = [catalog.checkpoints[code] for code in training.moments[first : last + 1]]
    third = max(len(spanned) // 3, 1)  # one batch alone may be too small to show it
    early, late = (Mix(_span_name(part), part) for part in (spanned[:third], spanned[-third:]))
    change = mix_difference(catalog, early, [late], evidence.scope.envs)
    doubt = f"The mix of environments in training changed, which by itself can move its success: {change}."
    return [doubt] if change else []


def _span_name(checkpoints: Sequence[Checkpoint]) -> str:
    first, last = checkpoints[0], checkpoints[-1]
    return str(first) if first == last else f"{first} to {last.step}"


def _finding(
    name: str, parting: _Parting, last_good: Checkpoint, onset: Checkpoint, last: Checkpoint
) -> Finding:
    trained, validated = (
        " to ".join(percent(min(max(level, 0), 1)) for level in levels)
        for levels in (parting.training, parting.validation)
    )
    text = (
        f"{name} rose from {trained} between steps {last_good.step} and {last.step}, while success in "
        f"{last.run} went from {validated} (both fitted). The model may be learning its training problems, "
        f"or their reward, and not the task. {last_good_words('warning', last_good)}"
    )
    return Finding(last.run, "warning", "gap", "success", text, onset.step, last_good, last, "success")


def _steps(catalog: Catalog, track: Track) -> Floats:
    return np.array([catalog.checkpoints[code].step for code in track.moments], dtype=float)


def _side_by_side(training: TrainingSuccess, validation: Track, steps: Floats) -> tuple[Track, Track]:
    """Each training batch joins the nearest validation step."""
    gaps = np.diff(steps)
    edges = np.concatenate([steps[:1] - gaps[0] / 2, steps[:-1] + gaps / 2, steps[-1:] + gaps[-1] / 2])
    inside = np.flatnonzero((training.steps > edges[0]) & (training.steps <= edges[-1]))
    track = training.track.part(inside)
    common, place = np.unique(np.searchsorted(edges, training.steps[inside]) - 1, return_inverse=True)
    precision = np.bincount(place, 1 / track.variances)
    values = np.bincount(place, track.values / track.variances) / precision
    clusters = np.bincount(place, track.clusters).astype(np.int64)
    return Track(common, values, values, 1 / precision, 1 / precision, clusters, False), validation.part(
        common
    )


def _jump(training: Track, validation: Track) -> _Parting | None:
    """The two part within a few checkpoints."""
    between, variances = training.values - validation.values, training.variances + validation.variances
    move = best_move(
        validation._replace(levels=between, values=between, variances=variances, own_variances=variances), 1
    )
    if move is None or move.reached - move.last_before > 1 or move.p_value > _CLEAR_JUMP:
        return None
    before, after = slice(move.onset), slice(move.onset, None)
    trained, validated = (_difference(track, before, after) for track in (training, validation))
    if not _parts(trained, validated):
        return None
    return _Parting(move.last_before, *((t.level(before), t.level(after)) for t in (training, validation)))


def _drift(training: Track, validation: Track) -> _Parting | None:
    """They part from the start, or from the step at which both curves are best taken to bend."""
    fits = [
        (bend(training, knot), bend(validation, knot)) for knot in range(max(len(training.values) - 2, 1))
    ]
    misfits = [_misfit(trained, validated, fits[0][0]) for trained, validated in fits]
    best = int(np.argmin(misfits))
    earlier = [fit.before for fit in fits[best]]
    parted_earlier = earlier[0] and earlier[1] and _parts(earlier[0], earlier[1])
    bends = misfits[0] - misfits[best] > _CLEAR_BEND and not parted_earlier
    for knot in (best, 0) if bends else (0, best):
        trained, validated = fits[knot]
        if _parts(trained.after, validated.after):
            return _Parting(knot, *((fit.level, fit.level + fit.after.size) for fit in fits[knot]))
    return None


def _misfit(trained: Bend, validated: Bend, straight: Bend) -> float:
    """The likeliest story, that training went straight on and validation went flat, is the cheapest."""
    unevenness = (validated.after.size / validated.after.stderr) ** 2
    return (
        min(straight.misfit, trained.misfit + _COST_OF_A_SLOPE)
        + validated.misfit
        + min(unevenness, _COST_OF_A_SLOPE)
    )


def _parts(trained: Rise, validated: Rise) -> bool:
    """Validation that clearly rises too must clearly fall short of its third."""
    third = Rise(trained.size / 3, trained.stderr / 3)
    return (
        trained.size >= _LEAST_RISE
        and trained.exceeds(_CLEAR)
        and trained.beyond(validated).exceeds(_CLEAR)
        and validated.size <= third.size
        and (not validated.exceeds(_CLEAR) or third.beyond(validated).exceeds(_CLEAR))
    )


def _difference(track: Track, before: slice, after: slice) -> Rise:
    first, second = (
        Rise(track.level(part), float(np.sum(1 / track.variances[part]) ** -0.5)) for part in (before, after)
    )
    return second.beyond(first)
