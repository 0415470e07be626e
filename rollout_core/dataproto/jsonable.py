"""Any decoded value as one that JSON can hold, in bounded time and size."""

from math import isfinite, prod
from typing import Any

from rollout_core.dataproto.tensor import Tensor
from rollout_core.dataproto.values import Opaque, Picture, sketch
from rollout_core.errors import ReadError
from rollout_core.text import count_of, encodable

_CUT = "…"
_CYCLE = "<cycle>"
_MAX_DEPTH = 200  # JSON encoders refuse little more, and the copy recurses
_SMALL_TENSOR = 256
_CHARACTERS_PER_ITEM = 256
_INTEGERS = range(-(2**63), 2**64)  # what JSON encoders accept


def plain(value: Any, *, max_items: int = 100_000, max_depth: int = 32) -> Any:
    """A copy made of None, bool, int, finite float, encodable str, list, and dict with str keys.

    It has at most about `max_items` values in all, in at most `max_depth` levels of containers. What is
    left out is marked with "…", and a container inside itself is "<cycle>". Text is whole the first time;
    a long text that is used again counts as many values.
    """
    return _Copier(max_items).copy(value, min(max_depth, _MAX_DEPTH))


def key_text(key: Any) -> str:
    return encodable(key) if isinstance(key, str) else sketch(key)


class _Copier:
    def __init__(self, max_items: int) -> None:
        self._left = max_items
        self._open: set[int] = set()
        self._long_texts: set[int] = set()

    def copy(self, value: Any, depth: int) -> Any:
        self._left -= 1
        if isinstance(value, str):
            return self._text(value)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            return value if value in _INTEGERS else self._describe(value)
        if isinstance(value, float):
            return float(value) if isfinite(value) else None
        if isinstance(value, dict | list | tuple):
            return self._container(value, depth)
        if isinstance(value, Tensor):
            return self._tensor(value, depth)
        if isinstance(value, bytes):
            return f"<{count_of(len(value), 'byte')}>"
        return self._describe(value)

    def _describe(self, value: Any) -> str:
        text = repr(value) if isinstance(value, Opaque | Picture) else encodable(str(value))
        self._left -= len(text) // 16
        return text

    def _text(self, text: str) -> str:
        if len(text) > _CHARACTERS_PER_ITEM:
            if id(text) in self._long_texts:
                allowed = (max(self._left, 0) + 1) * _CHARACTERS_PER_ITEM
                self._left -= len(text) // _CHARACTERS_PER_ITEM
                return encodable(text if len(text) <= allowed else text[:allowed] + _CUT)
            self._long_texts.add(id(text))
        return encodable(text)

    def _container(self, value: dict[Any, Any] | list[Any] | tuple[Any, ...], depth: int) -> Any:
        if id(value) in self._open:
            return _CYCLE
        if depth <= 0:
            return f"{_CUT} {count_of(len(value), 'item')}"
        self._open.add(id(value))
        result = self._dict(value, depth - 1) if isinstance(value, dict) else self._list(value, depth - 1)
        self._open.remove(id(value))
        return result

    def _list(self, items: list[Any] | tuple[Any, ...], depth: int) -> list[Any]:
        result: list[Any] = []
        for item in items:
            if self._left <= 0:
                return [*result, f"{_CUT} {len(items) - len(result):,} more"]
            result.append(self.copy(item, depth))
        return result

    def _dict(self, items: dict[Any, Any], depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, item in items.items():
            name = _CUT if self._left <= 0 else self._text(key) if isinstance(key, str) else key_text(key)
            while name in result:
                name += f" ({len(result) + 1})"
            if self._left <= 0:
                return result | {name: f"{len(items) - len(result):,} more"}
            result[name] = self.copy(item, depth)
        return result

    def _tensor(self, tensor: Tensor, depth: int) -> Any:
        size = prod(size or 1 for size in tensor.shape)
        if tensor.jagged or size > min(_SMALL_TENSOR, self._left + 1) or len(tensor.shape) > depth:
            return repr(tensor)
        try:
            return self.copy(tensor.array().tolist(), depth)
        except ReadError:
            return repr(tensor)
