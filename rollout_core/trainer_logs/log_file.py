"""What a log held and how far it has been read, in memory and in the user's cache."""

import io
import json
import zlib
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from rollout_core.index import cache
from rollout_core.index.discovery import DumpFile
from rollout_core.storage import LOCAL
from rollout_core.trainer_logs.kinds import LogKind
from rollout_core.trainer_logs.points import LoggedPoints, Passage, compacted

_CACHE_KIND = "log1"  # a change to what any parser gives needs a new number
_WORTH_CACHING = 2**18  # bytes
_EDGE = 2**12


class LogProgress(NamedTuple):
    offset: int = 0  # after the last whole line or record
    edges: int = 0  # see `edges_before`
    damaged: int = 0
    passages: tuple[Passage, ...] = ()


class LogFile(NamedTuple):
    """What a file held when it was read. One that is no trainer's log holds no passages."""

    file: DumpFile
    kind: LogKind
    passages: tuple[Passage, ...] = ()
    fault: str | None = None  # what could not be read
    progress: LogProgress = LogProgress()
    ending: Sequence[Passage] = ()  # those of its passages that lie after the last whole line or record


def edges_before(stream: BinaryIO, offset: int) -> int:
    """A checksum of the first and last bytes before `offset`, which tells an overwritten file."""
    size, checksum = min(offset, _EDGE), 0
    for start in (0, offset - size):
        stream.seek(start)
        checksum = zlib.crc32(stream.read(size), checksum)
    return checksum


def log_at(
    file: DumpFile, kind: LogKind, progress: LogProgress, ending: Sequence[Passage], fault: str | None
) -> LogFile:
    return LogFile(file, kind, compacted([*progress.passages, *ending]), fault, progress, ending)


def save_log(log: LogFile) -> None:
    """Of local files, only a large log is worth it. Of remote ones, even that it is no log."""
    if log.file.root.store == LOCAL and not (log.passages and log.file.size >= _WORTH_CACHING):
        return
    *place, before = log.progress
    passages = [*before, *log.ending]
    described = [[dict(settings), points.keys] for settings, points in passages]
    data = io.BytesIO()
    data.write(json.dumps([place, len(before), log.fault, described]).encode() + b"\n")
    for _, points in passages:
        for column in (points.codes, points.steps, points.values):
            np.save(data, column)
    cache.save(log.file, _CACHE_KIND, data.getvalue())


def load_log(file: DumpFile, kind: LogKind) -> LogFile | None:
    if (stored := cache.load(file, _CACHE_KIND)) is None:
        return None
    data = io.BytesIO(stored)
    (offset, edges, damaged), before, fault, described = json.loads(data.readline())
    passages = tuple(
        Passage(settings, LoggedPoints(tuple(keys), np.load(data), np.load(data), np.load(data)))
        for settings, keys in described
    )
    return log_at(
        file, kind, LogProgress(offset, edges, damaged, passages[:before]), passages[before:], fault
    )
