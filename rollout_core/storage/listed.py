"""A folder tree made from one flat listing of a bucket, so that a walk needs no further request."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from rollout_core.storage.store import FileStatus, Store

FOLDER = FileStatus("folder", 0, 0.0, "")


class ListedStore(Store):
    def __init__(self, store: Store, top: Path, files: Mapping[str, FileStatus]) -> None:
        """`files` are named from `top`. What lies elsewhere is asked of `store`."""
        self._store, self._top = store, top
        self._folders: dict[Path, dict[str, FileStatus | OSError]] = {top: {}}
        plain = {name: status for name, status in files.items() if is_plain_name(name)}
        holders = {folder: self._made(folder) for folder in {name.rpartition("/")[0] for name in plain}}
        for name, status in plain.items():
            folder, _, last = name.rpartition("/")
            if last not in holders[folder]:
                holders[folder][last] = status
            elif status.size:  # an empty one only marks the folder
                self._refuse(name, "a folder has the same name; rename one of them")
        for name in files.keys() - plain.keys():
            if files[name].size:
                self._refuse(name, "its name has an empty part, or one that is only dots; rename it")

    def address(self, path: Path) -> str:
        return self._store.address(path)

    def entries(self, folder: Path) -> dict[str, FileStatus | OSError]:
        if not folder.is_relative_to(self._top):
            return self._store.entries(folder)
        if folder not in self._folders:
            raise FileNotFoundError(errno.ENOENT, "no such folder")
        return self._folders[folder]

    def status(self, path: Path) -> FileStatus:
        return FOLDER if path in self._folders else self._store.status(path)

    def open(self, path: Path) -> BinaryIO:
        return self._store.open(path)

    def read(self, path: Path, start: int, size: int, stamp: str) -> bytes:
        return self._store.read(path, start, size, stamp)

    def _made(self, relative: str) -> dict[str, FileStatus | OSError]:
        folder = self._top
        for part in filter(None, relative.split("/")):
            self._folders[folder][part] = FOLDER
            folder /= part
            self._folders.setdefault(folder, {})
        return self._folders[folder]

    def _refuse(self, name: str, cause: str) -> None:
        self._folders[self._top][f"“{name}”"] = OSError(errno.EINVAL, cause)


def is_plain_name(name: str) -> bool:
    """An object's name is any text, but a path would lose an empty part, and obey dots."""
    return {"", ".", ".."}.isdisjoint(name.split("/"))
