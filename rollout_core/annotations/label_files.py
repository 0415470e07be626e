"""Labels as JSON Lines or CSV, read as people and spreadsheets save them."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.annotations.labels import Label
from rollout_core.annotations.names import LABEL_PREFIX, checked_name
from rollout_core.errors import LensError, UsageError
from rollout_core.text import byte_size, shorten
from rollout_core.values import as_flag, as_number, as_step

_LARGEST_FILE = 2**28
_KEY = re.compile(r"[0-9a-f]{32}")
_GUARDED = re.compile(r"'(?=[=+\-@\t\r\n]|\s*=)")  # as `text.spreadsheet_text` writes it
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 50
_COLUMNS = "key, name, value and note"
_KNOWN_COLUMNS = frozenset({*Label._fields, "dump", "index", ""})  # as `labels -o` and pandas write them
_EMPTY_WORDS = ("", "none", "null", "nan", "n/a", "na")


class LabelFile(NamedTuple):
    labels: list[tuple[int, Label]]  # each with its line, from 1
    faults: list[tuple[int, str]]  # the lines that gave none, and why
    unread_columns: set[str]  # that hold something, such as `notes` or `verdict`


def read_label_file(path: Path) -> LabelFile:
    read = LabelFile([], [], set())
    for line, row in _rows(_text_of(path), path):
        if isinstance(row, str):
            read.faults.append((line, row))
            continue
        read.unread_columns.update(name for name in row.keys() - _KNOWN_COLUMNS if not _is_empty(row[name]))
        try:
            read.labels.append((line, _label(row)))
        except UsageError as fault:
            read.faults.append((line, str(fault)))
    return read


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise LensError(f"{path}: a file of labels may have at most {byte_size(_LARGEST_FILE)}")
        # Excel's "Unicode Text" and PowerShell's `>` write UTF-16.
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise LensError(f"{path}: cannot be read: {(error.strerror or str(error)).lower()}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LensError(f"{path}: line {line} is not UTF-8; save the file as UTF-8 text") from None


def _rows(text: str, path: Path) -> Iterator[tuple[int, Mapping[str, Any] | str]]:
    """Rows, or causes. A whole document, as `labels --json` prints it, counts its items as lines."""
    whole = _parsed(text)
    if isinstance(whole, list | dict):
        return _json_rows(enumerate(whole if isinstance(whole, list) else [whole], 1))
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines[:_MOST_TITLE_LINES], 1):
        if line.lstrip().startswith('{"') or isinstance(_parsed(line), dict):
            return _json_rows((at, _parsed(each)) for at, each in enumerate(lines, 1) if each.strip())
        if header := _header(line, path):
            return _csv_rows(lines, number, *header, path)
    raise LensError(f"{path}: no header or JSON object was found; the columns are {_COLUMNS}, in UTF-8 text")


def _json_rows(items: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Mapping[str, Any] | str]]:
    for number, item in items:
        if isinstance(item, dict):
            yield number, {_heading(name): value for name, value in item.items()}
        else:
            yield number, "it is not a JSON object"


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _csv_rows(
    lines: list[str], start: int, delimiter: str, names: list[str], path: Path
) -> Iterator[tuple[int, Mapping[str, Any] | str]]:
    """`start` is the number of the header's line."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_FILE))  # an export's cell holds a transcript
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = start + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            # After a quote that is never closed, no later row can be told from the text of a note.
            raise LensError(f"{path}: line {line} is not valid CSV ({error}); check its quotes") from None
        if cells is None:
            return
        if not any(map(str.strip, cells)) or [*map(_heading, cells[: len(names)])] == names:
            continue
        if any(map(str.strip, cells[len(names) :])):
            yield line, f"it has more cells than the header; put a note with {delimiter!r} in quotes"
        else:
            unguarded = (cell[1:] if _GUARDED.match(cell) else cell for cell in cells)
            yield line, dict(zip(names, unguarded, strict=False))


def _header(line: str, path: Path) -> tuple[str, list[str]] | None:
    """The delimiter and the columns' names, if this line is the header."""
    for delimiter in _DELIMITERS:
        cells = next(
            csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter, skipinitialspace=True)
        )
        names = [_heading(cell) for cell in cells]
        if "key" in names and ("note" in names or {"name", "value"} <= set(names)):
            if twice := [name for name in Label._fields if names.count(name) > 1]:
                raise LensError(f"{path}: the header has the column {twice[0]} twice")
            while not names[-1]:  # spreadsheets pad every line to the widest
                names.pop()
            return delimiter, names
    return None


def _heading(text: str) -> str:
    return text.strip(" \t\ufeff\xa0").casefold()


def _label(row: Mapping[str, Any]) -> Label:
    key, name, note, author, time = (_cell(row, name) for name in ("key", "name", "note", "author", "time"))
    if key is None:
        raise UsageError(f"it has no key; the columns are {_COLUMNS}")
    if not _KEY.fullmatch(key.lower()):
        raise UsageError(f"{shorten(key, 40)!r} is not a key, which is 32 hex digits as `export` writes it")
    value = _value(row.get("value"))
    if value is None and note is None:
        raise UsageError("it has neither a value nor a note")
    if value is not None and name is None:
        raise UsageError("it has a value but no name")
    name = name and checked_name(name.removeprefix(LABEL_PREFIX))
    return Label(key.lower(), name, value, note, _message(row.get("message")), author, time)


def _cell(row: Mapping[str, Any], name: str) -> str | None:
    value = row.get(name)
    if isinstance(value, list | dict):
        raise UsageError(f"its {name} is not text")
    return None if value is None or value != value else str(value).strip() or None


def _is_empty(cell: Any) -> bool:
    return str(cell).strip().lower() in _EMPTY_WORDS


def _value(cell: Any) -> bool | None:
    if _is_empty(cell):
        return None
    value = as_flag(cell)
    # Some programs write −1 for yes, and others for no.
    if value is None or as_number(cell) == -1:
        raise UsageError(f"the value {shorten(str(cell), 40)!r} is not yes or no, true or false, 1 or 0")
    return value


def _message(cell: Any) -> int | None:
    if _is_empty(cell):
        return None
    number = as_step(cell)
    if number is None or number < 1:
        raise UsageError(f"the message {shorten(str(cell), 40)!r} is not a message's number, counted from 1")
    return number
