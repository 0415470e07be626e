"""The files of this machine.

A file is opened for each read and never mapped: a mapping holds a descriptor, and kills the process with
SIGBUS when the file shrinks under it.
"""

import errno
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from rollout_core.storage.store import ChangedError, FileKind, FileStatus, Store

_KINDS: dict[int, FileKind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


@dataclass(frozen=True)
class LocalStore(Store):
    def address(self, path: Path) -> str:
        return str(path)

    def entries(self, folder: Path) -> dict[str, FileStatus | OSError]:
        found: dict[str, FileStatus | OSError] = {}
        with os.scandir(folder) as listing:
            for entry in listing:
                try:
                    found[entry.name] = _status(entry.stat(follow_symlinks=False))
                except FileNotFoundError:
                    continue
                except OSError as error:
                    found[entry.name] = error
        return found

    def status(self, path: Path) -> FileStatus:
        return _status(path.lstat())

    def open(self, path: Path) -> BinaryIO:
        return open(path, "rb", opener=_open_without_waiting)

    def read(self, path: Path, start: int, size: int, stamp: str) -> bytes:
        with self.open(path) as file:
            file.seek(start)
            data = file.read(size)
            if _status(os.fstat(file.fileno())).stamp != stamp or len(data) != size:
                raise ChangedError("the file has changed since it was opened")
        return data

    def resolve(self, path: Path) -> Path:
        try:
            return path.resolve(strict=True)
        except RuntimeError:  # as Python before 3.13 reports a loop
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP)) from None


LOCAL = LocalStore()


def _status(status: os.stat_result) -> FileStatus:
    # The change time tells a file that was replaced by one of the same size and modification time.
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return FileStatus(
        _KINDS.get(stat.S_IFMT(status.st_mode), "other"), status.st_size, status.st_mtime, stamp
    )


def _open_without_waiting(path: str, flags: int) -> int:
    # Opening a named pipe, put in the file's place, would wait for a writer for ever.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
