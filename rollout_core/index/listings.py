"""The folders that one walk has listed, so that no file is asked for its status again."""

import os
import posixpath
from pathlib import Path

from rollout_core.containers.compression import unpacked_name
from rollout_core.containers.packed_twins import plain_or_packed
from rollout_core.storage import FileStatus, Store, StoredPath

Entries = dict[str, FileStatus | OSError]


class Listings:
    """Of one store. Paths are text here, since making and hashing a `Path` costs more than all the rest."""

    def __init__(self, store: Store) -> None:
        self.store = store  # as `for_scan` gave it
        self._entries: dict[str, Entries] = {}
        self._packed: dict[str, set[str]] = {}  # the names that a folder's packed files would have unpacked

    def entries(self, folder: str) -> Entries:
        if folder not in self._entries:
            self._entries[folder] = self.store.entries(Path(folder))
        return self._entries[folder]

    def entries_if_any(self, folder: str) -> Entries:
        try:
            return self.entries(folder)
        except (OSError, ValueError):
            return self._entries.setdefault(folder, {})

    def stamp(self, folder: str, relative: str) -> str:
        """Of a path given from a folder, or of its packed twin. It is empty if neither is there."""
        if "/" in relative:
            folder, relative = posixpath.split(posixpath.normpath(posixpath.join(folder, relative)))
        status = self.entries_if_any(folder).get(relative)
        if status is None and relative in self._packed_names(folder):
            return stamp_now(self.store, folder, relative)
        return status.stamp if isinstance(status, FileStatus) else ""

    def _packed_names(self, folder: str) -> set[str]:
        if folder not in self._packed:
            names = self.entries_if_any(folder)
            self._packed[folder] = set(map(unpacked_name, names)).difference(names)
        return self._packed[folder]


def stamp_now(store: Store, *parts: str | Path) -> str:
    """Like `Listings.stamp`, asking the store."""
    file = StoredPath(store, Path(os.path.normpath(Path(*parts))))
    try:
        try:
            return file.status().stamp
        except FileNotFoundError:
            return twin.status().stamp if (twin := plain_or_packed(file)) else ""
    except (OSError, ValueError):
        return ""
