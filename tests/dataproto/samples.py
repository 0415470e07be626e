"""Small valid files of every layout, written by the real libraries."""

import collections
import datetime
import io
import zipfile
from pathlib import PurePosixPath

import numpy as np

from tests.support.dataproto_files import DataProto, dataproto, object_array, pickled, saved


def jagged(rows):
    import torch

    return torch.nested.as_nested_tensor([torch.as_tensor(row) for row in rows], layout=torch.jagged)


def numpy_entry(array):
    import torch

    return array.dtype.name, torch.Size(array.shape), array.reshape(-1).view(np.uint8)


def rezipped(archive: bytes, changes: dict[str, bytes], compression=zipfile.ZIP_STORED) -> bytes:
    """The archive with some members replaced, and checksums to match."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(result, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name.partition("/")[2], old.read(name)))
    return result.getvalue()


def sample_files() -> dict[str, bytes]:
    import torch
    from PIL import Image
    from tensordict import NonTensorStack, TensorDict

    scores = np.arange(6, dtype=np.float32).reshape(2, 3)
    tensors = {"scores": scores, "ids": jagged([[1, 2], [3]])}
    columns = {"uid": ["a", "é"], "acc": np.array([0.0, 1.0]), "chat": [[{"role": "user"}], np.arange(2)]}
    odd_columns = {
        "text": np.array([["a", "bc"], ["d", ""]], order="F"),
        "when": np.array(["2025-01-01", "NaT"], dtype="M8[D]"),
        "record": np.array([(1, 2.0), (3, 4.0)], dtype=[("a", ">i2"), ("b", "f4")]),
    }
    meta = {
        "mean": np.float32(0.5),
        "loss": torch.ones(2, dtype=torch.bfloat16),
        "image": Image.new("1", (2, 2)),
        "when": datetime.datetime(2025, 1, 2, tzinfo=datetime.UTC),
        "path": PurePosixPath("/a/b"),
        "sets": ({1}, frozenset({2}), collections.Counter("aa"), {(1, 2): 2**70}, list(range(250, 270))),
    }
    entries = {"scores": numpy_entry(scores), "ids": ("jagged", [numpy_entry(np.arange(n)) for n in (1, 2)])}
    stacked = {"uid": NonTensorStack("a", "b"), "aux": {"x": torch.ones(2)}, "note": "hi"}
    return {
        "consolidated": pickled(dataproto(tensors, columns, {"step": 1})),
        "unconsolidated": pickled(dataproto(tensors, {}, {}, consolidate=False), protocol=3),
        "nested": pickled(DataProto(saved(TensorDict(stacked, [2]).consolidate()), {}, {})),
        "numpy method": pickled(
            DataProto(((2,), None, entries), {"uid": object_array("ab")}, {}), protocol=5
        ),
        "odd values": pickled(DataProto(None, odd_columns, meta)),
        "protocol 2": pickled(DataProto(None, odd_columns, meta), protocol=2),
        "list": pickled([dataproto({"scores": scores[:, :n]}, {"uid": ["a", "b"]}, {}) for n in (2, 3)]),
        "torch.save": saved(dataproto({"scores": scores}, columns, {})),
        "tq_batch": saved({"tensordict": TensorDict(stacked, [2]), "global_steps": 3}),
    }
