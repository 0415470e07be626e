"""Parquet and Arrow files, a few rows at a time. A row's place is its position."""

import io
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from rollout_core.containers.cells import with_chats_parsed
from rollout_core.containers.compression import check_expansion, open_seekable
from rollout_core.containers.container import CUT, Container, Record
from rollout_core.containers.json_text import value_at
from rollout_core.episode import Fault
from rollout_core.errors import ReadError, TruncatedError
from rollout_core.storage import StoredPath
from rollout_core.text import one_line, shorten

_ROWS_AT_ONCE = 256
_BYTES_AT_ONCE = 2**30
_BYTES_OF_A_VALUE = 8


class _Batches(Container):
    kind = "table"
    _name: str

    def __init__(self, file: StoredPath) -> None:
        self._file = file

    @abstractmethod
    def _batches(self, stream: IO[bytes], packed_size: int) -> Iterator[pa.RecordBatch]: ...

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        place = 0
        try:
            for start, batch in self._placed_batches():
                for record in self._records(start, batch):
                    yield record
                    place += 1
        except ReadError as error:
            cause = f"{error}; nothing is read from row {place + 1:,} on" if place else str(error)
            faults.append(Fault(cause, 1, isinstance(error, TruncatedError)))

    def records_at(self, places: Sequence[int]) -> Iterator[Record]:
        pending = sorted(places, reverse=True)
        for start, batch in self._placed_batches() if pending else ():
            while pending and pending[-1] < start + len(batch):
                place = pending.pop()
                yield from self._records(place, batch.slice(place - start, 1))
            if not pending:
                return

    def _placed_batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        packed_size = self._file.status().size
        start = unpacked = 0
        with open_seekable(self._file) as stream, self._own_errors():
            for batch in self._batches(stream, packed_size):
                batch.validate(full=True)  # an Arrow file's offsets are otherwise trusted
                unpacked += max(batch.nbytes, _BYTES_OF_A_VALUE * len(batch))
                check_expansion(unpacked, packed_size)
                yield start, batch
                start += len(batch)

    def _records(self, start: int, batch: pa.RecordBatch) -> Iterator[Record]:
        with_json = [field for field in batch.schema if _has_json(field)]
        for offset in range(0, len(batch), _ROWS_AT_ONCE):
            with self._own_errors():
                columns = [_values(column) for column in batch.slice(offset, _ROWS_AT_ONCE).columns]
            for place, cells in enumerate(zip(*columns, strict=True), start + offset):
                row = dict(zip(batch.schema.names, cells, strict=True))
                parsed = {field.name: _json_parsed(row[field.name], field) for field in with_json}
                yield place, with_chats_parsed(row | parsed), row

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
            if getattr(error, "errno", None):  # the store failed, and the file may be sound
                raise
            cause = shorten(one_line(str(error).strip()), 120)
            raise ReadError(f"the {self._name} file is damaged ({cause})") from None


class ParquetRows(_Batches):
    _name = "Parquet"

    def _batches(self, stream: IO[bytes], packed_size: int) -> Iterator[pa.RecordBatch]:
        _check_ending(stream, b"PAR1")
        file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
        check_expansion(
            sum(max(chunk.total_uncompressed_size, _BYTES_OF_A_VALUE * chunk.num_values) for chunk in chunks),
            packed_size,
        )
        # Every row may repeat one value that is as large as its whole chunk.
        largest = max([1, *(chunk.total_uncompressed_size for chunk in chunks)])
        rows = min(max(_BYTES_AT_ONCE // largest, 8), _ROWS_AT_ONCE)
        yield from file.iter_batches(rows, use_threads=False)


class ArrowRows(_Batches):
    """Arrow's file format, which is Feather, and its stream format, in which Hugging Face data sets lie."""

    _name = "Arrow"

    def _batches(self, stream: IO[bytes], packed_size: int) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        is_file = stream.read(6) == b"ARROW1"
        stream.seek(0)
        if is_file:
            _check_ending(stream, b"ARROW1")
            file = pa.ipc.open_file(stream, options=options)
            yield from map(file.get_batch, range(file.num_record_batches))
        else:
            yield from pa.ipc.open_stream(stream, options=options)


def _check_ending(stream: IO[bytes], magic: bytes) -> None:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(max(size - len(magic), len(magic)))
    if stream.read() != magic:
        raise TruncatedError(f"cut short, before the table of contents at its end: {CUT}")
    stream.seek(0)


def _is_json(field: pa.Field) -> bool:
    """An older pyarrow does not know the type, and leaves its name among the field's metadata."""
    named = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    return bool(getattr(field.type, "extension_name", named) == "arrow.json")


def _has_json(field: pa.Field) -> bool:
    return _is_json(field) or any(_has_json(field.type.field(n)) for n in range(field.type.num_fields))


def _json_parsed(value: Any, field: pa.Field) -> Any:
    """Hugging Face's `datasets` stores values of mixed types as JSON, at any depth."""
    if isinstance(value, str) and _is_json(field):
        return parsed.value if (parsed := value_at(value.strip(), 0)) else value
    if isinstance(value, dict) and pa.types.is_struct(field.type):
        return {inner.name: _json_parsed(value[inner.name], inner) for inner in field.type}
    if isinstance(value, list) and hasattr(field.type, "value_field"):
        return [_json_parsed(item, field.type.value_field) for item in value]
    return value


def _values(column: pa.Array) -> list[object]:
    kind = column.type
    if pa.types.is_float32(kind):
        # The shortest decimal that names the same float32, so that a stored 0.7 meets `score >= 0.7`.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_temporal(kind) or pa.types.is_decimal(kind):
        column = column.cast(pa.string())
    values: list[object] = column.to_pylist()
    if pa.types.is_map(kind):
        return [dict(pairs) if isinstance(pairs, list) else None for pairs in values]
    return values
