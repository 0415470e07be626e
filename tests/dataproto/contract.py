"""What must hold for every Batch, whatever bytes it came from. Shared by the tests and the fuzzer."""

import json
from contextlib import suppress
from itertools import islice

from rollout_core.dataproto import Opaque, Picture, Tensor, plain
from rollout_core.errors import ReadError

SCALARS = (type(None), bool, int, float, str, bytes)


def check_batch(batch):
    assert batch.rows == sum(rows for rows, _ in batch.parts)
    assert batch.columns.keys() == batch.column_types.keys()
    assert all(type(name) is str for name in (*batch.tensors, *batch.columns, *batch.meta))
    assert all(type(column) is list for column in batch.columns.values())
    assert all(tensor.shape[0] == batch.rows for tensor in batch.tensors.values())
    everything = [dict(batch.tensors), dict(batch.columns), batch.meta]
    check_values(everything)
    json.dumps(plain(everything, max_items=2000), allow_nan=False, ensure_ascii=False).encode()
    with suppress(ReadError):
        batch.verify()


def check_values(root):
    waiting, seen = [root], set()
    while waiting:
        value = waiting.pop()
        if type(value) in SCALARS or id(value) in seen:
            continue
        seen.add(id(value))
        if type(value) is dict:
            waiting += [*value, *value.values()]
        elif type(value) in (list, tuple):
            waiting += value
        elif isinstance(value, Opaque):
            assert len(repr(value)) <= 300
            waiting += [value.args, value.state, value.items]
        elif isinstance(value, Picture):
            assert type(value.data) is bytes
        else:
            assert isinstance(value, Tensor), type(value)
            check_tensor(value)


def check_tensor(tensor):
    if not tensor.shape:
        assert tensor.array().shape == ()
    elif tensor.elements < 100_000 and tensor.rows < 1000:
        assert sum(block.size for block in tensor.chunks()) == tensor.elements
        assert tensor.jagged or tensor.array().shape == tensor.shape
        assert tensor.dtype.startswith("complex") or tensor.row_sums().shape == (tensor.rows,)
    else:
        assert all(block.ndim == len(tensor.shape) for block in islice(tensor.chunks(), 2))
