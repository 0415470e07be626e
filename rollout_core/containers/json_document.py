"""JSON that is not a row to a line: an array, one object, or indented objects one after another.

It is read a value at a time, so a large document is never held whole and a cut one keeps its whole rows.
"""

import codecs
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rollout_core.containers import json_text
from rollout_core.containers.compression import BLOCK
from rollout_core.containers.container import (
    CUT,
    Container,
    ListedRows,
    Record,
    Row,
    as_row,
    items_of,
    named,
    not_objects,
)
from rollout_core.episode import Fault
from rollout_core.errors import ReadError, TruncatedError
from rollout_core.storage import StoredPath
from rollout_core.values import is_chat

LARGEST_PARSED_AT_ONCE = 2**25  # bytes
_ITEMS_OUTLINED = 20
_NAMES_OUTLINED = 4000  # a list of texts may name a table's columns


def open_document(file: StoredPath) -> Container:
    with json_text.open_utf8(file) as stream:
        try:
            data = stream.read(LARGEST_PARSED_AT_ONCE + 1)
        except TruncatedError:
            return StreamedDocument(file)
    value = json_text.strict_value(data) if len(data) <= LARGEST_PARSED_AT_ONCE else None
    return StreamedDocument(file) if value is None else ListedRows("json", items_of(value))


class StreamedDocument(Container):
    """The rows at the top, or those in the lists that the objects at the top have under `key`.

    In the sample, an object that is too large to parse at once has only the first items of each list, and
    one that is cut short has what comes before the cut.
    """

    kind = "json"

    def __init__(self, file: StoredPath, key: str | None = None, names: Sequence[str] = ()) -> None:
        self._file = file
        self._key = key
        self._names = names

    def items_under(self, key: str, names: Sequence[str] = ()) -> Container:
        if self._key is None:
            return StreamedDocument(self._file, key, names)
        return super().items_under(key, names)

    def sample(self, count: int, faults: list[Fault]) -> list[Row]:
        return [row for _, row, _ in islice(self._records(faults, outlined=True), count)]

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        return self._records(faults, outlined=False)

    def _records(self, faults: list[Fault], *, outlined: bool) -> Iterator[Record]:
        place = others = 0
        with json_text.open_utf8(self._file) as stream:
            cursor = _Cursor(stream)
            try:
                for item in self._items(cursor, outlined):
                    if (row := as_row(item)) is None:
                        others += 1
                    else:
                        yield place, row, item
                        place += 1
            except ReadError as error:
                cause = f"{error}; the rows from there on are missing" if place else str(error)
                faults.append(Fault(cause, 1, truncated=isinstance(error, TruncatedError)))
        if cursor.first_bad_byte:
            faults.append(json_text.bad_bytes_fault(f"line {cursor.first_bad_byte}"))
        if place and others:
            faults.append(not_objects(others))

    def _items(self, cursor: "_Cursor", outlined: bool) -> Iterator[Any]:
        while mark := cursor.peek():
            if mark == "{" and self._key is not None:
                for name in cursor.names():
                    if cursor.peek() == "[":
                        yield from (named(item, self._names) for item in cursor.items() if name == self._key)
                    else:
                        cursor.value()
            elif mark == "[":
                items = cursor.items()
                for first in items:
                    yield [first, *items] if is_chat([first]) else first
                    yield from items
            elif mark == "{" and outlined:
                yield from _outline(cursor)
            else:
                yield cursor.value()


def _outline(cursor: "_Cursor") -> Iterator[dict[str, Any]]:
    try:
        whole = cursor.value(within=LARGEST_PARSED_AT_ONCE)
    except ReadError:
        pass
    else:
        yield whole
        return
    outline: Row = {}
    try:
        for name in cursor.names():
            if cursor.peek() != "[":
                outline[name] = cursor.value()
                continue
            items: list[Any] = []
            outline[name] = items
            for item in cursor.items():
                if len(items) < (_NAMES_OUTLINED if isinstance(item, str) else _ITEMS_OUTLINED):
                    items.append(item)
    except ReadError:
        if any(isinstance(value, list) and value for value in outline.values()):
            yield outline
        raise
    yield outline


class _Cursor:
    """A position in a text, of which only the part that is being parsed is held."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.first_bad_byte: int | None = None  # its line
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._text = ""
        self._at = 0
        self._lines_dropped = 0

    def peek(self) -> str:
        """The next character that means something, or none at the end."""
        while (at := json_text.skip_separators(self._text, self._at)) == len(
            self._text
        ) and self._read_more():
            pass
        self._at = at
        return self._text[at : at + 1]

    def value(self, within: int = json_text.LARGEST_WHOLE) -> Any:
        self.peek()
        while True:
            parsed = json_text.value_at(self._text, self._at) or self._tidied_value()
            # A number at the end of what is held may go on.
            if parsed and (parsed.end < len(self._text) - 2 or not isinstance(parsed.value, int | float)):
                break
            if len(self._text) - self._at > within:
                raise ReadError(
                    f"the JSON from line {self._line()} on is damaged, "
                    f"or over the limit of {within >> 20:,} MiB for one value"
                )
            if not self._read_more():
                if parsed:
                    break
                raise self._failure()
        if self.first_bad_byte is None and (at := json_text.bad_byte_at(self._text, self._at, parsed.end)):
            self.first_bad_byte = self._line(at)
        self._at = parsed.end
        return parsed.value

    def items(self) -> Iterator[Any]:
        """Those of the array that begins here."""
        self._at += 1
        while self.peek() != "]":
            yield self.value()
        self._at += 1

    def names(self) -> Iterator[str]:
        """Those of the object that begins here. The caller reads the value after each."""
        self._at += 1
        while self.peek() != "}":
            name = self.value()
            if not isinstance(name, str) or self.peek() != ":":
                raise self._failure()
            self._at += 1
            yield name
        self._at += 1

    def _tidied_value(self) -> json_text.Parsed | None:
        if not json_text.may_have_last_commas(self._text, self._at):
            return None
        self._text = self._text[: self._at] + json_text.without_last_commas(self._text[self._at :])
        return json_text.value_at(self._text, self._at)

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is parsed only a few times."""
        blocks, wanted = [], max(BLOCK, len(self._text) - self._at)
        try:
            while wanted > 0 and (block := self._stream.read1(BLOCK)):
                blocks.append(block)
                wanted -= len(block)
        except TruncatedError:
            if not blocks:
                raise
        if blocks:
            self._lines_dropped = self._line() - 1
            self._text = self._text[self._at :] + self._decoder.decode(b"".join(blocks))
            self._at = 0
        return bool(blocks)

    def _line(self, at: int | None = None) -> int:
        return self._lines_dropped + self._text.count("\n", 0, self._at if at is None else at) + 1

    def _failure(self) -> ReadError:
        rest, start = self._text[self._at :], f"the JSON from line {self._line()} on is"
        unclosed = sum(rest.count(left) - rest.count(right) for left, right in ("{}", "[]")) > 0
        if unclosed or not rest.rstrip().endswith(("]", "}", "```")):
            return TruncatedError(f"{start} cut short: {CUT}")
        return ReadError(f"{start} damaged or nested too deeply")
