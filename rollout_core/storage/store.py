"""What a place that holds files must offer. A fault of one file is an `OSError`."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from rollout_core.errors import LensError, ReadError

FileKind = Literal["file", "folder", "link", "other"]


class ChangedError(ReadError):
    """The file is no longer the one that was opened."""


class StoreError(LensError):
    """The store itself has failed, as when a connection is lost. Its message names the file.

    It is no `ReadError`, so that no reader takes it for damage and goes on with the rows that it has.
    """


class FileStatus(NamedTuple):
    kind: FileKind
    size: int
    modified: float  # seconds since 1970
    stamp: str  # differs whenever the content may


class Store(ABC):
    """A file system or a bucket. Paths are absolute within it, and are never opened except through it.

    A store is pickled for worker processes, and equals any other that reaches the same files.
    """

    @abstractmethod
    def address(self, path: Path) -> str:
        """The path or URL by which the user knows it. It holds no credentials."""

    @abstractmethod
    def entries(self, folder: Path) -> dict[str, FileStatus | OSError]:
        """What a folder holds, by name. Links are not followed."""

    @abstractmethod
    def status(self, path: Path) -> FileStatus:
        """Of a link, that of the link itself."""

    @abstractmethod
    def open(self, path: Path) -> BinaryIO:
        """A stream that can seek."""

    @abstractmethod
    def read(self, path: Path, start: int, size: int, stamp: str) -> bytes:
        """Exactly this range. Raises `ChangedError` if the file's stamp is no longer `stamp`."""

    def resolve(self, path: Path) -> Path:
        """The path of something that exists, with no links in it."""
        self.status(path)
        return path

    def for_scan(self, top: Path) -> "Store":
        """The store to ask during one walk beneath `top`. One whose listings are slow lists it all now."""
        return self


class StoredPath(NamedTuple):
    """A file or folder, with the store that holds it."""

    store: Store
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def address(self) -> str:
        return self.store.address(self.path)

    def beside(self, relative: str) -> "StoredPath":
        """A path given from this one's folder, such as "metadata.json" or "../meta.json"."""
        return StoredPath(self.store, Path(os.path.normpath(self.path.parent / relative)))

    def status(self) -> FileStatus:
        return self.store.status(self.path)

    def is_file(self) -> bool:
        """False for a link, which might lead out of the opened folders."""
        try:
            return self.status().kind == "file"
        except (OSError, ValueError):
            return False

    def open(self) -> BinaryIO:
        return self.store.open(self.path)

    def head(self, size: int) -> bytes:
        """The first `size` bytes, or all there are."""
        with self.open() as file:
            return file.read(size)


def cause_of(error: Exception) -> str:
    """Why a file could not be read, to follow its name."""
    if isinstance(error, FileNotFoundError):
        return "it no longer exists"
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)
