"""The logs' curves, each with the runs that it belongs to."""

import dataclasses
import difflib
import fnmatch
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from rollout_core.errors import ReadError, UsageError
from rollout_core.runs.layout import natural_key
from rollout_core.trainer_logs.quantities import QUANTITIES, quantity_of, spellings
from rollout_core.trainer_logs.series import LogSeries


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingCurves:
    """All that one training logged, or a log that belongs to no run."""

    name: str
    runs: tuple[str, ...]
    files: tuple[str, ...]
    series: Mapping[str, LogSeries]
    notes: tuple[str, ...] = ()
    why_unmatched: str = ""

    def get(self, name: str) -> LogSeries | None:
        """By the name of a quantity, or else by a key as it was logged."""
        logged = []
        for key in QUANTITIES[name].keys if name in QUANTITIES else ():
            if found := [self.series[each] for each in spellings(key) if each in self.series]:
                logged.append(max(found, key=lambda series: len(series.steps)))
        # A loss that is switched off may be logged as 0, beside the penalty that is in use.
        return min(logged, key=lambda series: not series.values.any(), default=self.series.get(name))

    def find(self, name: str) -> list[LogSeries]:
        """What `get` gives, or else all whose keys fit the name as a pattern."""
        if series := self.get(name):
            return [series]
        return [series for key, series in self.series.items() if fnmatch.fnmatchcase(key, name)]


@dataclasses.dataclass(frozen=True, eq=False)
class TrainerCurves:
    trainings: tuple[TrainingCurves, ...] = ()
    faults: tuple[str, ...] = ()  # what could not be read, each after its file's name

    def __bool__(self) -> bool:
        return bool(self.trainings or self.faults)

    def of_run(self, run: str) -> TrainingCurves | None:
        return next((training for training in self.trainings if run in training.runs), None)

    def matched(self, runs: Collection[str] = ()) -> list[TrainingCurves]:
        """Those of these runs, or of any run if none is given."""
        return [each for each in self.trainings if any(not runs or run in runs for run in each.runs)]

    def unmatched(self) -> list[TrainingCurves]:
        return [training for training in self.trainings if not training.runs]

    def names(self) -> list[str]:
        return names_in(self.trainings)

    def only(self, names: Sequence[str]) -> "TrainerCurves":
        """With only the series that these quantities, keys or patterns find. No names means all."""
        for name in names:
            if not any(training.find(name) for training in self.trainings):
                near = difflib.get_close_matches(name, self.names())
                hint = f"; did you mean {' or '.join(near)}?" if near else ""
                raise UsageError(f"no log has {name!r}{hint}")
        if not names:
            return self
        narrowed = [
            dataclasses.replace(
                each, series={series.key: series for name in names for series in each.find(name)}
            )
            for each in self.trainings
        ]
        return TrainerCurves(tuple(each for each in narrowed if each.series), self.faults)

    def warnings(self) -> list[str]:
        lines = list(self.faults)
        for training in self.trainings:
            if training.why_unmatched:
                lines.append(f"{training.name} is given by itself: {training.why_unmatched}")
            if training.notes:
                lines.append(f"{training.name}: {' '.join(training.notes)}")
        return lines

    def records(self) -> list[dict[str, Any]]:
        """What `rollout-lens logs --json` prints."""
        return [
            {
                "run": run,
                "key": series.key,
                "quantity": quantity_of(series.key),
                "files": list(training.files),
                "steps": series.steps.tolist(),
                "dump_steps": None if series.dump_steps is None else series.dump_steps.tolist(),
                "values": np.where(np.isfinite(series.values), series.values, np.array(None)).tolist(),
            }
            for training in self.trainings
            for run in training.runs or [None]
            for series in training.series.values()
        ]


def require_logs(curves: TrainerCurves, path: object) -> None:
    if not curves.trainings:
        raise ReadError(
            f"{path}: no metrics of a trainer were found in console output of verl or slime, verl's .jsonl "
            "log, TensorBoard's event files or trainer_state.json; --logs adds logs that lie elsewhere"
        )


def names_in(trainings: Sequence[TrainingCurves]) -> list[str]:
    """What `get` finds in any of them: the quantities, then the keys."""
    quantities = [name for name in QUANTITIES if any(training.get(name) for training in trainings)]
    keys = {key for training in trainings for key in training.series}
    return [*quantities, *sorted(keys.difference(quantities), key=natural_key)]
