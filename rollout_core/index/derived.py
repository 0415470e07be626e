"""Cache entries that take longer to make than the scalars, and so are made when first needed."""

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.index import cache
from rollout_core.index.discovery import DumpFile


def derived_entry(
    found: DumpFile, kind: str, schema: pa.Schema, rows_of: Callable[[DumpReader], Iterable[dict[str, Any]]]
) -> pq.ParquetFile:
    """The cached entry of this `kind`, or a new one. A change to `rows_of` needs a new `kind`."""
    data = cache.load(found, kind)
    if data is None:
        writer = cache.EntryWriter(schema)
        for row in rows_of(found.read()):
            writer.add(row)
        if not found.is_unchanged():
            raise ReadError("it has changed since it was indexed")
        data = writer.finish(found)
        cache.save(found, kind, data)
    return cache.open_entry(data)
