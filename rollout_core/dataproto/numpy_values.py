"""numpy's dtypes, scalars and arrays, rebuilt from checked ingredients.

numpy's own constructors trust the pickle enough to take its bytes for pointers, so none of them sees it.
"""

import re
from dataclasses import dataclass
from math import prod
from struct import Struct
from types import MappingProxyType
from typing import Any

import numpy as np

from rollout_core.dataproto.limits import Budget
from rollout_core.dataproto.tensor import checked_sizes, packed
from rollout_core.dataproto.values import claim_bytes
from rollout_core.errors import ReadError

_CODE = re.compile(r"([biufcOSUVMm])([0-9]{1,10})")
_TIME_UNITS = frozenset({"Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"})
_STRUCT_CODES = MappingProxyType(
    {"b1": "?", "i1": "b", "i2": "h", "i4": "i", "i8": "q", "u1": "B", "u2": "H", "u4": "I", "u8": "Q"}
    | {"f2": "e", "f4": "f", "f8": "d"}
)
_TENSOR_DTYPES = MappingProxyType({code: np.dtype(code).name for code in (*_STRUCT_CODES, "c8", "c16")})
_HAS_OBJECTS = 0x02  # NPY_LIST_PICKLE


@dataclass(frozen=True)
class DType:
    label: str  # as numpy prints it
    code: str  # byte order, kind and size, as in "<i4"
    size: int
    fields: tuple[tuple[str, "DType", int], ...] = ()

    @property
    def kind(self) -> str:
        return self.code[1]

    @property
    def tensor_dtype(self) -> str | None:
        return _TENSOR_DTYPES.get(self.code[1:])


class NumpyValues:
    """A dtype becomes its label, a numeric array a Tensor, and any other array nested lists."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._dtypes: dict[str, DType] = {}
        self._scalars: dict[str, Struct] = {}
        # By id: the array, held so that its id is not used again, its dtype and its shape.
        self._arrays: dict[int, tuple[Any, str, tuple[int, ...]]] = {}

    def stored_type(self, array: Any) -> tuple[str, tuple[int, ...]] | None:
        """The dtype and shape of the numpy array that this value was made from, if it was."""
        entry = self._arrays.get(id(array))
        return entry[1:] if entry else None

    def dtype(self, args: tuple[Any, ...], state: Any) -> str:
        match = _CODE.fullmatch(args[0])
        order = state[1]
        if not match or order not in ("<", ">", "|"):
            raise ValueError("not a dtype")
        kind, size = match[1], int(match[2]) * (4 if match[1] == "U" else 1)
        code = order + match[0]
        if kind in "Mm":
            unit, step = state[8][1][0].decode(), state[8][1][1]
            code += f"[{step:d}{unit}]" if unit in _TIME_UNITS else ""
        if kind != "V":
            return self._remember(DType(str(np.dtype(code)), code, size))
        if state[7] & _HAS_OBJECTS:
            return self._remember(DType("object", "|O8", 8))
        return self._remember(self._record(size, state[3] or (), state[4]))

    def string_dtype(self) -> str:
        return self._remember(DType("StringDType()", "|O8", 8))

    def scalar(self, args: tuple[Any, ...]) -> Any:
        label, data = args
        if type(label) is str and (number := self._scalars.get(label)) and type(data) is bytes:
            return number.unpack(data)[0]
        dtype = self._find(label)
        return data if dtype.kind == "O" else self._decode(dtype, claim_bytes(data).read(), 1)[0]

    def array(self, label: Any, shape: Any, data: Any, *, fortran: bool) -> Any:
        dtype, shape = self._find(label), checked_sizes(shape)
        array: Any
        if name := dtype.tensor_dtype:
            array = packed(claim_bytes(data), name, shape, fortran=fortran, big_endian=dtype.code[0] == ">")
        else:
            self._budget.spend(prod(max(size, 1) for size in shape) * max(len(shape), 1))
            if dtype.kind != "O":
                items = self._decode(dtype, claim_bytes(data).read(), prod(shape))
                if fortran:
                    items = [items[at] for at in np.arange(len(items)).reshape(shape, order="F").flat]
            elif type(data) is list and len(data) == prod(shape):
                items = data  # in C order, whatever the Fortran flag says
            else:
                raise ReadError("damaged: an array's shape does not match the number of its items")
            array = _nest(items, shape)
        if shape:
            self._arrays[id(array)] = array, dtype.label, shape
        return array

    def _record(self, size: int, names: Any, layout: Any) -> DType:
        self._budget.spend(len(names))
        if any(type(name) is not str for name in names):
            raise TypeError("a field has no name")
        self._budget.spend(sum(map(len, names)))
        fields = tuple((name, self._find(layout[name][0]), layout[name][1]) for name in names)
        if not fields or any(field.fields for _, field, _ in fields):
            return DType(f"|V{size}", f"|V{size}", size)
        if any(type(start) is not int or not 0 <= start <= size - field.size for _, field, start in fields):
            raise ValueError("a field lies outside its record")
        return DType(str([(name, field.code) for name, field, _ in fields]), f"|V{size}", size, fields)

    def _remember(self, dtype: DType) -> str:
        known = self._dtypes.setdefault(dtype.label, dtype)
        if known.fields and known != dtype:
            raise ValueError("two record layouts share one label")
        if code := _STRUCT_CODES.get(known.code[1:]):
            self._scalars[known.label] = Struct(known.code[0].replace("|", "<") + code)
        return known.label

    def _find(self, label: Any) -> DType:
        if type(label) is not str:
            raise TypeError("not a dtype")
        return self._dtypes[label]

    def _decode(self, dtype: DType, data: bytes, count: int) -> list[Any]:
        self._budget.spend(count + len(data))
        # A string type of size 0 may still come with one character of padding.
        if dtype.size and len(data) != count * dtype.size:
            raise ReadError("damaged: an array's shape does not match the size of its data")
        if dtype.kind in "Mm" or dtype.tensor_dtype:
            items = np.frombuffer(data, dtype.code)
            return [str(item) for item in items] if dtype.kind in "Mmc" else list(items.tolist())
        cells = [data[at * dtype.size : (at + 1) * dtype.size] for at in range(count)]
        if dtype.kind == "U":
            encoding = "utf-32-be" if dtype.code[0] == ">" else "utf-32-le"
            return [cell.decode(encoding, "surrogatepass").rstrip("\0") for cell in cells]
        if dtype.kind == "S":
            return [cell.rstrip(b"\0") for cell in cells]
        return [self._fields(dtype, cell) for cell in cells] if dtype.fields else cells

    def _fields(self, dtype: DType, cell: bytes) -> dict[str, Any]:
        return {
            name: self._decode(field, cell[start : start + field.size], 1)[0]
            for name, field, start in dtype.fields
        }


def _nest(items: list[Any], shape: tuple[int, ...]) -> Any:
    if not shape:
        return items[0]
    nested = items[:]
    for axis in range(len(shape) - 1, 0, -1):
        size = shape[axis]
        nested = [nested[at * size : (at + 1) * size] for at in range(prod(shape[:axis]))]
    return nested
