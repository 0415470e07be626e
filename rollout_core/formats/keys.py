"""Episode keys. Users' labels hang on them, so nothing here may ever change its result.

A key is the XXH3 hash, of 128 bits, of what the file says: a row's own bytes where it has some, as a line
of JSON does, and otherwise its values as `ValueHasher` spells them.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from xxhash import xxh3_128_hexdigest

from rollout_core.dataproto import Opaque, Picture, Tensor
from rollout_core.errors import ReadError

_DEEPEST = 32
_SMALL_TENSOR = 16  # elements; a larger one inside a value is known by its shape alone
_MOST_CHARACTERS = 2**32
_EXACT_INTEGERS = range(-(2**63), 2**64)  # beyond them, some JSON parsers give a float


def row_key(raw: Any) -> str:
    """Of a row as its container found it."""
    return xxh3_128_hexdigest(raw.strip()) if type(raw) is bytes else ValueHasher().key(raw)


def line_keys(lines: Iterable[bytes]) -> list[str]:
    """`row_key` of each."""
    return list(map(xxh3_128_hexdigest, map(bytes.strip, lines)))


class ValueHasher:
    """Hashes plain values in a time that grows with their size in memory, however much of it is shared."""

    def __init__(self, most_characters: int = _MOST_CHARACTERS) -> None:
        self._left = most_characters
        self._known: dict[int, str] = {}
        self._held: list[Any] = []  # so that no id in `_known` is used again

    def key(self, *values: Any) -> str:
        return self._joined(values, 0)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise ReadError(
                "over the limit: its values unfold to far more text than a file of its size holds"
            )

    def _joined(self, items: Any, depth: int) -> str:
        parts = [item if type(item) is str else self._spelled(item, depth + 1) for item in items]
        self.spend(len(parts) + sum(map(len, parts)))
        return xxh3_128_hexdigest("\0".join(parts).encode("utf-8", "surrogatepass"))

    def _spelled(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind is list or kind is tuple or isinstance(value, dict):
            return self._known.get(id(value)) or self._container(value, depth)
        if kind is float:
            return "\1f" + float.hex(value)
        if kind is int:
            return (
                f"\1i{value}"
                if value in _EXACT_INTEGERS or abs(value) > 1e300
                else "\1f" + float(value).hex()
            )
        if value is None or kind is bool:
            return f"\1{value}"
        return self._known.get(id(value)) or self._remembered(value, self._other(value, depth))

    def _container(self, value: Any, depth: int) -> str:
        if depth > _DEEPEST:
            return "\1deep"
        self._held.append(value)
        self._known[id(value)] = "\1cycle"
        if isinstance(value, dict):
            text = "\1{" + self._joined(chain.from_iterable(value.items()), depth)
        else:
            text = f"\1[{len(value)}" + self._joined(value, depth)
        self._known[id(value)] = text
        return text

    def _other(self, value: Any, depth: int) -> str:
        if isinstance(value, bytes | Picture):
            return "\1b" + xxh3_128_hexdigest(value if isinstance(value, bytes) else value.data)
        if isinstance(value, Tensor):
            small = not value.jagged and value.elements <= _SMALL_TENSOR and len(value.shape) < _DEEPEST
            return "\1t" + self._joined(
                [value.shape, value.array().ravel().tolist() if small else None], depth
            )
        if isinstance(value, Opaque):  # its module may move, as numpy's did
            return "\1o" + value.name.rpartition(".")[2]
        return f"\1s{value}"

    def _remembered(self, value: Any, text: str) -> str:
        self._held.append(value)
        self._known[id(value)] = text
        return text


def ids_key(ids: Any) -> str:
    """Of an array of token ids, whatever the width of its integers."""
    return xxh3_128_hexdigest(ids.astype("<i8" if ids.dtype.kind in "biu" else "<c16", copy=False).tobytes())


class DistinctKeys:
    """Gives identical rows of one dump different keys: each repeat gets the hash of the key before.

    The first keeps its key, so a dump that grows changes none. The keys of pieces that were read apart,
    added again in order, come out as if the dump had been read in one pass.
    """

    def __init__(self) -> None:
        self._last_repeat: dict[str, str] = {}

    def add_all(self, keys: list[str]) -> list[str]:
        new = dict(zip(keys, keys, strict=True))
        if len(new) < len(keys) or not self._last_repeat.keys().isdisjoint(new):
            return list(map(self.add, keys))
        self._last_repeat |= new
        return keys

    def add(self, key: str) -> str:
        known = self._last_repeat
        if key not in known:
            known[key] = key
            return key
        free = known[key]
        while free in known:
            later = known[free]
            free = xxh3_128_hexdigest(free.encode()) if later == free else later
        known[key] = known[free] = free
        return free
