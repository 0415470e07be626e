"""A file that may be a dump, and the signature by which a change to it is noticed."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rollout_core.formats.file_rules import file_rules
from rollout_core.formats.reading import DumpReader
from rollout_core.storage import LOCAL, FileStatus, Store, StoredPath
from rollout_core.values import digest


class Root(NamedTuple):
    """A file or folder that was opened. The names of its dumps begin with `prefix`."""

    path: Path
    prefix: str = ""
    store: Store = LOCAL
    finished: bool = False  # its files arrive whole, as uploads do, so none is still being written


class DumpFile(NamedTuple):
    """A file that may be a dump, or a folder of one-episode files."""

    name: str  # the stable identity: the root's prefix, then `relative`
    root: Root
    relative: str
    path: Path  # within the root's store
    size: int
    modified: float
    signature: str  # changes whenever what would be read from it may have changed
    members: tuple[Path, ...] = ()
    only_run: str | None = None

    @property
    def stored(self) -> StoredPath:
        return StoredPath(self.root.store, self.path)

    def read(
        self, only: Sequence[int] | None = None, span: tuple[int, int | None] | None = None
    ) -> DumpReader:
        members = [StoredPath(self.root.store, member) for member in self.members]
        return DumpReader(self.stored, members, only, self.only_run, span)

    def for_run(self, run: str) -> "DumpFile":
        """The part of a file with several runs, such as an export, that belongs to one."""
        return self._replace(name=f"{self.name}#{run}", signature=digest(self.signature, run), only_run=run)

    def is_unchanged(self) -> bool:
        signature = signature_of(self.stored, self.members, _status_now)
        return self.signature == (signature if self.only_run is None else digest(signature, self.only_run))


class Skipped(NamedTuple):
    name: str
    cause: str
    harmless: bool = False  # nothing is missing because of it


def signature_of(
    dump: StoredPath, members: Sequence[Path], status_of: Callable[[StoredPath], FileStatus | None]
) -> str:
    """Of the installed formats, the dump's files, and those that a reader may consult beside them."""
    rules = file_rules()
    own = [StoredPath(dump.store, member) for member in members] or [dump]
    files = dict.fromkeys([*own, *(side for file in own for side in rules.consulted(file))])
    stamps = [status.stamp if (status := status_of(file)) else "" for file in files]
    return digest(rules.signature, *stamps, *map(os.fsencode, members))


def spelled(path: str) -> str:
    """A path as text, with the bytes that are not UTF-8 spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _status_now(file: StoredPath) -> FileStatus | None:
    try:
        return file.status()
    except (OSError, ValueError):
        return None
