"""Object stores, and whatever else fsspec reaches. `s3://bucket/key` has the path `/bucket/key`."""

import errno
import functools
import io
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

from rollout_core.errors import UsageError
from rollout_core.storage.listed import FOLDER, ListedStore, is_plain_name
from rollout_core.storage.pages import PageCache
from rollout_core.storage.remote_faults import RangeError, own_errors
from rollout_core.storage.store import ChangedError, FileStatus, Store, StoreError, cause_of

_EXTRAS = {"s3": "s3", "gs": "gcs"}
# Each backend has its own words for these.
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "Last-Modified")
_TIME_KEYS = ("LastModified", "mtime", "last_modified", "created")

_READ_THROUGH = re.compile(r"\.(jsonl?|ndjson|csv|tsv|gz|xz|bz2|zst)$", re.IGNORECASE)
_WHOLE_IF_READ_THROUGH = 2**22  # bytes, up to which a file is downloaded by one request
_WHOLE = 2**18
_STREAM_EAGERNESS = 4
_RANGE_EAGERNESS = 0.25  # what follows a pickle's text may be a tensor
_S3FS_TRIES = 3
_BOTOCORE_TRIES = 2

# These belong to the process, since a store is copied for each task of a worker.
_pages = PageCache()
_last_seen: dict[str, tuple[float, FileStatus]] = {}  # by address, with the time of asking


@dataclass(frozen=True)
class RemoteStore(Store):
    """It holds no credentials: each process finds its own."""

    protocol: str

    def address(self, path: Path) -> str:
        return f"{self.protocol}:/{path.as_posix()}"

    def entries(self, folder: Path) -> dict[str, FileStatus | OSError]:
        listed = self._listed(folder, lambda system, path: system.ls(path, detail=True))
        return {name: status for name, status in listed.items() if is_plain_name(name)}

    def for_scan(self, top: Path) -> Store:
        try:
            if self._known_status(top).kind == "file":
                return self
            files = self._listed(top, lambda system, path: system.find(path, detail=True).values())
        except PermissionError as error:
            raise StoreError(f"{self.address(top)}: it cannot be listed: {cause_of(error)}") from None
        return ListedStore(self, top, files)

    def status(self, path: Path) -> FileStatus:
        system, inner = self._reach(path)
        asked = time.monotonic()
        try:
            with own_errors(self.address(path)):
                details = system.info(inner)
        except PermissionError:
            # A bucket may refuse to describe a missing object too. Only a listing tells the two apart.
            is_object = self.protocol in _EXTRAS and len(path.parts) > 2
            if is_object and isinstance(listed := self.entries(path.parent).get(path.name), FileStatus):
                return listed
            raise
        return self._noted(self.address(path), details, asked)

    def open(self, path: Path) -> BinaryIO:
        """The file as it was last listed. If it has been replaced since, reading raises `OSError`."""
        status = self._known_status(path)
        if status.kind != "file":
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        read = functools.partial(self._read, path, status, eagerness=_STREAM_EAGERNESS)
        return cast(BinaryIO, io.BufferedReader(_Stream(read, status.size)))

    def read(self, path: Path, start: int, size: int, stamp: str) -> bytes:
        status = self._known_status(path)
        if status.stamp != stamp:
            status = self.status(path)
        if status.stamp != stamp or start + size > status.size:
            raise ChangedError("the file has changed since it was opened")
        return self._read(path, status, range(start, start + size), eagerness=_RANGE_EAGERNESS)

    def _read(self, path: Path, status: FileStatus, span: range, *, eagerness: float) -> bytes:
        if not span:
            return b""
        if _READ_THROUGH.search(path.name):
            opening = status.size if status.size <= _WHOLE_IF_READ_THROUGH else _WHOLE_IF_READ_THROUGH // 2
        else:
            opening = status.size if status.size <= _WHOLE else 0
        identity = self.address(path), status.stamp
        download = functools.partial(self._download, path, status)
        return _pages.read(identity, status.size, span, download, opening=opening, eagerness=eagerness)

    def _download(self, path: Path, status: FileStatus, start: int, stop: int) -> bytes:
        system, inner = self._reach(path)
        is_whole = stop - start == status.size
        try:
            with own_errors(self.address(path)):
                # One more byte than the whole would show that it has grown.
                data: bytes = system.cat_file(inner, start=start, end=stop + is_whole)
        except RangeError:
            data = b""
        # A whole file is of one version. A part might be joined to parts of another.
        if not (is_whole and len(data) == status.size) and self.status(path).stamp != status.stamp:
            raise ChangedError("the file has changed since it was opened")
        if len(data) > stop - start:
            raise StoreError(f"{self.address(path)}: the server does not send ranges; download the file")
        if len(data) < stop - start:
            raise StoreError(f"{self.address(path)}: the store sent {len(data):,} of {stop - start:,} bytes")
        return data

    def _listed(self, folder: Path, list_it: Callable[[Any, str], Any]) -> dict[str, FileStatus]:
        """By name from `folder`."""
        system, inner = self._reach(folder)
        address, prefix, asked = self.address(folder), inner.rstrip("/") + "/", time.monotonic()
        with own_errors(address):
            beneath = [details for details in list_it(system, inner) if details["name"].startswith(prefix)]
        listed = {}
        for details in beneath:
            name = details["name"].removeprefix(prefix)
            if details["type"] == "file" and details.get("size") is None:  # as a web server's index gives it
                listed[name] = self.status(folder / name)
            else:
                listed[name] = self._noted(f"{address}/{name}", details, asked)
        return listed

    def _known_status(self, path: Path) -> FileStatus:
        seen = _last_seen.get(self.address(path))
        return seen[1] if seen else self.status(path)

    def _noted(self, address: str, details: Mapping[str, Any], asked: float) -> FileStatus:
        status = _file_status(address, details) if details["type"] == "file" else FOLDER
        # A slow listing must not put an old version in place of one that was seen meanwhile.
        if address not in _last_seen or _last_seen[address][0] <= asked:
            _last_seen[address] = asked, status
        return status

    def _reach(self, path: Path) -> tuple[Any, str]:
        """fsspec's file system, which it keeps for the next call, and the path as that spells it."""
        import fsspec

        address = self.address(path)
        try:
            fsspec.get_filesystem_class(self.protocol)
        except ImportError as error:
            extra = _EXTRAS.get(self.protocol)
            remedy = f"this needs the extra {extra}: pip install 'rollout-lens[{extra}]'" if extra else error
            raise StoreError(f"{address}: {remedy}") from None
        except ValueError:
            raise UsageError(f"{address}: {self.protocol}:// is no kind of URL that fsspec knows") from None
        with own_errors(address):
            system, inner = fsspec.url_to_fs(address, use_listings_cache=False)
        if self.protocol == "s3":
            _limit_retries(system)
        return system, inner


