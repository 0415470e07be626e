"""A file that may be a dump, and the signature by which a change to it is noticed."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xxhash import xxh3_128_hexdigest

from rollout_core.formats.file_rules import FileRules, file_rules
from rollout_core.index.listings import stamp_now
from rollout_core.storage import LOCAL, Store, StoredPath
from rollout_core.values import digest

if TYPE_CHECKING:
    from rollout_core.formats.reading import DumpReader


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
    ) -> "DumpReader":
        from rollout_core.formats.reading import DumpReader  # which a warm run never needs

        members = [StoredPath(self.root.store, member) for member in self.members]
        return DumpReader(self.stored, members, only, self.only_run, span)

    def for_run(self, run: str) -> "DumpFile":
        """The part of a file with several runs, such as an export, that belongs to one."""
        return self._replace(name=f"{self.name}#{run}", signature=digest(self.signature, run), only_run=run)

    def is_unchanged(self) -> bool:
        store = self.root.store
        stamps = {path.as_posix(): stamp_now(store, path) for path in self.members or [self.path]}
        signature = signature_of(stamps, file_rules(), functools.partial(stamp_now, store))
        return self.signature == (signature if self.only_run is None else digest(signature, self.only_run))


class Skipped(NamedTuple):
    name: str
    cause: str
    harmless: bool = False  # nothing is missing because of it


def signature_of(stamps: Mapping[str, str], rules: FileRules, stamp_of: Callable[[str, str], str]) -> str:
    """Of the installed formats, the dump's files, and those that a reader may consult beside them.

    `stamps` has the dump's files by path. `stamp_of` takes a folder, and a path from there.
    """
    parts = [rules.signature]
    for path, stamp in stamps.items():
        folder = path.rpartition("/")[0] or "/"
        parts += path, stamp
        parts += [stamp_of(folder, relative) for relative in rules.for_path(path).consulted(path)]
    return xxh3_128_hexdigest(os.fsencode("\0".join(parts)))


def spelled(path: str) -> str:
    """A path as text, with the bytes that are not UTF-8 spelled out."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
