"""Spikes of the gradient norm, its explosion and its vanishing, in the trainer's own log."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rollout_core.analysis.health.finding import Finding, FindingKind, Severity, last_good_words
from rollout_core.analysis.logged_steps import nearest_checkpoint
from rollout_core.analysis.methods import is_whole
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Mask
from rollout_core.text import count_of, number
from rollout_core.trainer_logs.curves import TrainerCurves, TrainingCurves
from rollout_core.trainer_logs.series import LogSeries

GRADIENT_NORM = "grad_norm"
FOR_A_GRADIENT_SPIKE = 8  # logged steps

_REACH = 15  # logged steps on either side, whose median is the usual norm
_WARM_UP = 3  # the first steps, at which a large norm is common
_LEAST_RATIO = 4
_LEAST_LASTING_RATIO = 10  # a healthy norm may drift by a few times
_LEAST_DEVIATIONS = 5.5  # of the logarithm, by its median deviation
_NORMAL_MEDIAN_DEVIATION = 0.6745
_FAR = 3  # a ratio between two levels
_USUAL_CLIP = 1
_STILL_SMALL = (
    "That is still under the usual clip of 1, and a run that begins to earn rewards looks the same."
)


def gradient_findings(
    catalog: Catalog, logs: TrainerCurves, runs: tuple[str, ...]
) -> Iterator[tuple[str, Finding | None]]:
    """Each run whose log could be checked, with what was found. The runs of one training share a finding."""
    for training in [*logs.matched(runs), *(() if runs else logs.unmatched())]:
        series = training.get(GRADIENT_NORM)
        if series is not None and len(series.values) >= FOR_A_GRADIENT_SPIKE:
            own = [run for run in training.runs if not runs or run in runs]
            own.sort(key=lambda run: catalog.run_info[run].split != "train")
            for find in (_spike, _explosion, _standstill):
                yield (own or [training.name])[0], find(catalog, training, own[:1], series)
            yield from ((run, None) for run in own[1:])


def _spike(catalog: Catalog, training: TrainingCurves, runs: list[str], series: LogSeries) -> Finding | None:
    spiked = _spikes(series.values)
    if not spiked.any():
        return None
    first, steps = int(spiked.argmax()), np.floor(series.positions).astype(np.int64)
    stop = first + int(np.append(spiked[first:], False).argmin())
    peak, onset = float(series.values[first:stop].max()), int(steps[first])
    where = f"at step {onset}" if steps[stop - 1] == onset else f"at steps {onset} to {steps[stop - 1]}"
    before, after = _levels_around(series.values, spiked, first)
    moved = "was NaN or infinite"
    if math.isfinite(peak):
        moved = f"rose from about {number(before)} to {number(peak)}"
    sentences = [f"The gradient norm ({series.key} in the trainer's log) {moved} {where}."]
    if stop == len(spiked):
        sentences.append("The log ends there.")
    elif before / _FAR < after < before * _FAR:
        sentences.append("It then came back.")
    else:
        sentences.append(f"It then settled near {number(after)}.")
    if later := np.flatnonzero(spiked[stop:] & ~spiked[stop - 1 : -1]).tolist():
        last = steps[stop + later[-1]]
        sentences.append(f"{count_of(len(later), 'more spike')} followed, the last at step {last}.")
    return _finding(catalog, training, runs, "spike", onset, sentences)


def _levels_around(norms: Floats, spiked: Mask, at: int) -> tuple[float, float]:
    """The median norm of the calm steps on each side, or 0 where there is none."""
    calm = np.flatnonzero(~spiked & (norms > 0))
    sides = calm[calm < at][-_REACH:], calm[calm > at][:_REACH]
    before, after = (float(np.median(norms[side])) if len(side) else 0.0 for side in sides)
    return before, after


def _explosion(
    catalog: Catalog, training: TrainingCurves, runs: list[str], series: LogSeries
) -> Finding | None:
    """A rise that lasts too long to be a spike, since the usual norm follows it."""
    known = np.flatnonzero(np.isfinite(series.values) & (series.values > 0))[_WARM_UP:]
    if len(known) < FOR_A_GRADIENT_SPIKE:
        return None
    norms, width = series.values[known], min(_REACH, len(known) // 2)
    medians = np.median(sliding_window_view(norms, width), axis=1)
    peak = int(medians.argmax())
    usual = min(float(medians[0]), float(np.median(norms[: peak + 1])))
    if medians[peak] < _LEAST_LASTING_RATIO * usual:
        return None
    top = peak + int(norms[peak : peak + width].argmax())
    calm = np.flatnonzero(norms[:top] <= 2 * usual)
    if not len(calm):
        return None
    first, spiked = known[calm[-1] + 1], _spikes(series.values)
    if spiked[first] and _levels_around(series.values, spiked, first)[1] < _LEAST_LASTING_RATIO * usual:
        return None
    onset = math.floor(series.positions[first])
    text = (
        f"The gradient norm ({series.key} in the trainer's log) rose from about {number(usual)} to about "
        f"{number(float(medians[peak]))}, beginning at step {onset}. The log ends near "
        f"{number(float(medians[-1]))}."
    )
    if medians[peak] < _USUAL_CLIP:
        return _finding(catalog, training, runs, "change", onset, [text, _STILL_SMALL], "note")
    return _finding(catalog, training, runs, "change", onset, [text])


def _standstill(
    catalog: Catalog, training: TrainingCurves, runs: list[str], series: LogSeries
) -> Finding | None:
    """A single 0 is a skipped update, so only a log that ends in many counts."""
    idle = int(np.append(series.values[::-1] == 0, False).argmin())
    if idle < FOR_A_GRADIENT_SPIKE:
        return None
    onset = math.floor(series.positions[-idle])
    text = (
        f"The gradient norm ({series.key} in the trainer's log) is 0 at all {idle:,} logged steps from step "
        f"{onset} on, so the model learns nothing. Look for dead groups, or for responses that are all cut."
    )
    return _finding(catalog, training, runs, "stuck", onset, [text])


def _finding(
    catalog: Catalog,
    training: TrainingCurves,
    runs: list[str],
    kind: FindingKind,
    onset: int,
    sentences: list[str],
    severity: Severity = "warning",
) -> Finding:
    earlier = [at for at in catalog.checkpoints_of(runs) if is_whole(catalog, at) and (at.step or 0) < onset]
    last_good = earlier[-1] if earlier else None
    text = " ".join([*sentences, *([last_good_words(severity, last_good)] if last_good else [])])
    run, checkpoint = (runs or [training.name])[0], nearest_checkpoint(catalog, runs, onset)
    return Finding(run, severity, kind, GRADIENT_NORM, text, onset, last_good, checkpoint, None)


def _spikes(norms: Floats) -> Mask:
    """For each step, whether it stands out. A norm of 0 is a skipped update."""
    spiked: Mask = ~np.isfinite(norms)
    known = np.flatnonzero(~spiked & (norms > 0))
    if len(known) >= FOR_A_GRADIENT_SPIKE:
        logs, width = np.log(norms[known]), min(2 * _REACH + 1, len(known))
        medians = np.median(sliding_window_view(logs, width), axis=1)

        around = medians[np.clip(np.arange(len(logs)) - _REACH, 0, len(medians) - 1)]
        just_before = np.median(sliding_window_view(logs, _WARM_UP), axis=1)[:-1]
        # Steps differ from their neighbours by √2 deviations, however the norm drifts.
        deviation = np.median(np.abs(np.diff(logs))) / _NORMAL_MEDIAN_DEVIATION / math.sqrt(2)
        least = max(math.log(_LEAST_RATIO), _LEAST_DEVIATIONS * float(deviation))
        high = logs - around > least
        # A norm that is high because it has not yet come down from the start is no spike.
        sudden = np.concatenate([np.zeros(_WARM_UP, bool), logs[_WARM_UP:] - just_before > least / 2])
        begins = high & ~np.append(False, high[:-1])
        stretch = np.cumsum(begins)
        spiked[known] = high & (np.bincount(stretch, high & sudden)[stretch] > 0)
    return spiked
