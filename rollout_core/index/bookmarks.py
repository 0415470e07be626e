"""Telling that a JSON Lines file has only been appended to, so that reading can go on where it stopped."""

from collections.abc import Sequence
from typing import NamedTuple

from xxhash import xxh3_64

from rollout_core.formats.file_rules import file_rules
from rollout_core.index.dump_file import DumpFile

_EDGE = 2**16  # bytes
_READ_AT_ONCE = 2**18


class HashedSpan(NamedTuple):
    start: int
    stop: int
    hash: str


class Bookmark(NamedTuple):
    end: int  # where the first line begins that was not read whole
    size: int
    formats: str  # the signature of the readers that read it
    spans: Sequence[HashedSpan]  # together, all that was read
    edges: Sequence[HashedSpan]  # the first and the last few lines

    @classmethod
    def after(cls, file: DumpFile, span: HashedSpan, end: int) -> "Bookmark":
        head = hashed_span(file, 0, min(_EDGE, span.stop))
        tail = hashed_span(file, max(span.stop - _EDGE, 0), span.stop)
        return cls(end, span.stop, file_rules().signature, [span], [head, tail])

    def can_go_on(self, file: DumpFile, *, thoroughly: bool) -> bool:
        """Whether the file is what was read, and then more. Unless `thoroughly`, only its edges are tried."""
        if file.size <= max(self.size, self.end) or self.formats != file_rules().signature:
            return False
        try:
            with file.stored.open() as stream:
                stream.seek(max(self.end - 1, 0))
                between_lines = b"\n" in stream.read(2)
        except OSError:
            return False
        return between_lines and are_unchanged(file, self.spans if thoroughly else self.edges)


def are_unchanged(file: DumpFile, spans: Sequence[HashedSpan]) -> bool:
    try:
        return all(hashed_span(file, start, stop).hash == known for start, stop, known in spans)
    except OSError:
        return False


def hashed_span(file: DumpFile, start: int, stop: int) -> HashedSpan:
    hasher = xxh3_64()
    with file.stored.open() as stream:
        stream.seek(start)
        for place in range(start, stop, _READ_AT_ONCE):
            hasher.update(stream.read(min(_READ_AT_ONCE, stop - place)))
    return HashedSpan(start, stop, hasher.hexdigest())
