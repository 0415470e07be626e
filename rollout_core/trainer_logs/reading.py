"""Reading one log file, and later only what has been added to it."""

from collections.abc import Iterator
from typing import BinaryIO

from rollout_core.containers.compression import open_unpacked, unpacked_name
from rollout_core.errors import ReadError
from rollout_core.index.discovery import DumpFile
from rollout_core.storage import cause_of
from rollout_core.text import count_of
from rollout_core.trainer_logs import console, json_logs
from rollout_core.trainer_logs.kinds import (
    CONSOLE,
    TENSORBOARD,
    TRAINER_STATE,
    VERL_FILE,
    LogKind,
    kind_by_name,
)
from rollout_core.trainer_logs.log_file import LogFile, LogProgress, edges_before, load_log, log_at, save_log
from rollout_core.trainer_logs.points import compacted

_BLOCK = 2**23  # bytes
_LONGEST_LINE = 2**23
_SAMPLE = 2**16
_SAMPLED_EVERY = 2**23


def kind_of(file: DumpFile) -> LogKind | None:
    """A file that the user named is taken for console output, unless its name says otherwise."""
    name = unpacked_name(file.relative.rpartition("/")[2])
    return kind_by_name(name) or (CONSOLE if is_named_by_user(file) else None)


def is_named_by_user(file: DumpFile) -> bool:
    return file.path == file.root.path


def read_log(file: DumpFile, kind: LogKind, earlier: LogFile | None = None) -> LogFile:
    """`earlier` is the same file as it was last read."""
    # Samples may have judged it no log, but naming a file asks for all of it to be searched.
    if earlier is None and (log := load_log(file, kind)) and (log.passages or not is_named_by_user(file)):
        return log
    is_packed = unpacked_name(file.relative) != file.relative
    try:
        log = _read_packed(file, kind) if is_packed else _read_plain(file, kind, earlier)
    except (OSError, ReadError) as error:
        passages = earlier.passages if earlier else ()
        return LogFile(file, kind, passages, f"it cannot be read: {cause_of(error)}")
    if earlier is None:
        save_log(log)
    return log


def _read_plain(file: DumpFile, kind: LogKind, earlier: LogFile | None) -> LogFile:
    start = earlier.progress if earlier and earlier.file.size < file.size else LogProgress()
    with file.stored.open() as stream:
        if not start.offset or start.edges != edges_before(stream, start.offset):
            if not _is_worth_reading(file, kind, _samples(stream, file.size)):
                return LogFile(file, kind)
            start = LogProgress()
        stream.seek(start.offset)
        log = _read_on(file, kind, stream, start)
        return log._replace(progress=log.progress._replace(edges=edges_before(stream, log.progress.offset)))


def _read_packed(file: DumpFile, kind: LogKind) -> LogFile:
    """It can be neither sampled nor taken up in the middle."""
    with open_unpacked(file.stored) as stream:
        if not _is_worth_reading(file, kind, iter([stream.read(4 * _SAMPLE)])):
            return LogFile(file, kind)
        stream.seek(0)
        return _read_on(file, kind, stream, LogProgress())


def _is_worth_reading(file: DumpFile, kind: LogKind, samples: Iterator[bytes]) -> bool:
    if kind is VERL_FILE:
        return json_logs.has_verl_rows(next(samples))
    if kind is not CONSOLE or is_named_by_user(file):
        return True
    head = next(samples)
    return (
        console.has_trainer_signs(head) or console.has_metrics(head) or any(map(console.has_metrics, samples))
    )


def _samples(stream: BinaryIO, size: int) -> Iterator[bytes]:
    """The start, the end, and under a hundredth of what lies between."""
    last = max(size - _SAMPLE, 0)
    for offset in dict.fromkeys([0, last, *range(_SAMPLED_EVERY, last, _SAMPLED_EVERY)]):
        stream.seek(offset)
        yield stream.read(_SAMPLE)


def _read_on(file: DumpFile, kind: LogKind, stream: BinaryIO, start: LogProgress) -> LogFile:
    offset, passages, damaged = start.offset, list(start.passages), start.damaged
    rest, lost = b"", False
    while not lost and (more := stream.read(_BLOCK)):
        block = rest + more
        parsed = kind.parse_block(block)
        passages += parsed.passages
        offset, damaged, lost = offset + parsed.consumed, damaged + parsed.damaged, parsed.lost
        rest = block[parsed.consumed :]
        if kind is CONSOLE and len(rest) > _LONGEST_LINE:
            offset, rest = offset + len(rest), b""
    progress = LogProgress(offset, damaged=damaged, passages=compacted(passages))
    # The end is parsed again next time, when its writer may have finished it.
    end = kind.parse_rest(rest)
    fault = _fault(kind, damaged, offset if lost or end.lost else None, unfinished=end.damaged)
    return log_at(file, kind, progress, end.passages, fault)


def _fault(kind: LogKind, damaged: int, lost_at: int | None, *, unfinished: int) -> str | None:
    if lost_at is not None:
        if kind is TRAINER_STATE:
            return "it is cut short, or holds no log_history"
        return f"it is damaged at byte {lost_at:,}, and nothing after that can be read"
    if kind is TRAINER_STATE:
        return f"left out: {count_of(unfinished, 'row')} with no step" if unfinished else None
    if damaged:
        return f"left out: {count_of(damaged, 'damaged record' if kind is TENSORBOARD else 'damaged line')}"
    if unfinished:
        return f"its last line is unfinished, so {'its last value' if kind is CONSOLE else 'it'} is left out"
    return None
