"""CSV as spreadsheets and people save it: any usual separator, empty rows, and a title above the header."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rollout_core.containers import json_text
from rollout_core.containers.cells import with_chats_parsed
from rollout_core.containers.container import CUT, Container, Record
from rollout_core.containers.json_lines import LONGEST_LINE
from rollout_core.episode import Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.storage import StoredPath
from rollout_core.text import count_of, encodable

_SEPARATORS = ",;\t|"
_ROWS_SAMPLED = 30
_SAMPLE_BYTES = 2**20
_LINES_NAMED = 5


class _Header(NamedTuple):
    rows_fitting: int  # of the sample, those with as many cells
    width: int
    separator: str
    cells: list[str]
    spaced: bool  # a space follows each separator


class CsvRows(Container):
    """A row's place is its position. Every cell is text, but for messages."""

    kind = "table"
    cells_are_text = True

    def __init__(self, file: StoredPath) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        self._file = file
        with json_text.open_utf8(file) as stream:
            sample = json_text.as_str(stream.read(_SAMPLE_BYTES))
        headers = [header for separator in _SEPARATORS if (header := _header(sample, separator))]
        if not headers:
            raise NotADumpError("it is a table without rows")
        self._header = max(headers, key=lambda header: (header.width > 1, header.rows_fitting, header.width))
        self.decimal_commas = self._header.separator == ";"

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        names = [encodable(cell).strip() for cell in self._header.cells]
        faults += (
            Fault(f"{count} columns are named {name!r}, and only the last is read")
            for name, count in Counter(names).items()
            if name and count > 1
        )
        bad_lines: list[int] = []
        first_bad_byte = None
        for place, (line, cells) in enumerate(self._rows(faults)):
            if cells is None or any(cell.strip() for cell in cells[len(names) :]):
                bad_lines.append(line)
                continue
            if json_text.bad_byte_at("".join(cells)) is not None:
                first_bad_byte, cells = first_bad_byte or line, list(map(encodable, cells))
            row = {name: cell for name, cell in zip(names, cells, strict=False) if name}
            yield place, with_chats_parsed(row), row
        if bad_lines:
            named = ", ".join(f"line {line}" for line in bad_lines[:_LINES_NAMED])
            cause = f"skipped {count_of(len(bad_lines), 'row')} with a stray quote or too many cells"
            faults.append(
                Fault(f"{cause}: {named}" + ", …" * (len(bad_lines) > _LINES_NAMED), len(bad_lines))
            )
        if first_bad_byte:
            faults.append(json_text.bad_bytes_fault(f"line {first_bad_byte}"))

    def _rows(self, faults: list[Fault]) -> Iterator[tuple[int, list[str] | None]]:
        """The cells of each row beneath the header, or None, with the line on which it begins."""
        with json_text.open_utf8(self._file) as stream:
            lines = _Lines(io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline=""))
            header, begun = self._header, False
            reader = csv.reader(
                lines, delimiter=header.separator, skipinitialspace=header.spaced, strict=True
            )
            while True:
                line = reader.line_num + 1
                try:
                    cells: list[str] | None = next(reader)
                except StopIteration:
                    return
                except csv.Error:
                    cells = None
                except ReadError as error:
                    cause = f"{error}; nothing is read from line {line} on"
                    faults.append(Fault(cause, 1, isinstance(error, TruncatedError)))
                    return
                if cells == self._header.cells and lines.last_is_whole:  # again where files were joined
                    begun = True
                elif lines.ended or (not lines.last_is_whole and self._is_partial(cells)):
                    faults.append(
                        Fault(
                            f"the row on line {line} is cut short, or its quote never closes: {CUT}", 1, True
                        )
                    )
                    return
                elif begun and (cells is None or _filled(cells)):
                    yield line, cells

    def _is_partial(self, cells: list[str] | None) -> bool:
        return cells == self._header.cells or 0 < len(cells or ()) < self._header.width


class _Lines:
    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text
        self.last_is_whole = True
        self.ended = False

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(LONGEST_LINE):
            self.last_is_whole = line.endswith(("\n", "\r"))
            yield line
        self.ended = True


def _header(sample: str, separator: str, *, spaced: bool = False) -> _Header | None:
    """The first row that names every column, if this is the separator."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=spaced)
    rows = list(islice(filter(_filled, reader), _ROWS_SAMPLED))
    widths = Counter(len(row) for row in rows if _filled(row) > 1) or Counter(map(len, rows))
    if not widths:
        return None
    width, count = widths.most_common(1)[0]
    fullest = max(_filled(row) for row in rows if len(row) == width)
    # pandas leaves the first column, its index, without a name.
    cells = next(row for row in rows if len(row) >= width and _filled(row) + (not row[0]) >= fullest)
    if not spaced and _is_spaced(cells):
        return _header(sample, separator, spaced=True)
    return _Header(count, len(cells), separator, cells, spaced)


def _is_spaced(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())
