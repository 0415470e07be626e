"""Entries in the user's cache folder. One that is missing, stale or damaged is simply absent.

Entries are renamed into place and end with a checksum, so processes share the folder without a lock.
"""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from rollout_core.errors import UsageError
from rollout_core.index.discovery import DumpFile
from rollout_core.paths import cache_folder
from rollout_core.values import as_number

DEFAULT_LIMIT_MB = 4000
SCALARS = "scalars7"  # the kind of a file's main entry; a change to what that holds needs a new number
_ABANDONED_AFTER = 3600  # seconds, for the temporary file of a process that was killed
_TEMPORARY = ".tmp"
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_MARK_BYTES = 8
_USE_NOTED_AFTER = 3600  # seconds; noting a use costs more than reading a small entry


class Usage(NamedTuple):
    folder: Path
    entries: int
    size: int
    limit: int


def load(file: DumpFile, kind: str) -> bytes | None:
    data, is_current = load_even_if_stale(file, kind)
    return data if is_current else None


def load_even_if_stale(file: DumpFile, kind: str) -> tuple[bytes | None, bool]:
    """The entry of this file as it is or as it once was, and whether it is the former."""
    path, current = _path_and_mark(file, kind)
    data, mark = _read(path)
    return data, mark == current


def save(file: DumpFile, kind: str, data: bytes) -> OSError | None:
    """A full or read-only cache costs time on the next run and nothing else, so the fault is returned."""
    name, mark = _path_and_mark(file, kind)
    path = Path(name)
    temporary = path.with_name(f"{os.getpid()}-{threading.get_ident()}-{path.stem}{_TEMPORARY}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with open(temporary, "wb", opener=functools.partial(os.open, mode=0o600)) as stream:
                stream.writelines([data, mark, _checksum(data, mark)])
            temporary.replace(path)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
    except OSError as error:
        return error
    return None


def usage() -> Usage:
    entries = [status for name, status in _listing().items() if not name.endswith(_TEMPORARY)]
    return Usage(cache_folder(), len(entries), sum(status.st_size for status in entries), _limit())


def clear() -> None:
    _remove(_listing())


def trim() -> None:
    """Keep within the limit. Scalars go last, since every command needs them and text is far larger."""
    listing, room, since = _listing(), _limit(), time.time() - _ABANDONED_AFTER
    _remove(name for name, status in listing.items() if name.endswith(_TEMPORARY) and status.st_mtime < since)
    entries = [name for name in listing if not name.endswith(_TEMPORARY)]
    for name in sorted(entries, key=lambda name: (not name.endswith(SCALARS), -listing[name].st_mtime)):
        room -= listing[name].st_size
        if room < 0:
            _remove([name])


def _folder() -> Path:
    return cache_folder() / "index"


def _path_and_mark(file: DumpFile, kind: str) -> tuple[str, bytes]:
    """The mark tells the entry of this very file, as it is now, from any other.

    The path is text, since making a `Path` takes longer than reading a small entry.
    """
    identity = os.fsencode(f"{file.root.store.address(file.path)}\0{file.only_run or ''}")
    path = f"{cache_folder()}/index/{xxh3_128_hexdigest(identity)}.{kind}"
    return path, xxh3_64_digest(identity + file.signature.encode())


def _read(path: str) -> tuple[bytes | None, bytes]:
    """A sound entry and its mark. A file object would take as long to make as a small entry to read."""
    try:
        descriptor = os.open(path, _READING)
        try:
            status = os.fstat(descriptor)
            data = os.read(descriptor, max(status.st_size - 2 * _MARK_BYTES, 0))
            ending = os.read(descriptor, 2 * _MARK_BYTES)
        finally:
            os.close(descriptor)
    except OSError:
        return None, b""
    mark, checksum = ending[:_MARK_BYTES], ending[_MARK_BYTES:]
    if _checksum(data, mark) != checksum:
        return None, b""
    if time.time() - status.st_mtime > _USE_NOTED_AFTER:
        with contextlib.suppress(OSError):
            os.utime(path)  # `trim` removes the entries that were used longest ago
    return data, mark


def _checksum(data: bytes, mark: bytes) -> bytes:
    return xxh3_64_digest(data, seed=int.from_bytes(mark))


def _limit() -> int:
    setting = os.environ.get("ROLLOUT_LENS_CACHE_MB") or DEFAULT_LIMIT_MB
    megabytes = as_number(setting)
    if megabytes is None or megabytes < 0:
        raise UsageError(f"ROLLOUT_LENS_CACHE_MB must be a number of megabytes, not {setting!r}")
    return int(megabytes * 1e6)


def _listing() -> dict[str, os.stat_result]:
    listing = {}
    with contextlib.suppress(OSError), os.scandir(_folder()) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                listing[entry.name] = entry.stat()
    return listing


def _remove(names: Iterable[str]) -> None:
    for name in names:
        with contextlib.suppress(OSError):
            (_folder() / name).unlink()
