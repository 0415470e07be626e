"""One set of opened folders, shared by every browser: indexed once, in the background."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.index.discovery import Root
from rollout_core.index.library import Library
from rollout_core.runs.plan import Choices
from rollout_core.trainer_logs.library import LogLibrary, possible_logs
from rollout_core.ui.snapshot import Snapshot

_SNAPSHOTS_KEPT = 3


class Indexing(NamedTuple):
    done: int
    total: int  # 0 while the folders are still being listed


class Workspace:
    def __init__(self, roots: Sequence[Root], *, logs: Sequence[Root] = (), follow_symlinks: bool) -> None:
        self.library = Library(roots, follow_symlinks=follow_symlinks)
        self.logs = LogLibrary(logs, follow_symlinks=follow_symlinks)
        self.indexing: Indexing | None = Indexing(0, 0)  # None when nothing is known to be unread
        self.fault: str | None = None
        self._snapshots: dict[Choices, Snapshot] = {}
        self._building = threading.Lock()
        self._starting = threading.Lock()
        self._worker: threading.Thread | None = None
        self._rest_until = 0.0
        self._following = False

    @property
    def version(self) -> int:
        """Rises whenever a dump or a trainer's log changes."""
        return self.library.version + self.logs.version

    def refresh(self, wait: float = 0, *, following: bool = False) -> None:
        """Look for changes in the background, waiting up to `wait` seconds for the end."""
        with self._starting:
            if self._worker is None or not self._worker.is_alive():
                self._following = following
                self._worker = threading.Thread(target=self._refresh, daemon=True)
                self._worker.start()
            worker = self._worker
        worker.join(wait)

    def poll(self, wait: float = 0) -> None:
        """Refresh, but never spend more than a fifth of the time listing folders."""
        if time.monotonic() >= self._rest_until:
            self.refresh(wait, following=True)

    def snapshot(self, choices: Choices) -> Snapshot:
        """Raises `UsageError` for choices that do not fit the dumps."""
        with self._building:
            version, snapshot = self.library.version, self._snapshots.get(choices)
            if snapshot is None or snapshot.version != version:
                earlier = snapshot or next(reversed(self._snapshots.values()), None)
                contents = self.library.contents()
                snapshot = Snapshot(
                    contents.version, Catalog(contents, choices, earlier.catalog if earlier else None)
                )
            snapshot = snapshot.with_current_providers()
            others = [
                (key, old)
                for key, old in self._snapshots.items()
                if old.version == version and key != choices
            ]
            self._snapshots = dict([*others, (choices, snapshot)][-_SNAPSHOTS_KEPT:])
            return snapshot

    def _refresh(self) -> None:
        started, version = time.monotonic(), self.library.version
        try:
            self.library.refresh(self._note_progress, following=self._following)
            self.logs.refresh(possible_logs(self.library.contents()))
            self.fault = None
        except Exception as error:  # this thread has nobody to raise to, so the page shows it
            self.fault = f"Indexing stopped, so some dumps may be missing: {error}"
        finally:
            self.indexing = None
        if self.library.version == version:
            self._rest_until = time.monotonic() + 4 * (time.monotonic() - started)

    def _note_progress(self, done: int, total: int) -> None:
        self.indexing = Indexing(done, total)
