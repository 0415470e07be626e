import os
import sys

import numpy as np
import pytest
import torch

from rollout_core.dataproto import read_batch
from rollout_core.dataproto.source import BLOCK_BYTES, File
from rollout_core.dataproto.to_torch import to_tensordict
from rollout_core.errors import LensError, ReadError
from tests.dataproto.samples import jagged
from tests.support.dataproto_files import dataproto, pickled, write_dataproto

WIDE = np.arange(700 * 1000).reshape(700, 1000)


@pytest.fixture
def path(tmp_path):
    return write_dataproto(tmp_path / "dump", {"x": WIDE}, {}, {})


@pytest.fixture
def reads(monkeypatch):
    """The size of each read of a file."""
    sizes, read = [], File.read
    monkeypatch.setattr(File, "read", lambda file, start, size: sizes.append(size) or read(file, start, size))
    return sizes


def test_data_is_read_only_when_asked_for(path, reads):
    tensor = read_batch(path).tensors["x"]
    assert sum(reads) < 20_000
    reads.clear()
    assert tensor.row(-1).tolist() == WIDE[-1].tolist()
    assert reads == [WIDE[-1].nbytes]


@pytest.mark.parametrize("expected", [WIDE, WIDE.T], ids=["packed", "transposed"])
def test_chunks_cover_the_rows_in_small_reads(read, reads, expected):
    tensor = read(pickled(dataproto({"x": torch.from_numpy(expected)}, {}, {}, consolidate=False))).tensors[
        "x"
    ]
    blocks = list(tensor.chunks())
    assert np.array_equal(np.concatenate(blocks), expected)
    assert tensor.row_sums().tolist() == expected.sum(axis=1).tolist()
    assert max(reads) <= 2 * BLOCK_BYTES < expected.nbytes


def test_arrays_are_read_only(read):
    batch = read(pickled(dataproto({"x": torch.ones(2, 2, dtype=torch.bfloat16)}, {}, {})))
    array = batch.tensors["x"].array()
    assert (array.dtype, array.flags.writeable) == (np.float32, False)


def test_row_sums_do_not_overflow_or_round_in_the_stored_type(read):
    tensors = {"int8": np.full((1, 3), 100, np.int8), "half": np.full((1, 3), 60_000, np.float16)}
    batch = read(pickled(dataproto(tensors, {}, {})))
    assert [tensor.row_sums().tolist() for tensor in batch.tensors.values()] == [[300], [180_000]]


def test_a_row_that_does_not_exist(path):
    with pytest.raises(IndexError):
        read_batch(path).tensors["x"].row(700)


def test_a_jagged_tensor_is_no_array(read):
    tensor = read(pickled(dataproto({"x": jagged([[1, 2], [3]])}, {}, {}))).tensors["x"]
    assert tensor.shape == (2, None)
    with pytest.raises(ReadError, match="different lengths"):
        tensor.array()


@pytest.mark.parametrize("consolidate", [False, True])
def test_jagged_rows_on_the_last_axis(read, consolidate):
    values = torch.arange(10).reshape(2, 5)
    nested = torch.nested.nested_tensor_from_jagged(values, torch.tensor([0, 2, 5]), jagged_dim=2)
    batch = read(pickled(dataproto({"x": nested}, {}, {}, consolidate=consolidate)))
    expected = [[[0, 1], [5, 6]], [[2, 3, 4], [7, 8, 9]]]
    assert batch.tensors["x"].shape == (2, 2, None)
    assert [block[0].tolist() for block in batch.tensors["x"].chunks()] == expected
    assert [row.tolist() for row in to_tensordict(batch)["x"].unbind()] == expected


def test_jagged_rows_with_gaps(read):
    nested = torch.nested.nested_tensor_from_jagged(
        torch.arange(6), torch.tensor([0, 3, 6]), torch.tensor([1, 2])
    )
    tensor = read(pickled(dataproto({"x": nested}, {}, {}, consolidate=False))).tensors["x"]
    assert [tensor.row(0).tolist(), tensor.row(1).tolist()] == [[0], [3, 4]]


def replace_keeping_size_and_time(path):
    status = path.stat()
    other = write_dataproto(path.with_name("other"), {"x": WIDE + 1}, {}, {})
    os.utime(other, ns=(status.st_atime_ns, status.st_mtime_ns))
    other.replace(path)


def overwrite(path):
    status = path.stat()
    write_dataproto(path, {"x": WIDE + 1}, {}, {})
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + 10**10))


@pytest.mark.parametrize(
    "change", [os.unlink, lambda path: os.truncate(path, 100), replace_keeping_size_and_time, overwrite]
)
def test_a_file_that_changed_gives_an_error_and_no_data(path, change):
    batch = read_batch(path)
    earlier = batch.tensors["x"].array()
    change(path)
    for use in (batch.tensors["x"].array, batch.tensors["x"].row_sums, batch.verify):
        with pytest.raises(ReadError):
            use()
    assert np.array_equal(earlier, WIDE)


def test_to_tensordict_names_the_extra_that_it_needs(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensordict", None)
    with pytest.raises(LensError, match=r"rollout-lens\[torch\]"):
        to_tensordict(read_batch(path))
