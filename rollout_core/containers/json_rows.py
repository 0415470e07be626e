"""The rows of a JSON or JSON Lines file, each with the place where it can be found again."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rollout_core.containers import json_bytes
from rollout_core.episode import Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.formats.dialects.chat import is_chat
from rollout_core.text import count_of

Row = dict[str, Any]

_DOCUMENT_START = re.compile(rb"\[\s*([]{[]|$)|\{[ \t\r]*\n(?!\{)")  # an array, or an indented object
_LINES_SNIFFED = 30
_LINES_NAMED = 5
_MOST_BAD_LINES_IN_A_ROW = 10_000
_CUT = "the file is still being written, or its writer stopped"
# Keys that readers look for. They are matched whatever their case; all others keep their spelling.
_KNOWN_KEYS = frozenset(
    """acc answer completion custom_id data_source env env_id env_name environment example_id global_step
    global_steps gts info input is_correct messages metadata metrics output prompt query question response
    reward score step success task task_id total_reward traj trial uid""".split()  # noqa: SIM905
)


class JsonRows:
    """A row's place is its byte offset in JSON Lines, and its position in a document."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._document: list[Row] | None = None
        self._document_faults: list[Fault] = []
        if not self._is_lines():
            self._document = self._read_document()

    def read(self, faults: list[Fault]) -> Iterator[tuple[int, Row]]:
        if self._document is None:
            yield from self._lines(faults)
        else:
            yield from enumerate(self._document)
            faults += self._document_faults

    def read_at(self, places: Sequence[int]) -> Iterator[tuple[int, Row]]:
        if self._document is not None:
            yield from ((place, self._document[place]) for place in places if place < len(self._document))
            return
        with json_bytes.open_utf8(self._path) as stream:
            for place in sorted(places):
                stream.seek(place)
                yield from _line_rows(json_bytes.read_line(stream), place)[0][:1]

    def _is_lines(self) -> bool:
        with json_bytes.open_utf8(self._path) as stream:
            start = stream.peek(1)[:4096]
            if not start.strip() and not stream.read(2**20).strip():
                raise TruncatedError("the file is empty")
            head = start[json_bytes.skip_separators(start.decode("latin-1"), 0) :]
            if (
                not head.startswith((b"{", b"["))
                and b"\n{" not in head
                and not self._named(".jsonl", ".ndjson")
            ):
                raise (ReadError if self._named(".json") else NotADumpError)(
                    "it is neither a pickle nor JSON"
                )
            if _DOCUMENT_START.match(head):
                return False
            lines: list[bytes] = []
            try:
                while len(lines) < _LINES_SNIFFED and (line := json_bytes.read_line(stream)):
                    if line.strip():
                        lines.append(line)
                        if len(lines) > 1 and _is_whole_row(lines[0]):
                            return True
            except TruncatedError:
                return True
        if len(lines) == 1:
            return not _is_whole_row(lines[0]) or len(_unwrap(_line_rows(lines[0], 0)[0][0][1])) == 1
        return self._named(".jsonl", ".ndjson") or any(map(_is_whole_row, lines))

    def _named(self, *endings: str) -> bool:
        return self._path.name.lower().removesuffix(".gz").endswith(endings)

    def _lines(self, faults: list[Fault]) -> Iterator[tuple[int, Row]]:
        bad: list[int] = []
        skipped = streak = number = 0
        cut = recoded = False
        with json_bytes.open_utf8(self._path) as stream:
            offset = stream.tell()
            try:
                while line := json_bytes.read_line(stream):
                    number += 1
                    value = json_bytes.strict_value(line)
                    if type(value) is dict:
                        streak = 0
                        yield offset, _with_known_keys(value)
                    else:
                        rows, whole, encoding = _line_rows(line, offset)
                        yield from rows
                        streak = 0 if rows else streak + 1
                        recoded |= bool(rows) and encoding != "utf-8"
                        cut = not whole and not line.endswith(b"\n") and line.lstrip().startswith(b"{")
                        if not whole and not cut:
                            skipped += 1
                            bad += [number][: _LINES_NAMED - len(bad)]
                        if streak > _MOST_BAD_LINES_IN_A_ROW:
                            raise ReadError(f"no JSON row in the {streak - 1:,} lines before line {number:,}")
                    offset += len(line)
            except TruncatedError:
                cut, number = True, number + 1
        if skipped:
            places = ", ".join(f"line {line_number}" for line_number in bad) + (", …" * (skipped > len(bad)))
            faults.append(
                Fault(f"skipped {count_of(skipped, 'line')} with no readable JSON row: {places}", skipped)
            )
        if recoded:
            faults.append(Fault("some lines are not UTF-8 and were read as Windows-1252"))
        if cut:
            faults.append(Fault(f"line {number} is cut short: {_CUT}", 1, truncated=True))

    def _read_document(self) -> list[Row]:
        with json_bytes.open_utf8(self._path) as stream:
            data = json_bytes.read_whole(stream)
        value = json_bytes.strict_value(data)
        values = [value] if value is not None else self._salvage(json_bytes.decode(data)[0])
        items = [item for value in values for item in _unwrap(value)]
        rows = [row for row in map(_as_row, items) if row is not None]
        if rows and (skipped := len(items) - len(rows)):
            self._document_faults.append(
                Fault(f"skipped {count_of(skipped, 'item')} that is no object", skipped)
            )
        return rows

    def _salvage(self, text: str) -> list[Any]:
        """Whatever can be read of a document that is not strictly JSON."""
        found, stop = json_bytes.lenient_values(text)
        in_array = text[stop : stop + 1] == "["
        if in_array:
            items, stop = json_bytes.lenient_values(text, stop + 1)
            found += items
        elif stop == len(text):
            return [value for _, value in found]
        line = text.count("\n", 0, stop) + 1
        cut = (
            in_array + sum(text.count(left, stop) - text.count(right, stop) for left, right in ("{}", "[]"))
            > 0
        )
        cause = f"the JSON from line {line} on is " + (
            f"cut short: {_CUT}" if cut else "damaged or nested too deeply"
        )
        if not found:
            raise TruncatedError(cause) if cut else ReadError(cause)
        self._document_faults.append(Fault(f"{cause}; the rows from there on are missing", 1, truncated=cut))
        return [value for _, value in found]


