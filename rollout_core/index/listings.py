"""The folders that one walk has listed, so that no file is asked for its status again."""

import posixpath
from pathlib import Path

from rollout_core.storage import FileStatus, Store

Entries = dict[str, FileStatus | OSError]


class Listings:
    """Of one store. Paths are text here, since making and hashing a `Path` costs more than all the rest."""

    def __init__(self, store: Store) -> None:
        self.store = store  # as `for_scan` gave it
        self._entries: dict[str, Entries] = {}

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
        """Of a path given from a folder, or empty if nothing is there."""
        if "/" in relative:
            folder, relative = posixpath.split(posixpath.normpath(posixpath.join(folder, relative)))
        status = self.entries_if_any(folder).get(relative)
        return status.stamp if isinstance(status, FileStatus) else ""
