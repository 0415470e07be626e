"""Rows as JSON Lines, CSV or Parquet."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from rollout_core.text import printable, spreadsheet_text

_ROWS_IN_A_BATCH = 2048
_OTHER_ENDINGS = {"json": "jsonl", "ndjson": "jsonl", "pq": "parquet"}


class Sheet(NamedTuple):
    """In Parquet, a column of strings holds any other value as its JSON."""

    columns: Mapping[str, pa.DataType]
    rows: Iterable[Mapping[str, Any]]


def format_of(path: Path | None, default: str = "jsonl") -> str:
    ending = path.suffix.lower().removeprefix(".") if path else ""
    return ending if ending in WRITERS else _OTHER_ENDINGS.get(ending, default)


def _write_jsonl(sheet: Sheet, file: BinaryIO) -> None:
    for row in sheet.rows:
        # ASCII, so that no reader takes a character for a line break and no terminal obeys one.
        file.write(json.dumps(row, allow_nan=False).encode() + b"\n")


def _write_csv(sheet: Sheet, file: BinaryIO) -> None:
    text, to_terminal = io.TextIOWrapper(file, encoding="utf-8", newline=""), file.isatty()

    def spelled(cell: Any) -> Any:
        if isinstance(cell, list | dict):
            cell = json.dumps(cell, ensure_ascii=False)
        if not isinstance(cell, str):
            return cell
        return printable(spreadsheet_text(cell)) if to_terminal else spreadsheet_text(cell)

    writer = csv.writer(text)
    writer.writerow(sheet.columns)
    writer.writerows([spelled(row[name]) for name in sheet.columns] for row in sheet.rows)
    text.detach()


def _write_parquet(sheet: Sheet, file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    schema = pa.schema(sheet.columns)
    texts = [name for name, kind in sheet.columns.items() if kind == pa.string()]
    rows = ({**row, **{name: as_string(row[name]) for name in texts}} for row in sheet.rows)
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(rows, _ROWS_IN_A_BATCH)):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def as_string(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


WRITERS = {"jsonl": _write_jsonl, "csv": _write_csv, "parquet": _write_parquet}
