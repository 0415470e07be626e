"""The entries of the opened folders, kept up to date by polling. Many threads may share one library."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.errors import ReadError
from rollout_core.index import cache
from rollout_core.index.discovery import DumpFile, Root, Skipped, scan
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.entry import KIND, Entry, index_file
from rollout_core.index.workers import Progress, map_files


class LibraryContents(NamedTuple):
    """A library at one moment."""

    version: int  # rises with every change
    entries: tuple[Entry, ...]
    skipped: tuple[Skipped, ...]


class Library:
    def __init__(self, roots: Sequence[Root], *, follow_symlinks: bool = False) -> None:
        self.roots = tuple(roots)
        self._follow_symlinks = follow_symlinks
        self._entries: dict[str, Entry] = {}
        self._skipped: tuple[Skipped, ...] = ()
        self._version = 0
        self._changing = threading.Lock()
        self._refreshing = threading.Lock()

    @property
    def version(self) -> int:
        return self._version

    def contents(self) -> LibraryContents:
        with self._changing:
            entries = tuple(self._entries[name] for name in sorted(self._entries))
            return LibraryContents(self._version, entries, self._skipped)

    def refresh(self, progress: Progress = lambda done, total: None) -> None:
        """Read whatever is new or has changed. `contents` fills in meanwhile."""
        with self._refreshing:
            found, skipped = scan(self.roots, follow_symlinks=self._follow_symlinks)
            self._keep_only({file.name for file in found}, tuple(skipped))
            changed = [
                file for file in found if (old := self._entries.get(file.name)) is None or old.file != file
            ]
            unread: list[DumpFile] = []
            for position, file in enumerate(changed):
                if (data := cache.load(file, KIND)) is None:
                    unread.append(file)
                else:
                    self._put(Entry.from_bytes(file, data))
                progress(position + 1 - len(unread), len(changed))
            for done, (file, result) in enumerate(
                map_files(index_file, unread), len(changed) - len(unread) + 1
            ):
                if isinstance(result, ReadError):
                    self._put(Entry(file, DumpInfo.of_failure(result)))
                else:
                    self._put(Entry.from_bytes(file, result))
                progress(done, len(changed))
            if unread:
                cache.trim()

    def _keep_only(self, names: set[str], skipped: tuple[Skipped, ...]) -> None:
        with self._changing:
            if skipped != self._skipped or not names.issuperset(self._entries):
                self._entries = {name: entry for name, entry in self._entries.items() if name in names}
                self._skipped = skipped
                self._version += 1

    def _put(self, entry: Entry) -> None:
        with self._changing:
            self._entries[entry.file.name] = entry
            self._version += 1
