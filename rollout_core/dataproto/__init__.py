"""The bytes of a verl DataProto file to plain values and lazy tensors, running nothing that it names."""

import importlib
from typing import TYPE_CHECKING, Any

from rollout_core.dataproto.jsonable import plain
from rollout_core.dataproto.tensor import Tensor
from rollout_core.dataproto.values import Opaque, Picture

if TYPE_CHECKING:
    from rollout_core.dataproto.batch import Batch
    from rollout_core.dataproto.reading import is_pickle, read_batch

__all__ = ["Batch", "Opaque", "Picture", "Tensor", "is_pickle", "plain", "read_batch"]

# Every command needs the types above. Only one that opens a pickle needs the decoder.
_DECODER = {"Batch": "batch", "is_pickle": "reading", "read_batch": "reading"}


def __getattr__(name: str) -> Any:
    if name not in _DECODER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_DECODER[name]}"), name)
