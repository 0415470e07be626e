"""A small file is opened once and held, since telling its kind and reading it take several looks."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from rollout_core.storage import FileStatus, Store, StoredPath

_LARGEST_HELD = 2**16  # bytes


def held_if_small(file: StoredPath) -> StoredPath:
    content = file.head(_LARGEST_HELD + 1)
    return file if len(content) > _LARGEST_HELD else StoredPath(_HeldFile(file.store, content), file.path)


@dataclass(frozen=True, eq=False)
class _HeldFile(Store):
    """A store of one file."""

    origin: Store
    content: bytes

    def address(self, path: Path) -> str:
        return self.origin.address(path)

    def entries(self, folder: Path) -> dict[str, FileStatus | OSError]:
        return {}

    def status(self, path: Path) -> FileStatus:
        return FileStatus("file", len(self.content), 0, "")

    def open(self, path: Path) -> BinaryIO:
        return io.BytesIO(self.content)

    def read(self, path: Path, start: int, size: int, stamp: str) -> bytes:
        return self.content[start : start + size]
