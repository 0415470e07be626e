"""Cache entries that take longer to make than the scalars, and so are made when first needed."""

import io
from collections.abc import Callable, Iterable
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.index import cache
from rollout_core.index.discovery import DumpFile

_BATCH_BYTES = 2**24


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

    def finish(self) -> bytes:
        self._flush()
        self._writer.close()
        return self._sink.getvalue()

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


def derived_entry(
    file: DumpFile, kind: str, schema: pa.Schema, rows_of: Callable[[DumpReader], Iterable[dict[str, Any]]]
) -> pq.ParquetFile:
    """The cached entry of this `kind`, or a new one. A change to `rows_of` needs a new `kind`."""
    data = cache.load(file, kind)
    if data is None:
        writer = EntryWriter(schema)
        for row in rows_of(file.read()):
            writer.add(row)
        if not file.is_unchanged():
            raise ReadError("it has changed since it was indexed")
        data = writer.finish()
        cache.save(file, kind, data)
    return open_entry(data)