class _Stream(io.RawIOBase):
    def __init__(self, read: Callable[[range], bytes], size: int) -> None:
        self._read, self._size, self._position = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._next(self._size)

    def _next(self, size: int) -> bytes:
        try:
            data = self._read(range(self._position, min(self._position + size, self._size)))
        except ChangedError:  # which a reader would take for damage, and keep the rows before it
            raise OSError(errno.ESTALE, "it was replaced while it was being read") from None
        self._position += len(data)
        return data


def _limit_retries(s3: Any) -> None:
    """s3fs repeats what botocore has repeated, and would try a dead connection 125 times, for minutes."""
    s3.retries = _S3FS_TRIES
    if "AWS_MAX_ATTEMPTS" not in os.environ:
        s3.config_kwargs = {"retries": {"total_max_attempts": _BOTOCORE_TRIES}} | s3.config_kwargs


def _file_status(address: str, details: Mapping[str, Any]) -> FileStatus:
    moment = next((details[key] for key in _TIME_KEYS if details.get(key)), None)
    seconds = moment.timestamp() if isinstance(moment, datetime) else moment
    modified = float(seconds) if isinstance(seconds, int | float) else 0.0
    version = next((str(details[key]).strip('"') for key in _VERSION_KEYS if details.get(key)), modified)
    if details.get("size") is None or not version:
        raise StoreError(f"{address}: the store gives no size, or neither an ETag nor a time of change")
    return FileStatus("file", details["size"], modified, f"{details['size']} {version}")
