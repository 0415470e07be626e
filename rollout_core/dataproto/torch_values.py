"""torch's storages and tensors, rebuilt from checked ingredients. A storage is a flat Dense."""

from itertools import pairwise
from types import MappingProxyType
from typing import Any

from rollout_core.dataproto.limits import Budget
from rollout_core.dataproto.source import Span
from rollout_core.dataproto.tensor import ITEM_BYTES, Dense, Jagged, dense, packed
from rollout_core.dataproto.values import class_name
from rollout_core.errors import ReadError

_STORAGE_DTYPES = MappingProxyType(
    {
        "UntypedStorage": "uint8",
        "ByteStorage": "uint8",
        "CharStorage": "int8",
        "ShortStorage": "int16",
        "IntStorage": "int32",
        "LongStorage": "int64",
        "HalfStorage": "float16",
        "BFloat16Storage": "bfloat16",
        "FloatStorage": "float32",
        "DoubleStorage": "float64",
        "BoolStorage": "bool",
        "ComplexFloatStorage": "complex64",
        "ComplexDoubleStorage": "complex128",
    }
)


def dtype_name(text: Any) -> str:
    """`dtype_name("torch.int64")` is "int64"."""
    if type(text) is not str:
        raise TypeError("not a dtype")
    name = text[:32].removeprefix("torch.")
    if name not in ITEM_BYTES:
        raise ValueError(f"tensors of type {name!r} are not supported")
    return name


def storage(identifier: Any, data: Span, *, big_endian: bool = False) -> Dense:
    """`identifier` is ("storage", class, key, device, element count, ...)."""
    return packed(
        data, _STORAGE_DTYPES[class_name(identifier[1]) or ""], identifier[4:5], big_endian=big_endian
    )


def view(args: tuple[Any, ...], *, names_dtype: bool) -> Dense:
    """The arguments of `_rebuild_tensor_v2`, or of `_v3`, which adds a dtype before the flags."""
    base, offset, shape, strides = args[:4]
    flags = args[7:] if names_dtype else args[6:]
    if not isinstance(base, Dense) or any(flags):
        raise ValueError("not a storage, or a view that is lazily negated or conjugated")
    dtype = dtype_name(args[6]) if names_dtype else base.dtype
    return dense(base.span, dtype, shape, strides, offset, big_endian=base.big_endian)


def jagged(values: Any, offsets: Any, lengths: Any, ragged_dimension: Any, budget: Budget) -> Jagged:
    """`ragged_dimension` counts the rows as dimension 0. tensordict 0.10 does not store it."""
    if not isinstance(values, Dense):
        raise TypeError("a jagged tensor has no values")
    bounds = _integers(offsets, budget)
    if lengths is not None:
        sizes = _integers(lengths, budget)
    else:
        sizes = [stop - start for start, stop in pairwise(bounds)]
    if ragged_dimension is not None:
        axis = int(ragged_dimension) - 1
    elif lengths is None and bounds[-1] in values.shape:
        axis = values.shape.index(bounds[-1])
    elif lengths is not None or len(values.shape) == 1:
        axis = 0
    else:
        raise ReadError("damaged: the rows of a jagged tensor fit no axis of its values")
    return Jagged(values, axis, bounds[:-1], sizes)


def _integers(tensor: Any, budget: Budget) -> list[int]:
    if not isinstance(tensor, Dense) or len(tensor.shape) != 1 or tensor.dtype not in ("int32", "int64"):
        raise TypeError("a jagged tensor has no offsets")
    budget.spend(tensor.rows)
    return list(tensor.array().tolist())
