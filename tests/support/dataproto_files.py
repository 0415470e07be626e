"""Writing DataProto files as verl does, with the real torch and tensordict and without verl."""

import io
import pickle
import sys
import types
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest


class DataProto:
    """Pickles as verl's class of this name: no arguments, then (batch, non_tensor_batch, meta_info)."""

    __module__ = "verl.protocol"

    def __init__(self, batch, non_tensor_batch, meta_info):
        self.state = (batch, non_tensor_batch, meta_info)

    def __getstate__(self):
        return self.state


@contextmanager
def verl_importable():
    """Pickle insists on finding a class under the name that it writes."""
    modules = {name: types.ModuleType(name) for name in ("verl", "verl.protocol")}
    modules["verl.protocol"].DataProto = DataProto
    hidden = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(hidden)


def saved(value) -> bytes:
    """What torch.save writes."""
    torch = pytest.importorskip("torch")

    buffer = io.BytesIO()
    with verl_importable():
        torch.save(value, buffer)
    return buffer.getvalue()


def pickled(value, protocol=4) -> bytes:
    with verl_importable():
        return pickle.dumps(value, protocol)


def object_array(items) -> np.ndarray:
    """One element per item, even where the items are lists of one length."""
    array = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def dataproto(tensors, columns, meta, *, consolidate=True) -> DataProto:
    """A list in `columns` becomes a 1-D object array; an array is stored as it is."""
    torch = pytest.importorskip("torch")
    from tensordict import TensorDict

    batch = None
    if tensors:
        entries = {
            name: torch.from_numpy(tensor.copy()) if isinstance(tensor, np.ndarray) else tensor
            for name, tensor in tensors.items()
        }
        batch = TensorDict(entries, batch_size=[next(iter(entries.values())).shape[0]])
        if consolidate:
            batch = batch.contiguous().consolidate()
    arrays = {
        name: column if isinstance(column, np.ndarray) else object_array(column)
        for name, column in columns.items()
    }
    return DataProto(saved(batch), arrays, meta)


def write_dataproto(path: Path, tensors: dict, columns: dict, meta: dict) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickled(dataproto(tensors, columns, meta)))
    return path
