"""Ranges of bytes, read on demand."""

import zlib
from dataclasses import dataclass
from typing import Protocol

from rollout_core.errors import ReadError
from rollout_core.storage import StoredPath, cause_of

BLOCK_BYTES = 2 * 2**20


class Ranges(Protocol):
    def read(self, start: int, size: int) -> bytes: ...


class File:
    """A file as it was when it was opened. Reading it after a change raises `ChangedError`."""

    def __init__(self, file: StoredPath) -> None:
        self._file = file
        try:
            status = file.status()
        except OSError as error:
            raise _unreadable(error) from error
        if status.kind != "file":
            raise ReadError("not a regular file")
        self._stamp = status.stamp
        self.size = status.size

    def read(self, start: int, size: int) -> bytes:
        try:
            return self._file.store.read(self._file.path, start, size, self._stamp)
        except OSError as error:
            raise _unreadable(error) from error


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Span:
    source: Ranges | bytes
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


def _unreadable(error: OSError) -> ReadError:
    return ReadError(f"cannot be read: {cause_of(error)}")
