"""A log as one training wrote it: a folder of event files, or one experiment's part of a console log."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rollout_core.index.discovery import DumpFile
from rollout_core.runs.layout import natural_key
from rollout_core.trainer_logs.kinds import TENSORBOARD, TRAINER_STATE, LogKind
from rollout_core.trainer_logs.log_file import LogFile
from rollout_core.trainer_logs.points import LoggedPoints, joined
from rollout_core.trainer_logs.series import SeriesSet, series_of

_CHECKPOINT = re.compile(r"checkpoint-(\d{1,15})")


class Declared(NamedTuple):
    """What the configuration printed in a log says of it."""

    project: str | None = None
    experiment: str | None = None
    dump_folders: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class LogSource:
    name: str
    kind: LogKind
    files: tuple[DumpFile, ...]  # in the order of writing
    points: LoggedPoints
    declared: Declared
    shares_its_file: bool = False  # with other experiments, so that the file's name and place say little

    @functools.cached_property
    def series(self) -> SeriesSet:
        return series_of(self.points)

    @functools.cached_property
    def first_step(self) -> int:
        return int(self.points.steps.min())


def source_key(file: DumpFile, kind: LogKind) -> tuple[object, ...]:
    """What the files that make up one log have in common."""
    folders = file.relative.split("/")[:-1]
    if kind is TENSORBOARD:
        return kind.name, file.root, *folders
    if kind is TRAINER_STATE:
        return kind.name, file.root, *(folders[:-1] if checkpoint_of(file) is not None else folders)
    return kind.name, file.root, file.relative


def checkpoint_of(file: DumpFile) -> int | None:
    """The step of the checkpoint that a trainer_state.json lies in."""
    parts = file.relative.split("/")
    match = _CHECKPOINT.fullmatch(parts[-2]) if len(parts) > 1 else None
    return int(match[1]) if match else None


def sources_of(logs: Sequence[LogFile]) -> list[LogSource]:
    """`logs` share a `source_key`."""
    logs = sorted((log for log in logs if has_values(log)), key=_order_of_writing)
    parts: dict[Declared, list[LoggedPoints]] = defaultdict(list)
    for log in logs:
        for settings, points in log.passages:
            if points.keys:
                parts[_declared(settings)].append(points)
    files = tuple(log.file for log in logs)
    several = len({(declared.project, declared.experiment) for declared in parts}) > 1
    return [
        LogSource(
            _name(files) + (f" ({declared.experiment})" if several and declared.experiment else ""),
            logs[0].kind,
            files,
            joined(points),
            declared,
            shares_its_file=len(parts) > 1,
        )
        for declared, points in parts.items()
    ]


def has_values(log: LogFile) -> bool:
    return any(passage.points.keys for passage in log.passages)


def file_names(sources: Iterable[LogSource]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(file.name for source in sources for file in source.files))


def _order_of_writing(log: LogFile) -> Any:
    if log.kind is TRAINER_STATE:
        return max(int(passage.points.steps.max()) for passage in log.passages)
    return natural_key(log.file.name)  # an event file's name has the time at which it was begun


def _declared(settings: Mapping[str, str | None]) -> Declared:
    folders = filter(None, [settings.get("rollout_data_dir"), settings.get("validation_data_dir")])
    return Declared(settings.get("project_name"), settings.get("experiment_name"), tuple(folders))


def _name(files: Sequence[DumpFile]) -> str:
    folder, _, name = files[-1].name.rpartition("/")
    return (folder or files[-1].path.parent.name) if "tfevents" in name else files[-1].name
