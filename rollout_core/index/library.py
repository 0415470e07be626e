"""The entries of the opened folders, kept up to date by polling. Many threads may share one library."""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rollout_core.index import workers
from rollout_core.index.discovery import DumpFile, Listing, Root, Skipped, scan
from rollout_core.index.entry import Entry
from rollout_core.index.indexing import parts_by_run
from rollout_core.index.updating import Updater
from rollout_core.index.workers import MapFiles, Progress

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
    def __init__(
        self, roots: Sequence[Root], *, follow_symlinks: bool = False, map_files: MapFiles = workers.map_files
    ) -> None:
        self.roots = tuple(roots)
        self.log_files: tuple[DumpFile, ...] = ()  # trainers' own logs
        self._follow_symlinks = follow_symlinks
        self._updater = Updater(map_files)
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

    @property
    def unstored(self) -> list[OSError]:
        """Why entries could not be saved to the cache."""
        return self._updater.unstored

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
            self._read(changed, progress, self._entries if following else {})
            at_rest = [self._entries.get(name) for name in self._updater.on_trust - self._changed_at.keys()]
            rewritten = [entry.file for entry in at_rest if entry and not self._updater.confirm(entry)]
            self._read(rewritten, progress, {})
            read = [self._entries[file.name] for file in (*changed, *rewritten)]
            self._read([part for entry in read for part in parts_by_run(entry)], progress, {})
            self._mark_unfinished()

    def _read(self, files: Sequence[DumpFile], progress: Progress, followed: Mapping[str, Entry]) -> None:
        if files:
            progress(0, len(files))
        for done, entry in enumerate(self._updater.entries(files, followed), 1):
            self._put(entry)
            progress(done, len(files))

    def _note_growth(self, changed: Sequence[DumpFile], following: bool) -> None:
        now = time.monotonic()
        recent = {name: then for name, then in self._changed_at.items() if now - then < _AT_REST_AFTER}
        growing = {file.name: now for file in changed if not file.root.finished}
        with self._changing:
            self._changed_at = recent | growing if following else {}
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
            if entry.file.name in self._changed_at or (entry.info.faults and just_cut_short([entry])):
                self._unfinished |= {entry.file.name}
            self._version += 1


def just_cut_short(entries: Iterable[Entry]) -> frozenset[str]:
    since = time.time() - RECENTLY
    cut = (entry.file for entry in entries if entry.info.faults and entry.info.is_cut_short)
    return frozenset(file.name for file in cut if file.modified > since and not file.root.finished)
