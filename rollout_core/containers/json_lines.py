"""JSON Lines. A row's place is its byte offset. Only a line feed ends a line: JSON may hold other breaks."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from rollout_core.containers import json_text
from rollout_core.containers.compression import BLOCK, codec_of
from rollout_core.containers.container import CUT, Container, Record, as_row
from rollout_core.episode import Fault
from rollout_core.errors import ReadError, TruncatedError
from rollout_core.storage import StoredPath
from rollout_core.text import count_of

LONGEST_LINE = 2**28  # bytes
MOST_LINES_WITHOUT_A_ROW = 1_000_000
_LINES_NAMED = 5
_BRACE = ord("{")


class LineContent(NamedTuple):
    records: list[Record]
    whole: bool  # the records are all that the line holds
    has_bad_bytes: bool = False


@dataclass
class _Damage:
    """What one pass could not read, by the number of the line."""

    skipped: int = 0
    first_skipped: list[int] = field(default_factory=list)
    too_long: list[int] = field(default_factory=list)
    too_deep: bool = False  # is one of `first_skipped`
    first_bad_byte: int | None = None
    cut: int | None = None
    stopped: tuple[int, str] | None = None

    def faults(self, lines_before: int) -> Iterator[Fault]:
        def line(number: int) -> str:
            return f"line {lines_before + number}"

        if self.skipped:
            places = ", ".join(map(line, self.first_skipped)) + ", …" * (self.skipped > _LINES_NAMED)
            places += " (over the limit: nested more than about 1,000 levels deep)" * self.too_deep
            yield Fault(
                f"skipped {count_of(self.skipped, 'line')} with no readable JSON row: {places}", self.skipped
            )
        for number in self.too_long:
            yield Fault(
                f"skipped {line(number)}: over the limit, being longer than {LONGEST_LINE >> 20} MiB", 1
            )
        if self.first_bad_byte:
            yield json_text.bad_bytes_fault(line(self.first_bad_byte))
        if self.cut:
            yield Fault(f"{line(self.cut)} is cut short: {CUT}", 1, truncated=True)
        if self.stopped:
            yield Fault(f"{self.stopped[1]}; nothing is read from {line(self.stopped[0])} on", 1)


class JsonLines(Container):
    """The lines that begin from `start` and before `stop`; by default, all."""

    kind = "json"

    def __init__(self, file: StoredPath, start: int = 0, stop: int | None = None) -> None:
        self._file = file
        self._start = start
        self._stop = stop
        # After a pass, where to go on once the file has grown. None where that would repeat or lose a row.
        self.end: int | None = start

    def piece(self, start: int, stop: int | None) -> "JsonLines":
        return JsonLines(self._file, start, stop)

    def is_plain(self) -> bool:
        """Whether its places are offsets in the stored file, which is neither packed nor in UTF-16."""
        head = self._file.head(16)
        return codec_of(head) is None and json.detect_encoding(head).startswith("utf-8")

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        damage = _Damage()
        with json_text.open_utf8(self._file) as stream:
            if self._start > stream.tell():
                stream.seek(self._start - 1)
                _skip_rest_of_line(stream)
            first = stream.tell()
            yield from self._lines(stream, damage)
            if damage != _Damage():
                faults += damage.faults(_lines_before(stream, first) if self._start else 0)

    def records_at(self, places: Sequence[int]) -> Iterator[Record]:
        with json_text.open_utf8(self._file) as stream:
            for place in sorted(places):
                stream.seek(place)
                line = stream.readline(LONGEST_LINE)
                if line.startswith(b"{") and (row := json_text.strict_value(line)) is not None:
                    yield place, row, line
                else:
                    yield from line_content(line, place).records[:1]

    def _lines(self, stream: io.BufferedReader, damage: _Damage) -> Iterator[Record]:
        offset = self.end = stream.tell()
        stop = float("inf") if self._stop is None else self._stop
        number = last_row = 0
        try:
            while offset < stop and (line := stream.readline(LONGEST_LINE + 1)):
                number += 1
                start, offset = offset, offset + len(line)
                if line[0] == _BRACE:
                    try:
                        row = orjson.loads(line)
                    except orjson.JSONDecodeError:
                        pass
                    else:
                        last_row, self.end = number, offset
                        yield start, row, line
                        continue
                if len(line) > LONGEST_LINE:
                    offset += 0 if line.endswith(b"\n") else _skip_rest_of_line(stream)
                    damage.too_long.append(number)
                elif not line.isspace() and (records := _salvage(line, start, number, damage)):
                    last_row = number
                    yield from records
                elif number - last_row > MOST_LINES_WITHOUT_A_ROW:
                    raise ReadError(
                        f"over the limit: {MOST_LINES_WITHOUT_A_ROW:,} lines in a row hold no JSON row"
                    )
                if line.endswith(b"\n") or len(line) > LONGEST_LINE:
                    self.end = offset
                else:
                    self.end = start if damage.cut and last_row < number else None
                    return
        except TruncatedError:
            damage.cut = number + 1
        except ReadError as error:
            self.end = None
            damage.stopped = number + 1, str(error)


def line_content(line: bytes, offset: int = 0) -> LineContent:
    """Whatever can be read of a line that need not be strictly JSON."""
    text = json_text.as_str(line)
    if b"{" not in line:
        return LineContent([], json_text.skip_separators(text, 0) == len(text))
    values, stop = json_text.lenient_values(text)
    records: list[Record] = []
    previous = 0
    for start, end, value in values:
        row = as_row(value)
        if row is None:
            stop = start
            break
        offset += len(json_text.as_bytes(text[previous:start]))
        previous = start
        records.append((offset, row, json_text.as_bytes(text[start:end])))
    has_bad_bytes = bool(records) and json_text.bad_byte_at(text, 0, stop) is not None
    return LineContent(records, stop == len(text), has_bad_bytes)


def _salvage(line: bytes, offset: int, number: int, damage: _Damage) -> list[Record]:
    content = line_content(line, offset)
    if content.has_bad_bytes:
        damage.first_bad_byte = damage.first_bad_byte or number
    if not content.whole:
        if not line.endswith(b"\n") and line.lstrip().startswith(b"{"):
            damage.cut = number
        else:
            damage.skipped += 1
            if damage.skipped <= _LINES_NAMED:
                damage.first_skipped.append(number)
                damage.too_deep |= json_text.is_too_deep(json_text.as_str(line))
    return content.records


def _skip_rest_of_line(stream: io.BufferedReader) -> int:
    skipped = 0
    while piece := stream.readline(BLOCK):
        skipped += len(piece)
        if piece.endswith(b"\n"):
            break
    return skipped


def _lines_before(stream: io.BufferedReader, offset: int) -> int:
    stream.seek(0)
    return sum(stream.read(min(BLOCK, offset - start)).count(b"\n") for start in range(0, offset, BLOCK))
