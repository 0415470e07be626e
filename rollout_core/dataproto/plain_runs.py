"""Long runs of opcodes that only build text, numbers, lists and dicts, left to Python's C unpickler.

That is ten times quicker than our own machine, and safe on these opcodes alone: none names or calls
anything, makes a tuple, or gives a memo index to fill, and each length is checked against the bytes at hand.
"""

import functools
import io
import pickle
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from struct import Struct
from typing import Any, NoReturn

import numpy as np

from rollout_core.dataproto.hashing import HashGuard
from rollout_core.errors import ReadError

_UINT32, _UINT64 = Struct("<I"), Struct("<Q")
_FRAME, _BINUNICODE = 0x95, 0x58
_FRAME_BYTES = 9
_NEXT_VALUE = pickle.NONE + pickle.BINPERSID
_HAND_BACK_A_LEVEL = pickle.LIST + pickle.BINPERSID + pickle.POP
_HARMLESS_KEYS = frozenset({str, float, bool, bytes, list, dict, type(None)})


class NotPlainError(Exception):
    """The C unpickler gave up, perhaps after changing some values. Read the file again without it."""


@functools.cache
def _plain_opcodes() -> re.Pattern[bytes]:
    texts = b"|".join(b"\\x%02x.{%d}" % (size, size) for size in range(256))
    # MEMOIZE, EMPTY_DICT, MARK, SETITEMS, EMPTY_LIST, APPENDS, SETITEM, APPEND, NONE, NEWTRUE and NEWFALSE.
    bare = rb"[\x94}(u\]esaN\x88\x89]*+"
    # LONG_BINGET, BINGET, SHORT_BINUNICODE, BINFLOAT, BININT1, BININT2 and BININT.
    with_argument = rb"(?:j....|h.|\x8c(?:%b)|G........|K.|M..|J....)" % texts
    return re.compile(rb"%b(?:%b%b)*+" % (bare, with_argument, bare), re.DOTALL)


def plain_prefix(data: bytes) -> tuple[list[bytes], int]:
    """The whole plain opcodes with which `data` begins, without frame headers, and where they end."""
    match, pieces = _plain_opcodes().match, []
    start, at, size, length_at = 0, 0, len(data), _UINT32.unpack_from
    while (found := match(data, at)) and (at := found.end()) + _FRAME_BYTES <= size:
        if data[at] == _BINUNICODE and (end := at + 5 + length_at(data, at + 1)[0]) <= size:
            at = end
        elif data[at] == _FRAME:
            pieces.append(data[start:at])
            start = at = at + _FRAME_BYTES
        else:
            break
    return [*pieces, data[start:at]], at


class PlainRunner:
    """Takes over the machine's state for a run, and hands it back. Its own memo lasts from run to run."""

    def __init__(self, guard: HashGuard) -> None:
        self._guard = guard
        self._exchange = _Exchange()
        self._unpickler = _NamelessUnpickler(self._exchange)
        self._shared = 0  # slots of the machine's memo that it has too
        self._outdated: set[int] = set()

    def note_change(self, slot: int) -> None:
        """The machine has put another value into a slot of its memo."""
        if slot < self._shared:
            self._outdated.add(slot)

    def run(self, opcodes: bytes, memo: list[Any], levels: list[list[Any]]) -> list[list[Any]]:
        """`levels` is the stack, cut at its marks. Returns the new one, and adds to `memo`."""
        slots = [*self._outdated, *range(self._shared, len(memo))]
        values = [*map(memo.__getitem__, slots), *chain.from_iterable(levels)]
        self._check_as_keys(values)
        stores = b"".join(
            [_NEXT_VALUE + pickle.LONG_BINPUT + _UINT32.pack(slot) + pickle.POP for slot in slots]
        )
        # The first mark fences off the value by which the bottom of the stack is known.
        stack = b"".join([pickle.MARK + _NEXT_VALUE * len(level) for level in levels])
        self._exchange.begin(pickle.MARK + _NEXT_VALUE + stores + stack + opcodes, values)
        try:
            self._unpickler.load()
        except Exception as error:
            raise NotPlainError from error
        if not self._exchange.levels:
            raise NotPlainError
        memo += self._memo_from(len(memo), most=len(opcodes))
        self._shared, self._outdated = len(memo), set()
        return self._exchange.levels[::-1]

    def _memo_from(self, start: int, most: int) -> list[Any]:
        """The C unpickler offers only a copy of its whole memo, which takes as long as a run."""
        count = bisect_left(range(start, start + most), True, key=self._is_vacant)
        gets = np.empty(count, [("opcode", "S1"), ("slot", "<u4")])
        gets["opcode"], gets["slot"] = pickle.LONG_BINGET, np.arange(start, start + count)
        self._exchange.ask(pickle.MARK + gets.tobytes() + pickle.LIST)
        values: list[Any] = self._unpickler.load()
        return values

    def _is_vacant(self, slot: int) -> bool:
        self._exchange.ask(pickle.LONG_BINGET + _UINT32.pack(slot))
        try:
            self._unpickler.load()
        except pickle.UnpicklingError:
            return True
        return False

    def _check_as_keys(self, values: list[Any]) -> None:
        """The run may hash any of them, where our own machine would check it first."""
        for value in values:
            if type(value) not in _HARMLESS_KEYS:
                try:
                    self._guard.check_key(value)
                except TypeError:
                    pass  # it is small, and cannot be hashed at all
                except ReadError as error:
                    raise NotPlainError from error


class _Exchange:
    """The C unpickler's file. Once the run is read, it asks for the stack back, a level at a time."""

    def __init__(self) -> None:
        self.levels: list[list[Any]] = []  # the innermost first
        self._bottom = object()
        self._stream = io.BytesIO()
        self._values: Iterator[Any] = iter(())
        self._at_bottom = False

    def begin(self, opcodes: bytes, values: list[Any]) -> None:
        self._stream = io.BytesIO(_framed(opcodes))
        self._values = iter([self._bottom, *values])
        self.levels, self._at_bottom = [], False

    def ask(self, opcodes: bytes) -> None:
        """For the one value that they make. STOP lies outside the frame, so a failure leaves nothing over."""
        self._stream = io.BytesIO(_framed(opcodes) + pickle.STOP)

    def read(self, size: int) -> bytes:
        if data := self._stream.read(size):
            return data
        self._stream = io.BytesIO(pickle.NONE + pickle.STOP if self._at_bottom else _HAND_BACK_A_LEVEL)
        return self._stream.read(size)

    def readline(self) -> NoReturn:
        raise NotPlainError

    def swap(self, level: list[Any] | None) -> Any:
        """None asks for the next value. A list is a level of the stack."""
        if level is None:
            return next(self._values)
        if len(level) == 1 and level[0] is self._bottom:
            self._at_bottom = True
        else:
            self.levels.append(level)
        return None


class _NamelessUnpickler(pickle.Unpickler):
    def __init__(self, exchange: _Exchange) -> None:
        self._exchange = exchange
        super().__init__(exchange)

    def persistent_load(self, identifier: Any) -> Any:
        return self._exchange.swap(identifier)

    def find_class(self, module: str, name: str) -> NoReturn:
        raise NotPlainError


def _framed(opcodes: bytes) -> bytes:
    return pickle.FRAME + _UINT64.pack(len(opcodes)) + opcodes
