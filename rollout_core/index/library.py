"""The entries of the opened folders, kept up to date by polling. Many threads may share one library."""

import threading
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rollout_core.errors import ReadError
from rollout_core.index import cache
from rollout_core.index.discovery import DumpFile, Listing, Root, Skipped, scan
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.entry import Entry
from rollout_core.index.indexing import index_file, parts_by_run
from rollout_core.index.workers import Progress, map_files

RECENTLY = 120  # seconds within which a file that is cut short is taken to be still being written
_AT_REST_AFTER = 4  # seconds without a change, after which a followed file is taken to be whole


class LibraryContents(NamedTuple):
    """A library at one moment."""

    version: int  # rises with every change
    entries: tuple[Entry, ...]
    skipped: tuple[Skipped, ...]
    unfinished: frozenset[str] = frozenset()  # the files that are growing, or were just cut short
    following: bool = False  # another look comes soon, so those files can be waited for
    log_files: tuple[DumpFile, ...] = ()


class Library:
    def __init__(self, roots: Sequence[Root], *, follow_symlinks: bool = False) -> None:
        self.roots = tuple(roots)
        self.log_files: tuple[DumpFile, ...] = ()  # trainers' own logs
        self._follow_symlinks = follow_symlinks
        self._entries: dict[str, Entry] = {}
        self._skipped: tuple[Skipped, ...] = ()
        self._unfinished: frozenset[str] = frozenset()
        self._following = False
        self._changed_at: dict[str, float] = {}  # when following last saw each file change
        self._version = 0
        self._changing = threading.Lock()
        self._refreshing = threading.Lock()

    @property
    def version(self) -> int:
        return self._version

    def contents(self) -> LibraryContents:
        with self._changing:
            entries = tuple(e for _, e in sorted(self._entries.items()) if len(e.info.runs) <= 1)
            return LibraryContents(
                self._version, entries, self._skipped, self._unfinished, self._following, self.log_files
            )

    def refresh(self, progress: Progress = lambda done, total: None, *, following: bool = False) -> None:
        """Read whatever is new or has changed. `contents` fills in meanwhile.

        `following` promises another look soon, so a file that has just changed can wait for that.
        """
        with self._refreshing:
            listing = scan(self.roots, follow_symlinks=self._follow_symlinks)
            self._keep_only(listing)
            changed = [
                file
                for file in listing.files
                if file.name not in self._entries or self._entries[file.name].file != file
            ]
            self._note_growth(changed, following)
            self._read(changed, progress)
            parts = [part for file in changed for part in parts_by_run(self._entries[file.name])]
            self._read(parts, progress)
            self._mark_unfinished()

    def _read(self, files: Sequence[DumpFile], progress: Progress) -> None:
        unread: list[DumpFile] = []
        for position, file in enumerate(files):
            if (data := cache.load(file, cache.SCALARS)) is None:
                unread.append(file)
            else:
                self._put(Entry.from_bytes(file, data))
            progress(position + 1 - len(unread), len(files))
        for done, (file, result) in enumerate(map_files(index_file, unread), len(files) - len(unread) + 1):
            if isinstance(result, ReadError):
                self._put(Entry(file, DumpInfo.of_failure(result)))
            else:
                self._put(Entry.from_bytes(file, result))
            progress(done, len(files))
        if unread:
            cache.trim()

    def _note_growth(self, changed: Sequence[DumpFile], following: bool) -> None:
        now = time.monotonic()
        recent = {name: then for name, then in self._changed_at.items() if now - then < _AT_REST_AFTER}
        with self._changing:
            self._changed_at = recent | {file.name: now for file in changed} if following else {}
            self._version += following != self._following and bool(self._unfinished)
            self._following = following

    def _mark_unfinished(self) -> None:
        with self._changing:
            unfinished = just_cut_short(self._entries.values()).union(self._changed_at)
            self._version += unfinished != self._unfinished
            self._unfinished = unfinished

    def _keep_only(self, listing: Listing) -> None:
        names = {file.name for file in listing.files}
        skipped = tuple(listing.skipped)
        with self._changing:
            self.log_files = tuple(listing.logs)
            wholes = [entry for name, entry in self._entries.items() if name in names]
            names.update(part.name for entry in wholes for part in parts_by_run(entry))
            if skipped != self._skipped or not names.issuperset(self._entries):
                self._entries = {name: entry for name, entry in self._entries.items() if name in names}
                self._skipped = skipped
                self._version += 1

    def _put(self, entry: Entry) -> None:
        with self._changing:
            self._entries[entry.file.name] = entry
            if entry.file.name in self._changed_at or just_cut_short([entry]):
                self._unfinished |= {entry.file.name}
            self._version += 1


def just_cut_short(entries: Iterable[Entry]) -> frozenset[str]:
    since = time.time() - RECENTLY
    return frozenset(e.file.name for e in entries if e.info.is_cut_short and e.file.modified > since)