def _is_whole_row(line: bytes) -> bool:
    rows, whole, _ = _line_rows(line, 0)
    return whole and bool(rows)


def _line_rows(line: bytes, offset: int) -> tuple[list[tuple[int, Row]], bool, str]:
    """A line's rows, whether they are all that it holds, and its encoding."""
    text, encoding = json_bytes.decode(line)
    values, stop = json_bytes.lenient_values(text)
    rows: list[tuple[int, Row]] = []
    previous = 0
    for position, value in values:
        offset += len(text[previous:position].encode(encoding, "replace"))
        previous = position
        row = _as_row(value)
        if row is None:
            return rows, False, encoding
        rows.append((offset, row))
    return rows, stop == len(text), encoding


def _as_row(value: Any) -> Row | None:
    if isinstance(value, dict):
        return _with_known_keys(value)
    return {"messages": value} if is_chat(value) else None


def _unwrap(value: Any) -> list[Any]:
    """The rows of one top-level value: an array's items, those under an object's one list, or itself."""
    if isinstance(value, list):
        return [value] if is_chat(value) else value
    if isinstance(value, dict) and not _holds_an_episode(value):
        lists = [
            item for item in value.values() if isinstance(item, list) and item and _holds_an_episode(item[0])
        ]
        if len(lists) == 1:
            return lists[0]
    return [value]


def _holds_an_episode(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    row = _with_known_keys(value)
    return any(key in row for key in ("output", "response", "completion")) or any(map(is_chat, row.values()))


def _with_known_keys(row: Row) -> Row:
    keys = _respelled(tuple(row))
    return row if keys is None else dict(zip(keys, row.values(), strict=True))


@functools.lru_cache(maxsize=64)
def _respelled(keys: tuple[str, ...]) -> tuple[str, ...] | None:
    def spelling(key: str) -> str:
        folded = key.strip().lower().replace(" ", "_").replace("-", "_")
        return folded if folded in _KNOWN_KEYS and folded not in keys else key

    respelled = tuple(map(spelling, keys))
    return None if respelled == keys else respelled
