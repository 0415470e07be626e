import csv
import io
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from rollout_core.catalog.episodes import stream_episodes
from rollout_core.cli.dump_options import PATH_HELP, add_dump_options, open_path
from rollout_core.cli.output import output_file
from rollout_core.dump import NESTED, SCALARS, episode_record
from rollout_core.errors import UsageError
from rollout_core.text import printable, spreadsheet_text

Records = Iterator[dict[str, Any]]

_CALL = pa.struct({"name": pa.string(), "arguments": pa.string()})
_MESSAGE = pa.struct(
    {
        "role": pa.string(),
        "content": pa.string(),
        "tool_calls": pa.list_(_CALL),
        "reasoning": pa.string(),
        "images": pa.int64(),
    }
)
_SCHEMA = pa.schema(
    dict.fromkeys((*SCALARS, *NESTED), pa.string())
    | dict.fromkeys(("index", "step", "turns"), pa.int64())
    | dict.fromkeys(("reward", "score"), pa.float64())
    | {"success": pa.bool_(), "messages": pa.list_(_MESSAGE), "turn_rewards": pa.list_(pa.float64())}
)
_ROWS_IN_A_BATCH = 2048


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--format", choices=list(_WRITERS), help="default: as FILE ends, else jsonl")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: standard output")
    add_dump_options(parser)


def run(args: Namespace) -> int:
    ending = args.output.suffix.lower().removeprefix(".") if args.output else ""
    kind = args.format or (ending if ending in _WRITERS else "jsonl")
    if kind == "parquet" and not args.output and sys.stdout.isatty():
        raise UsageError("Parquet is not text; give -o FILE")
    catalog = open_path(args.path, args)
    records = (episode_record(episode) for dump in catalog.dumps for episode in stream_episodes(dump))
    if args.output:
        with output_file(args.output, protected=catalog.source_paths()) as file:
            _WRITERS[kind](records, file)
    else:
        sys.stdout.flush()
        _WRITERS[kind](records, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    return 0


def _write_jsonl(records: Records, file: BinaryIO) -> None:
    for record in records:
        # ASCII, so that no reader takes a character for a line break and no terminal obeys one.
        file.write(json.dumps(record, allow_nan=False).encode() + b"\n")


def _write_csv(records: Records, file: BinaryIO) -> None:
    text, to_terminal = io.TextIOWrapper(file, encoding="utf-8", newline=""), file.isatty()

    def spelled(cell: Any) -> Any:
        if isinstance(cell, list | dict):
            cell = json.dumps(cell, ensure_ascii=False)
        if not isinstance(cell, str):
            return cell
        return printable(spreadsheet_text(cell)) if to_terminal else spreadsheet_text(cell)

    writer = csv.writer(text)
    writer.writerow((*SCALARS, *NESTED))
    writer.writerows(map(spelled, record.values()) for record in records)
    text.detach()


def _write_parquet(records: Records, file: BinaryIO) -> None:
    flat = (
        record
        | {
            "group": None if record["group"] is None else str(record["group"]),
            "fields": json.dumps(record["fields"]),
        }
        for record in records
    )
    with pq.ParquetWriter(file, _SCHEMA, compression="zstd") as writer:
        while batch := list(islice(flat, _ROWS_IN_A_BATCH)):
            writer.write_table(pa.Table.from_pylist(batch, _SCHEMA))


_WRITERS = {"jsonl": _write_jsonl, "csv": _write_csv, "parquet": _write_parquet}
