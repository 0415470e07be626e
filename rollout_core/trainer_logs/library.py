"""The logs of the opened folders, kept up to date by polling. Many threads may share one library."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rollout_core.index.discovery import DumpFile, Root, roots_of, scan
from rollout_core.index.library import LibraryContents
from rollout_core.runs.plan import PlacedDump
from rollout_core.storage import StoredPath
from rollout_core.trainer_logs.attaching import attach
from rollout_core.trainer_logs.curves import TrainerCurves
from rollout_core.trainer_logs.kinds import TENSORBOARD, TRAINER_STATE, LogKind
from rollout_core.trainer_logs.log_file import LogFile
from rollout_core.trainer_logs.reading import is_named_by_user, kind_of, read_log
from rollout_core.trainer_logs.sources import LogSource, checkpoint_of, has_values, source_key, sources_of

_ATTACHMENTS_KEPT = 3


class _Group(NamedTuple):
    """The files that share a `source_key`, and what was read from them."""

    files: list[DumpFile]
    logs: dict[str, LogFile]  # by name; an older checkpoint's state is not among them
    sources: list[LogSource]


class _LogContents(NamedTuple):
    version: int = 0
    sources: tuple[LogSource, ...] = ()
    faults: tuple[str, ...] = ()


class LogLibrary:
    def __init__(self, roots: Sequence[Root] = (), *, follow_symlinks: bool = False) -> None:
        """`roots` hold logs that lie outside the opened folders."""
        self._roots = tuple(roots)
        self._follow_symlinks = follow_symlinks
        self._groups: dict[tuple[object, ...], _Group] = {}
        self._contents = _LogContents()
        self._attached: list[tuple[int, Sequence[PlacedDump], TrainerCurves]] = []
        self._refreshing = threading.Lock()
        self._attaching = threading.Lock()

    @property
    def version(self) -> int:
        """Rises whenever a trainer's log changes, but not when other output does."""
        return self._contents.version

    def refresh(self, files: Iterable[DumpFile]) -> None:
        """Read what is new in `files`, which the opened folders hold, and beneath the roots."""
        with self._refreshing:
            listing = scan(self._roots, follow_symlinks=self._follow_symlinks)
            every = {file.stored.address: file for file in [*listing.files, *listing.logs, *files]}
            grouped: dict[tuple[LogKind, tuple[object, ...]], list[DumpFile]] = defaultdict(list)
            for file in sorted(every.values(), key=lambda file: file.name):
                if not file.members and (kind := kind_of(file)):
                    grouped[kind, source_key(file, kind)].append(file)
            self._groups = {
                key: _read_group(members, kind, self._groups.get(key))
                for (kind, key), members in grouped.items()
            }
            sources = tuple(source for group in self._groups.values() for source in group.sources)
            faults = (*self._faults(), *self._roots_without_logs(sources))
            if (sources, faults) != self._contents[1:]:
                self._contents = _LogContents(self.version + 1, sources, faults)

    def curves(self, dumps: Sequence[PlacedDump]) -> TrainerCurves:
        """The same object for as long as the logs stay as they are and `dumps` is the same list."""
        with self._attaching:
            version, sources, faults = self._contents
            self._attached = [item for item in self._attached if item[0] == version][-_ATTACHMENTS_KEPT:]
            for _, known, curves in self._attached:
                if known is dumps:
                    return curves
            curves = TrainerCurves(attach(sources, dumps), faults)
            self._attached.append((version, dumps, curves))
            return curves

    def _faults(self) -> list[str]:
        """Nothing is said of a .log or .jsonl, unless it is known to be a trainer's."""
        return [
            f"{log.file.name}: {log.fault}"
            for group in self._groups.values()
            for log in group.logs.values()
            if log.fault
            and (log.kind in (TENSORBOARD, TRAINER_STATE) or has_values(log) or is_named_by_user(log.file))
        ]

    def _roots_without_logs(self, sources: Sequence[LogSource]) -> list[str]:
        files = [file for source in sources for file in source.files]
        return [
            f"{root.store.address(root.path)}: no metrics of a trainer were found there"
            for root in self._roots
            if not any(file.root == root or file.path.is_relative_to(root.path) for file in files)
        ]


def possible_logs(contents: LibraryContents) -> list[DumpFile]:
    """The files that are named like logs, and those that turned out to hold no episodes."""
    others = [entry.file for entry in contents.entries if entry.info.failure]
    return [*contents.log_files, *others]


def log_roots(paths: Iterable[str | os.PathLike[str]]) -> tuple[Root, ...]:
    """Raises `UsageError` for a path that does not exist."""
    return tuple(root._replace(prefix=root.prefix or _folder_name(root)) for root in roots_of(paths))


def read_logs(
    contents: LibraryContents,
    dumps: Sequence[PlacedDump],
    paths: Iterable[str | os.PathLike[str]] = (),
    *,
    follow_symlinks: bool = False,
) -> TrainerCurves:
    """The curves among `contents` and beneath `paths`, for a caller who looks once."""
    library = LogLibrary(log_roots(paths), follow_symlinks=follow_symlinks)
    library.refresh(possible_logs(contents))
    return library.curves(dumps)


def _folder_name(root: Root) -> str:
    return root.path.parent.name if StoredPath(root.store, root.path).is_file() else root.path.name


def _read_group(files: list[DumpFile], kind: LogKind, earlier: _Group | None) -> _Group:
    if earlier and earlier.files == files:
        return earlier
    known = earlier.logs if earlier else {}
    logs: dict[str, LogFile] = {}
    has_newest_state = False
    for file in sorted(files, key=lambda file: -(checkpoint_of(file) or 0)):
        # A checkpoint's state holds the whole history, so the newest that can be read is enough.
        is_state = kind is TRAINER_STATE and checkpoint_of(file) is not None
        if not (is_state and has_newest_state):
            old = known.get(file.name)
            logs[file.name] = old if old and old.file == file else read_log(file, kind, old)
            has_newest_state |= is_state and has_values(logs[file.name])
    if earlier and _same_values(known, logs):
        return _Group(files, logs, earlier.sources)
    return _Group(files, logs, sources_of(list(logs.values())))


def _same_values(before: dict[str, LogFile], after: dict[str, LogFile]) -> bool:
    """True where a console log has grown only by other output, which it does all the time."""

    def identities(logs: dict[str, LogFile]) -> list[tuple[str, object, int]]:
        return [
            (name, passage.settings, id(passage.points))
            for name, log in logs.items()
            for passage in log.passages
        ]

    return identities(before) == identities(after)
