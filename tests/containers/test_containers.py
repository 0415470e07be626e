"""Each container, packed or not, and the limits on what it may unpack to."""

import io
import json
import pickle
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rollout_core.containers import compression
from rollout_core.containers.opening import open_container
from rollout_core.errors import ReadError
from rollout_core.storage import LOCAL, StoredPath
from tests.support.packers import PACKERS

ROWS = [{"prompt": f"Question {number}?", "response": "Où?"} for number in range(300)]


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO(), compression="zstd", row_group_size=100)
    return buffer.getvalue()


def as_arrow(rows, new=pa.ipc.new_file):
    table, buffer = pa.Table.from_pylist(rows), io.BytesIO()
    with new(buffer, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table, 100)
    return buffer.getvalue()


def as_zip(rows):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, row in enumerate(rows):
            archive.writestr(f"{number}.json", json.dumps(row))
    return buffer.getvalue()


WRITERS = {
    "a.jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    "a.json": lambda rows: json.dumps(rows, indent=1).encode(),
    "a.csv": lambda rows: "".join(
        ",".join(cells) + "\n" for cells in [rows[0], *map(dict.values, rows)]
    ).encode(),
    "a.pkl": pickle.dumps,
    "a.parquet": as_parquet,
    "a.feather": as_arrow,
    "a.arrow": lambda rows: as_arrow(rows, pa.ipc.new_stream),
    "a.eval": as_zip,
}


def opened(path, content):
    path.write_bytes(content)
    container = open_container(StoredPath(LOCAL, path))
    if container.kind == "zip":
        container.chosen = container.names
    return container


def causes(path, content):
    faults = []
    try:
        list(opened(path, content).records(faults))
    except ReadError as error:
        return str(error)
    return " ".join(fault.cause for fault in faults)


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_rows_in_order_and_by_place_however_packed(tmp_path, name):
    content = WRITERS[name](ROWS)
    for ending, pack in {"": bytes, **PACKERS}.items():
        container, faults = opened(tmp_path / (name + ending), pack(content)), []
        records = list(container.records(faults))
        assert ([row for _, row, _ in records], faults) == (ROWS, []), ending
        places = [records[position][0] for position in (3, 257)]
        assert [row for _, row, _ in container.records_at(places)] == [ROWS[3], ROWS[257]], ending


@pytest.mark.parametrize("name", WRITERS)
def test_a_packed_file_that_is_cut_says_so(tmp_path, name):
    for ending, pack in PACKERS.items():
        packed = pack(WRITERS[name](ROWS))
        assert "cut short" in causes(tmp_path / (name + ending), packed[: len(packed) * 3 // 4]), ending


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.feather", "a.arrow", "a.eval", *(f"a.jsonl{e}" for e in PACKERS)]
)
def test_what_unpacks_to_far_more_than_its_size_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(compression, "_FREE_EXPANSION", 2**12)
    plain_name = compression.unpacked_name(name)
    content = WRITERS[plain_name]([{"prompt": "a" * 2**21, "response": ""}] * 3)
    packed = PACKERS.get(name.removeprefix(plain_name), bytes)(content)
    assert "unpacks to more than 500 times its size" in causes(tmp_path / name, packed)
