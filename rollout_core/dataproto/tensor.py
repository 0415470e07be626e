"""Tensors whose data stays in the file until someone asks for it."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import prod
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollout_core.dataproto.limits import MAX_DIMENSIONS, MAX_REPEATED_ELEMENTS
from rollout_core.dataproto.source import BLOCK_BYTES, Span
from rollout_core.errors import ReadError

Array = NDArray[Any]

ITEM_BYTES = MappingProxyType(
    {"bool": 1, "bfloat16": 2, "complex64": 8, "complex128": 16}
    | {f"{kind}{8 * size}": size for kind in ("int", "uint") for size in (1, 2, 4, 8)}
    | {f"float{8 * size}": size for size in (2, 4, 8)}
)

_CHEAP_READ_BYTES = 2**16  # reading this much costs about as much as opening the file again


class Tensor(ABC):
    """Every array that comes out is read-only and in native byte order; bfloat16 is widened to float32."""

    dtype: str
    shape: tuple[int | None, ...]

    @property
    def jagged(self) -> bool:
        return None in self.shape

    @property
    def rows(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise ReadError("a tensor that should have rows is a single number")
        return self.shape[0]

    def array(self) -> Array:
        if self.jagged:
            raise ReadError("a tensor that should be rectangular has rows of different lengths")
        try:
            array = self._read()
        except MemoryError as error:
            raise ReadError(f"there is not enough memory for {self.elements:,} numbers") from error
        array.flags.writeable = False
        return array

    def row(self, index: int) -> Array:
        return self.lazy_row(range(self.rows)[index]).array()

    def chunks(self) -> Iterator[Array]:
        """Blocks of consecutive rows, a few MB each. A jagged tensor gives one row per block."""
        for index in range(self.rows):
            yield self.row(index)[np.newaxis]

    def row_sums(self) -> NDArray[np.float64]:
        return self._row_sums.copy()

    @cached_property
    def _row_sums(self) -> NDArray[np.float64]:
        if self.dtype.startswith("complex"):
            raise ReadError("a tensor that should hold real numbers holds complex ones")
        with np.errstate(all="ignore"):
            sums = [block.sum(axis=tuple(range(1, block.ndim)), dtype=np.float64) for block in self.chunks()]
        return np.concatenate([np.zeros(0), *sums])

    @property
    @abstractmethod
    def elements(self) -> int: ...

    @abstractmethod
    def lazy_row(self, index: int) -> "Tensor":
        """Row `index`, from 0 to `rows` - 1, still unread."""

    def _read(self) -> Array:
        return np.concatenate(list(self.chunks()))

    def __repr__(self) -> str:
        sizes = ", ".join("*" if size is None else str(size) for size in self.shape)
        return f"<{self.dtype} tensor [{sizes}]>"


@dataclass(eq=False, repr=False)
class Dense(Tensor):
    """A strided view. Make one from a file's numbers with `dense`, which checks them."""

    span: Span
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements, as is the offset
    offset: int
    big_endian: bool

    @property
    def elements(self) -> int:
        return prod(self.shape)

    def narrow(self, axis: int, start: int, length: int) -> "Dense":
        shape = (*self.shape[:axis], length, *self.shape[axis + 1 :])
        offset = self.offset + start * self.strides[axis]
        return Dense(self.span, self.dtype, shape, self.strides, offset, self.big_endian)

    def with_leading_axis(self) -> "Dense":
        return replace(self, shape=(1, *self.shape), strides=(0, *self.strides))

    def lazy_row(self, index: int) -> "Dense":
        offset = self.offset + index * self.strides[0]
        return Dense(self.span, self.dtype, self.shape[1:], self.strides[1:], offset, self.big_endian)

    def chunks(self) -> Iterator[Array]:
        step = max(1, BLOCK_BYTES // max(1, prod(self.shape[1:]) * ITEM_BYTES[self.dtype]))
        for start in range(0, self.rows, step):
            yield self.narrow(0, start, min(step, self.rows - start)).array()

    def stored(self) -> Span:
        """The bytes from the first element to the last."""
        if 0 in self.shape:
            return self.span.part(0, 0)
        reach = 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.span.part(self.offset * ITEM_BYTES[self.dtype], reach * ITEM_BYTES[self.dtype])

    def _read(self) -> Array:
        stored = self.stored()
        if stored.size > max(_CHEAP_READ_BYTES, 2 * self.elements * ITEM_BYTES[self.dtype]):
            return self._read_in_halves()
        flat = self._decode(stored.read())
        if not flat.size:
            return flat.reshape(self.shape)
        strides = [
            stride * flat.itemsize if size > 1 else 0
            for size, stride in zip(self.shape, self.strides, strict=True)
        ]
        return np.ndarray(self.shape, flat.dtype, flat, strides=strides)

    def _read_in_halves(self) -> Array:
        """Skip the gaps of a sparse view, such as one row of a transposed tensor."""
        axis = max((axis for axis, size in enumerate(self.shape) if size > 1), key=self.strides.__getitem__)
        half = self.shape[axis] // 2
        halves = self.narrow(axis, 0, half), self.narrow(axis, half, self.shape[axis] - half)
        return np.concatenate([view._read() for view in halves], axis=axis)

    def _decode(self, data: bytes) -> Array:
        native = np.dtype("uint16" if self.dtype == "bfloat16" else self.dtype)
        flat = np.frombuffer(data, native.newbyteorder(">" if self.big_endian else "<"))
        if self.dtype == "bfloat16":
            return (flat.astype(np.uint32) << 16).view(np.float32)
        return flat.astype(native, copy=False)


class Jagged(Tensor):
    """Rows cut from `values` along its axis `axis`."""

    def __init__(self, values: Dense, axis: int, starts: Sequence[int], lengths: Sequence[int]) -> None:
        if not 0 <= axis < len(values.shape) or not all(
            0 <= start <= start + length <= values.shape[axis]
            for start, length in zip(starts, lengths, strict=True)
        ):
            raise ReadError("damaged: the rows of a jagged tensor lie outside its values")
        self.dtype = values.dtype
        self.shape = (len(starts), *values.shape[:axis], None, *values.shape[axis + 1 :])
        self._values, self._axis, self._starts, self._lengths = values, axis, starts, lengths
        if sum(lengths) > values.shape[axis]:
            _check_claim(self.elements, values.span, values.dtype)

    @property
    def elements(self) -> int:
        return sum(self._lengths) * prod(size for size in self.shape[1:] if size is not None)

    def lazy_row(self, index: int) -> Dense:
        return self._values.narrow(self._axis, self._starts[index], self._lengths[index])


class Joined(Tensor):
    """The rows of several tensors, one after another. An axis on which they differ is ragged."""

    def __init__(self, parts: Sequence[Tensor], *, nested: bool = False) -> None:
        if not can_join(parts):
            raise ReadError("damaged: the rows of a tensor differ in type or in number of dimensions")
        self._parts = parts
        self._starts = [0, *accumulate(part.rows for part in parts)]
        axes = zip(*(part.shape[1:] for part in parts), strict=True)
        sizes = [axis[0] if len(set(axis)) == 1 else None for axis in axes]
        if nested and sizes and None not in sizes:
            sizes[0] = None
        self.dtype = parts[0].dtype
        self.shape = (self._starts[-1], *sizes)
        self._elements = sum(part.elements for part in parts)

    @property
    def elements(self) -> int:
        return self._elements

    def lazy_row(self, index: int) -> Tensor:
        part = bisect_right(self._starts, index) - 1
        return self._parts[part].lazy_row(index - self._starts[part])

    def chunks(self) -> Iterator[Array]:
        if self.jagged:
            return super().chunks()
        return (block for part in self._parts for block in part.chunks())

    def _read(self) -> Array:
        return np.concatenate([part.array() for part in self._parts])


def can_join(parts: Sequence[Tensor]) -> bool:
    return len({(part.dtype, len(part.shape)) for part in parts}) == 1


def checked_sizes(sizes: Any) -> tuple[int, ...]:
    """A shape or strides, as a file gives them."""
    if isinstance(sizes, list | tuple) and len(sizes) > MAX_DIMENSIONS:
        raise ReadError(f"over the limit: an array has more than {MAX_DIMENSIONS} dimensions")
    if not isinstance(sizes, list | tuple) or not all(
        type(size) is int and 0 <= size < 2**63 for size in sizes
    ):
        raise ValueError("not a shape")
    return tuple(sizes)


def packed_strides(shape: tuple[int, ...], *, fortran: bool = False) -> tuple[int, ...]:
    return tuple(prod(shape[:axis] if fortran else shape[axis + 1 :]) for axis in range(len(shape)))


def dense(
    span: Span, dtype: str, shape: Any, strides: Any = None, offset: Any = 0, *, big_endian: bool = False
) -> Dense:
    """A view of `span`. Without strides, the elements are packed in C order."""
    shape = checked_sizes(shape)
    strides = packed_strides(shape) if strides is None else checked_sizes(strides)
    if dtype not in ITEM_BYTES or len(strides) != len(shape) or type(offset) is not int or offset < 0:
        raise ValueError("not a view")
    # An empty axis counts as one, or a shape like (10**12, 0) would claim endless rows for nothing.
    _check_claim(prod(max(size, 1) for size in shape), span, dtype)
    tensor = Dense(span, dtype, shape, strides, offset, big_endian)
    tensor.stored()
    return tensor


def _check_claim(elements: int, span: Span, dtype: str) -> None:
    if elements > max(MAX_REPEATED_ELEMENTS, span.size // ITEM_BYTES[dtype]):
        raise ReadError(f"over the limit: a tensor claims {elements:,} elements and stores far fewer")


def packed(span: Span, dtype: str, shape: Any, *, fortran: bool = False, big_endian: bool = False) -> Dense:
    """A tensor that fills `span` exactly."""
    strides = packed_strides(checked_sizes(shape), fortran=True) if fortran else None
    tensor = dense(span, dtype, shape, strides, big_endian=big_endian)
    if tensor.stored().size != span.size:
        raise ReadError("damaged: an array's shape does not match the size of its data")
    return tensor
