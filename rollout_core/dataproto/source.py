"""Ranges of bytes, read on demand.

The file is opened for each read and never mapped: a mapping holds a descriptor, and kills the process
with SIGBUS when the file shrinks under it.
"""

import os
import stat
import zlib
from dataclasses import dataclass
from pathlib import Path

from rollout_core.errors import ReadError

BLOCK_BYTES = 2 * 2**20


class ChangedError(ReadError):
    """The file is no longer the one that was opened."""


class File:
    def __init__(self, path: Path) -> None:
        try:
            self._path = path.absolute()
            status = self._path.stat()
        except OSError as error:
            raise _unreadable(error) from error
        if not stat.S_ISREG(status.st_mode):
            raise ReadError("not a regular file")
        self._stamp = _stamp(status)
        self.size = status.st_size

    def read(self, start: int, size: int) -> bytes:
        try:
            with open(self._path, "rb", opener=_open_without_waiting) as stream:
                self._check(stream.fileno())
                stream.seek(start)
                data = stream.read(size)
                self._check(stream.fileno())
        except OSError as error:
            raise _unreadable(error) from error
        if len(data) != size:
            raise ChangedError("the file is shorter than when it was opened")
        return data

    def _check(self, descriptor: int) -> None:
        if _stamp(os.fstat(descriptor)) != self._stamp:
            raise ChangedError("the file has changed since it was opened")


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Span:
    source: File | bytes
    start: int
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Span":
        return cls(data, 0, len(data))

    def part(self, start: int, size: int) -> "Span":
        if start < 0 or size < 0 or start + size > self.size:
            raise ReadError("damaged: it points to data outside the part that should hold it")
        return Span(self.source, self.start + start, size)

    def after(self, start: int) -> "Span":
        return self.part(start, self.size - start)

    def head(self, size: int) -> bytes:
        """The first `size` bytes, or all there are."""
        return self.part(0, min(size, self.size)).read()

    def read(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source[self.start : self.start + self.size]
        return self.source.read(self.start, self.size)

    def crc32(self) -> int:
        crc = 0
        for start in range(0, self.size, BLOCK_BYTES):
            crc = zlib.crc32(self.after(start).head(BLOCK_BYTES), crc)
        return crc


def _open_without_waiting(path: str, flags: int) -> int:
    # Opening a named pipe, put in the file's place, would wait for a writer for ever.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _unreadable(error: OSError) -> ReadError:
    return ReadError(f"cannot be read: {(error.strerror or type(error).__name__).lower()}")
