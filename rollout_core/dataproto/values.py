"""The values, other than tensors, that stand in for objects of other libraries."""

from itertools import islice
from typing import Any

from rollout_core.dataproto.source import Span
from rollout_core.text import one_line, shorten

_SHOWN_ITEMS = 6
_SHOWN_CHARACTERS = 60
_REPR_CHARACTERS = 300


class Opaque:
    """An object that the file asked for and that was never made: only its ingredients.

    `items` holds what was appended to it, and a (key, value) pair for each item that was set.
    """

    __slots__ = ("args", "items", "name", "state")

    def __init__(self, name: str, args: tuple[Any, ...] = (), state: Any = None) -> None:
        self.name = name
        self.args = args
        self.state = state
        self.items: list[Any] = []

    def __repr__(self) -> str:
        return sketch(self)


class Global(Opaque):
    """A class or function that the file names."""

    __slots__ = ()


class Blob(Opaque):
    """A long bytes value, left in the file because it is most likely the data of tensors."""

    __slots__ = ("claimed", "span")

    def __init__(self, span: Span) -> None:
        super().__init__("bytes", (span.size,))
        self.span = span
        self.claimed = False


class Picture:
    """A PIL image. `PIL.Image.frombytes(mode, size, data)` makes it again."""

    __slots__ = ("_pixels", "mode", "palette", "size")

    def __init__(
        self, mode: str, size: tuple[int, int], data: bytes | Span, palette: list[int] | None = None
    ) -> None:
        self.mode = mode
        self.size = size
        self.palette = palette
        self._pixels = Span.of(data) if isinstance(data, bytes) else data

    @property
    def data(self) -> bytes:
        """The raw pixels. Like a tensor's data, they are read from the file each time."""
        return self._pixels.read()

    def __repr__(self) -> str:
        return f"<{self.mode} image, {self.size[0]}×{self.size[1]}>"


def claim_bytes(value: Any) -> Span:
    """The range of a bytes value, which the caller takes over: it need not be loaded as a value."""
    if isinstance(value, Blob):
        value.claimed = True
        return value.span
    if isinstance(value, bytes):
        return Span.of(value)
    raise TypeError("bytes are missing")


def class_name(value: Any) -> str | None:
    """The last part of an Opaque's name, which survives modules being moved and libraries being forked."""
    return value.name.rpartition(".")[2] if isinstance(value, Opaque) else None


def sketch(value: Any) -> str:
    """Like `repr`, but short and quick whatever the value holds."""
    return shorten(_sketch(value, depth=3), _REPR_CHARACTERS)


def _sketch(value: Any, depth: int) -> str:
    if isinstance(value, str | bytes):
        return repr(value[:_SHOWN_CHARACTERS]) + ("…" if len(value) > _SHOWN_CHARACTERS else "")
    if not isinstance(value, Opaque | dict | list | tuple):
        return shorten(repr(value), _SHOWN_CHARACTERS)
    if isinstance(value, Global):
        return one_line(value.name)
    if depth == 0:
        return "…"
    if isinstance(value, Opaque):
        rest = [part for part in (value.state, value.items or None) if part is not None]
        return f"{one_line(value.name)}({_sketch_all([*value.args[: _SHOWN_ITEMS + 1], *rest], depth)})"
    if isinstance(value, dict):
        pairs = islice(value.items(), _SHOWN_ITEMS)
        shown = ", ".join(f"{_sketch(key, 0)}: {_sketch(item, depth - 1)}" for key, item in pairs)
        return "{" + shown + (", …}" if len(value) > _SHOWN_ITEMS else "}")
    return f"[{_sketch_all(value, depth)}]" if isinstance(value, list) else f"({_sketch_all(value, depth)})"


def _sketch_all(values: list[Any] | tuple[Any, ...], depth: int) -> str:
    shown = ", ".join(_sketch(value, depth - 1) for value in values[:_SHOWN_ITEMS])
    return shown + (", …" if len(values) > _SHOWN_ITEMS else "")
