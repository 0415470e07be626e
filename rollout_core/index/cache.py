"""Parquet entries in the user's cache folder. An entry that is missing, stale or damaged is simply absent.

Entries are renamed into place and carry a checksum, so processes share the folder without a lock.
"""

import contextlib
import io
import json
import os
import tempfile
import time
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from rollout_core.errors import UsageError
from rollout_core.index.discovery import DumpFile
from rollout_core.paths import cache_folder
from rollout_core.values import as_number, digest

DEFAULT_LIMIT_MB = 4000
_BATCH_BYTES = 2**24
_ABANDONED_AFTER = 3600  # seconds, for the temporary file of a process that was killed
_SEAL = b"rollout-lens-crc32:"
_BLANK = b"00000000"


class Usage(NamedTuple):
    folder: Path
    entries: int
    size: int
    limit: int


class EntryWriter:
    """Builds an entry in memory, where only the compressed rows are kept."""

    def __init__(self, schema: pa.Schema) -> None:
        self._schema = schema
        self._sink = io.BytesIO()
        self._writer = pq.ParquetWriter(
            self._sink, schema, compression="zstd", store_schema=False, write_statistics=False
        )
        self._lines = bytearray()

    def add(self, row: dict[str, Any]) -> None:
        self._lines += orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        if len(self._lines) > _BATCH_BYTES:
            self._flush()

    def finish(self, found: DumpFile, header: Any = None) -> bytes:
        self._flush()
        self._writer.add_key_value_metadata(
            {"header": json.dumps(header), "signature": _signature(found), "seal": _SEAL + _BLANK}
        )
        self._writer.close()
        data = self._sink.getbuffer()
        start = self._sink.getvalue().rindex(_SEAL) + len(_SEAL)
        data[start : start + len(_BLANK)] = b"%08x" % zlib.crc32(data)
        return bytes(data)

    def _flush(self) -> None:
        # Arrow's JSON reader is quicker than its conversion of Python objects, which also imports pandas.
        if self._lines:
            table = pyarrow.json.read_json(
                pa.BufferReader(self._lines),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(self._lines) + 1),
                pyarrow.json.ParseOptions(explicit_schema=self._schema),
            )
            self._writer.write_table(table)
            self._lines = bytearray()


def open_entry(data: bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(data))


def header_of(entry: pq.ParquetFile) -> Any:
    return json.loads(entry.metadata.metadata[b"header"])


def load(found: DumpFile, kind: str) -> bytes | None:
    path = _path(found, kind)
    try:
        data = path.read_bytes()
    except OSError:
        return None
    start = data.rfind(_SEAL) + len(_SEAL)
    stop, view = start + len(_BLANK), memoryview(data)
    checksum = zlib.crc32(view[stop:], zlib.crc32(_BLANK, zlib.crc32(view[:start])))
    if data[start:stop] != b"%08x" % checksum or data.rfind(_signature(found)) < 0:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # `trim` removes the entries that were used longest ago
    return data


def stored_size(found: DumpFile, kind: str) -> int | None:
    """Of the entry that is there, which may be stale."""
    try:
        return _path(found, kind).stat().st_size
    except OSError:
        return None


def save(found: DumpFile, kind: str, data: bytes) -> None:
    """A full or read-only cache costs time on the next run and nothing else, so failing is silent."""
    path = _path(found, kind)
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)


def usage() -> Usage:
    entries = _files("*.parquet")
    return Usage(cache_folder(), len(entries), sum(status.st_size for _, status in entries), _limit())


def clear() -> None:
    _remove(path for path, _ in _files("*.parquet") + _files("*.tmp"))


def trim() -> None:
    _remove(path for path, status in _files("*.tmp") if status.st_mtime < time.time() - _ABANDONED_AFTER)
    room = _limit()
    for path, status in sorted(_files("*.parquet"), key=lambda entry: -entry[1].st_mtime):
        room -= status.st_size
        if room < 0:
            _remove([path])


def _folder() -> Path:
    return cache_folder() / "index"


def _path(found: DumpFile, kind: str) -> Path:
    return _folder() / f"{digest(os.fsencode(found.path))}.{kind}.parquet"


def _signature(found: DumpFile) -> bytes:
    return b"rollout-lens-source:" + digest(os.fsencode(found.path), found.signature).encode()


def _limit() -> int:
    setting = os.environ.get("ROLLOUT_LENS_CACHE_MB") or DEFAULT_LIMIT_MB
    megabytes = as_number(setting)
    if megabytes is None or megabytes < 0:
        raise UsageError(f"ROLLOUT_LENS_CACHE_MB must be a number of megabytes, not {setting!r}")
    return int(megabytes * 1e6)


def _files(pattern: str) -> list[tuple[Path, os.stat_result]]:
    files = []
    paths: Sequence[Path] = ()
    with contextlib.suppress(OSError):
        paths = list(_folder().glob(pattern))
    for path in paths:
        with contextlib.suppress(OSError):
            files.append((path, path.stat()))
    return files


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()
