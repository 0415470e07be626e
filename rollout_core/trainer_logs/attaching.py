"""Giving each log to its training, and joining the logs of one training."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rollout_core.runs.layout import natural_key
from rollout_core.runs.plan import PlacedDump
from rollout_core.trainer_logs.curves import TrainingCurves
from rollout_core.trainer_logs.matching import LogMatch, match_log
from rollout_core.trainer_logs.points import joined
from rollout_core.trainer_logs.series import SeriesSet, overlaid, series_of
from rollout_core.trainer_logs.sources import LogSource, file_names
from rollout_core.trainer_logs.trainings import Training, folder_of, trainings_of

_COPIED_WITHIN = 60  # seconds; files whose times are closer than this were copied, in no telling order
_PRINTED_ROUNDING = 5.1e-4  # of three decimals


def attach(sources: Sequence[LogSource], dumps: Sequence[PlacedDump]) -> tuple[TrainingCurves, ...]:
    """The trainings in the order of their runs, then the logs that belong to none."""
    trainings = trainings_of(dumps) if sources else []
    matches = {source: match_log(source, trainings) for source in sources}
    claims: dict[Training | None, list[LogSource]] = defaultdict(list)
    for source, match in matches.items():
        claims[match.training].append(source)
    curves = []
    for training in trainings:
        matches |= _rejected_rivals(training, {source: matches[source] for source in claims[training]})
        if kept := [source for source in claims[training] if matches[source].training]:
            curves.append(_merged(training, kept))
    for source, match in matches.items():
        if match.training is None:
            series, notes = source.series
            why = match.why_not if trainings else ""
            curves.append(TrainingCurves(source.name, (), file_names([source]), series, tuple(notes), why))
    return tuple(curves)


def _rejected_rivals(training: Training, claims: Mapping[LogSource, LogMatch]) -> dict[LogSource, LogMatch]:
    """Logs of two experiments cannot both be one run's. One that names the run prevails; else neither."""
    rejected = {}
    for first, second in itertools.combinations(claims, 2):
        if _are_rivals(first, second):
            for source, rival in ((first, second), (second, first)):
                if claims[rival].by_name >= claims[source].by_name:
                    why = f"{rival.name}, from another experiment, fits {training.name} at least as well"
                    rejected[source] = LogMatch(None, why_not=why)
    return rejected


def _are_rivals(first: LogSource, second: LogSource) -> bool:
    one, other = first.declared, second.declared
    if one.dump_folders and other.dump_folders:
        return set(one.dump_folders).isdisjoint(other.dump_folders) and _begin_alike(first, second)
    if one.experiment and other.experiment:
        return (one.project, one.experiment) != (other.project, other.experiment)
    if _output_folder(first) is not None and _output_folder(first) == _output_folder(second):
        return False
    return _begin_alike(first, second) and _disagree(first, second)


def _output_folder(source: LogSource) -> tuple[str, ...] | None:
    """transformers begins runs/<time> at each start, and writes over all else in its folder."""
    folder = folder_of(source.files[-1])
    return folder[:-2] if folder[-2:-1] == ("runs",) and "train/epoch" in source.points.keys else None


def _begin_alike(first: LogSource, second: LogSource) -> bool:
    """A resumed training begins later than the one that it continues."""
    return max(first.first_step, 1) == max(second.first_step, 1)


def _disagree(first: LogSource, second: LogSource) -> bool:
    """Whether they give different values at the first step that they share."""
    others = {key.removeprefix("train/"): series for key, series in second.series.by_key.items()}
    for key, series in first.series.by_key.items():
        if (other := others.get(key.removeprefix("train/"))) is not None:
            _, here, there = np.intersect1d(
                series.steps, other.steps, assume_unique=True, return_indices=True
            )
            pair = series.values[here[:1]], other.values[there[:1]]
            if np.isfinite(pair).all() and not np.allclose(*pair, rtol=1e-5, atol=_PRINTED_ROUNDING):
                return True
    return False


def _merged(training: Training, sources: Sequence[LogSource]) -> TrainingCurves:
    by_precision: dict[int, list[LogSource]] = defaultdict(list)
    for source in sources:
        by_precision[source.kind.precision].append(source)
    layers = [_continued(by_precision[precision]) for precision in sorted(by_precision)]
    notes = max((layer.notes for layer in layers), key=len)
    series = overlaid([layer.by_key for layer in layers])
    return TrainingCurves(training.name, training.runs, file_names(sources), series, tuple(notes))


def _continued(sources: Sequence[LogSource]) -> SeriesSet:
    """Logs of one kind, each taken to continue the one before."""
    if len(sources) == 1:
        return sources[0].series
    times = {source: max(file.modified for file in source.files) for source in sources}
    ordered = sorted(sources, key=lambda source: (source.first_step, natural_key(source.files[0].name)))
    if max(times.values()) - min(times.values()) > _COPIED_WITHIN:
        ordered.sort(key=times.__getitem__)
    return series_of(joined([source.points for source in ordered]))
