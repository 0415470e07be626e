"""The pickle machine, protocols 2 to 5, with every call left to stand-ins.

Python's own unpickler cannot be made safe by `find_class` alone: it allocates whatever a memo index or a
length claims, and hashes whatever it is given as a key. Opcodes are those of `pickletools`.
"""

import pickle
import re
from collections.abc import Callable, Container
from struct import Struct
from typing import Any, Protocol

from rollout_core.dataproto.hashing import HashGuard
from rollout_core.dataproto.limits import MAX_INTEGER_BYTES, Budget
from rollout_core.dataproto.plain_runs import PlainRunner, plain_prefix
from rollout_core.dataproto.source import Span
from rollout_core.dataproto.values import Blob, Opaque
from rollout_core.errors import ReadError

PROTOCOLS = range(2, 6)

_BLOB_BYTES = 2**16
_FIRST_WINDOW_BYTES = 2**10
_WINDOW_BYTES = 2**18
_MARGIN = 264  # more than the longest opcode with a one-byte length
_MAX_NAME_BYTES = 1000
_SMALLEST_WITH_RUNS = 2**17  # bytes of a pickle in which plain runs are looked for
_SHORTEST_RUN = 2**12  # bytes, and one more for each value that the machine holds
_LONGEST_RUN = 2**23

_CALLED_WITH_A_PAIR = b"\x94\x86\x94R\x94"  # TUPLE2 and REDUCE, with MEMOIZE around each
_UINT16, _UINT32, _UINT64, _INT32 = map(Struct, ("<H", "<I", "<Q", "<i"))
_OPCODE_AND_UINT32, _OPCODE_AND_DOUBLE = Struct("<xI"), Struct(">xd")
# BININT1, BININT2, BININT and BINFLOAT, sixteen or more in a row: token ids and log-probabilities.
_NUMBERS = re.compile(rb"(?:M..|K.|J....|G.{8}){16,}+", re.DOTALL)


class OverrunError(ReadError):
    """The pickle goes on past the end of the range that holds it."""

    def __init__(self, needed: int | None) -> None:
        super().__init__("damaged: a pickle inside the file ends early")
        self.needed = needed  # the least offset in the source at which it could end


class Objects(Protocol):
    """Whatever a pickle can ask of Python beyond building plain values."""

    def find(self, module: str, name: str) -> Any: ...
    def call(self, function: Any, args: tuple[Any, ...]) -> Any: ...
    def build(self, target: Any, state: Any) -> Any: ...
    def persistent(self, identifier: Any) -> Any: ...


class Unpickler:
    """Reads the pickle at the start of `span`. Afterwards `position` is its length.

    Long bytes values become Blobs, except those that start at the source offsets in `load_at`.
    `before_reading` is told how far into the span each read will go, and may raise to give up.
    If `quick`, long runs of plain opcodes go to `plain_runs`, and `NotPlainError` may be raised.
    """

    def __init__(
        self,
        span: Span,
        objects: Objects,
        budget: Budget,
        load_at: Container[int] = (),
        before_reading: Callable[[int], None] | None = None,
        *,
        quick: bool = False,
    ) -> None:
        self.position = 0
        self.blobs: list[Blob] = []
        self._span = span
        self._objects = objects
        self._budget = budget
        self._load_at = load_at
        self._before_reading = before_reading
        self._guard = HashGuard()
        self._memo: list[Any] = []
        self._memo_slots: dict[int, int] = {}
        self._stack: list[Any] = []
        self._marked: list[list[Any]] = []
        self._runner = PlainRunner(self._guard) if quick and span.size >= _SMALLEST_WITH_RUNS else None
        self._next_run_from = 1

    def load(self) -> Any:
        window = _FIRST_WINDOW_BYTES
        stopped = False
        while not stopped:
            if self._runner and self.position >= self._next_run_from and self._take_plain_run(self._runner):
                window = _FIRST_WINDOW_BYTES // 4  # another run may begin soon
            start = self.position
            left = self._span.size - start
            if left <= 0:
                raise OverrunError(None)
            data = self._read(start, min(window + _MARGIN, left))
            try:
                stopped = self._run(data.ljust(min(window, left) + _MARGIN, b"\0"), min(window, left))
            except (IndexError, TypeError, ValueError, AttributeError) as error:
                if self.position > self._span.size:
                    raise OverrunError(None) from error
                raise self._damaged() from error
            self._budget.spend(min(self.position - start, window))
            window = min(4 * window, _WINDOW_BYTES)
        if self._marked or len(self._stack) != 1:
            raise self._damaged()
        return self._stack[0]

    def _take_plain_run(self, runner: PlainRunner) -> bool:
        """Only one that is long enough to pay for handing over the machine's state."""
        pieces, end, window = list[bytes](), self.position, _FIRST_WINDOW_BYTES
        while end - self.position < _LONGEST_RUN and (size := min(window, self._span.size - end)) > 0:
            found, length = plain_prefix(self._read(end, size))
            pieces += found
            end += length
            if length < size - _SHORTEST_RUN or (not length and window > _SHORTEST_RUN):
                break  # and not merely at a text that the window cuts
            window = min(4 * window, _WINDOW_BYTES)
        levels, length = [*self._marked, self._stack], end - self.position
        held = len(levels) + len(self._memo) + sum(map(len, levels))
        if length < _SHORTEST_RUN + held:
            self._next_run_from = end + held // 16  # so that looking never costs more than reading
            return False
        self._budget.spend(length)
        *self._marked, self._stack = runner.run(b"".join(pieces), self._memo, levels)
        self.position = end
        return True

    def _run(self, data: bytes, limit: int) -> bool:
        """Run the opcodes that start in `data[:limit]`; true at STOP.

        This loop is most of the time of a load, so it is flat, uses literals, and tests the opcodes in
        order of frequency. It is `while True` because Python 3.11 optimises no other loop while it runs.
        """
        stack, marked, memo, base = self._stack, self._marked, self._memo, self.position
        uint32, double = _OPCODE_AND_UINT32.unpack_from, _OPCODE_AND_DOUBLE.unpack_from
        checked_tuple = self._guard.checked_tuple
        at = 0
        try:
            while True:
                if at >= limit:
                    return False
                code = data[at]
                if code == 0x6A:  # LONG_BINGET
                    stack.append(memo[uint32(data, at)[0]])
                    at += 5
                    continue
                if code == 0x68:  # BINGET
                    stack.append(memo[data[at + 1]])
                    at += 2
                    continue
                if code == 0x47:  # BINFLOAT
                    stack.append(double(data, at)[0])
                    at += 9
                    continue
                if code == 0x43 and data[at + 1] == 8 and data[at + 10 : at + 15] == _CALLED_WITH_A_PAIR:
                    # SHORT_BINBYTES, in the way that NumPy saves a number of eight bytes.
                    content = data[at + 2 : at + 10]
                    label = stack.pop()
                    args = (label, content) if type(label) is str else checked_tuple((label, content))
                    memo += content, args
                    stack[-1] = self._call(stack[-1], args)
                    memo.append(stack[-1])
                    at += 15
                    continue
                if code == 0x8C:  # SHORT_BINUNICODE
                    start = at + 2
                    at = start + data[at + 1]
                    stack.append(data[start:at].decode("utf-8", "surrogatepass"))
                elif code == 0x7D:  # EMPTY_DICT
                    stack.append({})
                    at += 1
                    if data[at] == 0x94 and data[at + 1] == 0x28:  # MEMOIZE, MARK
                        memo.append(stack[-1])
                        marked.append(stack)
                        stack = []
                        at += 2
                        continue
                elif code == 0x75:  # SETITEMS
                    items, stack = stack, marked.pop()
                    self._set_items(stack[-1], items)
                    at += 1
                    continue
                elif code == 0x4B:  # BININT1
                    stack.append(data[at + 1])
                    at += 2
                    continue
                elif code == 0x88 or code == 0x89:  # NEWTRUE, NEWFALSE
                    stack.append(code == 0x88)
                    at += 1
                    continue
                elif code == 0x5D or code == 0x8F:  # EMPTY_LIST, EMPTY_SET
                    stack.append([])
                    at += 1
                elif code == 0x28:  # MARK
                    marked.append(stack)
                    stack = []
                    at += 1
                    if 0x47 <= data[at] <= 0x4D and (numbers := _NUMBERS.match(data, at, limit)):
                        # The pattern admits only number opcodes, so the C unpickler is safe on them.
                        stack = pickle.loads(b"(" + numbers[0] + b"l.")
                        at = numbers.end()
                elif code == 0x65 or code == 0x90:  # APPENDS, ADDITEMS
                    items, stack = stack, marked.pop()
                    _items_of(stack[-1]).extend(items)
                    at += 1
                elif code == 0x58:  # BINUNICODE
                    start = at + 5
                    at = start + uint32(data, at)[0]
                    if at > limit:
                        stack.append(self._read(base + start, at - start).decode("utf-8", "surrogatepass"))
                        return False
                    stack.append(data[start:at].decode("utf-8", "surrogatepass"))
                elif code == 0x72:  # LONG_BINPUT
                    at += 5
                    self._put(uint32(data, at - 5)[0], stack[-1], base + at)
                elif code == 0x52 or code == 0x81:  # REDUCE, NEWOBJ
                    args = stack.pop()
                    stack[-1] = self._call(stack[-1], args)
                    at += 1
                elif code == 0x86:  # TUPLE2
                    second = stack.pop()
                    stack[-1] = checked_tuple((stack[-1], second))
                    at += 1
                elif code == 0x43:  # SHORT_BINBYTES
                    start = at + 2
                    at = start + data[at + 1]
                    stack.append(data[start:at])
                elif code == 0x61:  # APPEND
                    item = stack.pop()
                    _items_of(stack[-1]).append(item)
                    at += 1
                elif code == 0x4D:  # BININT2
                    stack.append(_UINT16.unpack_from(data, at + 1)[0])
                    at += 3
                elif code == 0x4E:  # NONE
                    stack.append(None)
                    at += 1
                elif code == 0x74 or code == 0x91:  # TUPLE, FROZENSET
                    items, stack = stack, marked.pop()
                    stack.append(checked_tuple(items))
                    at += 1
                elif code == 0x31:  # POP_MARK
                    stack = marked.pop()
                    at += 1
                elif code == 0x2E:  # STOP
                    at += 1
                    return True
                elif code != 0x94:
                    at = self._run_rare(code, data, at + 1, base, stack)
                    continue
                if data[at] == 0x94:  # MEMOIZE, which follows most new values
                    memo.append(stack[-1])
                    at += 1
        finally:
            self._stack, self.position = stack, base + at

    def _run_rare(self, code: int, data: bytes, at: int, base: int, stack: list[Any]) -> int:
        """Run one opcode whose argument starts at `data[at]`, and return where the next one starts."""
        match code:
            case 0x71:  # BINPUT
                self._put(data[at], stack[-1], base + at + 1)
                return at + 1
            case 0x29:  # EMPTY_TUPLE
                stack.append(())
            case 0x85:  # TUPLE1
                stack.append(self._guard.checked_tuple(_pop(stack, 1)))
            case 0x87:  # TUPLE3
                stack.append(self._guard.checked_tuple(_pop(stack, 3)))
            case 0x73:  # SETITEM
                pair = _pop(stack, 2)
                self._set_items(stack[-1], pair)
            case 0x62:  # BUILD
                stack.append(self._build(*_pop(stack, 2)))
            case 0x4A:  # BININT
                stack.append(_INT32.unpack_from(data, at)[0])
                return at + 4
            case 0x42 | 0x8E | 0x96:  # BINBYTES, BINBYTES8, BYTEARRAY8
                length = _UINT32 if code == 0x42 else _UINT64
                size = self._length(length, data, at, base)
                start, end = at + length.size, at + length.size + size
                is_at_hand = size < _BLOB_BYTES and end <= len(data)
                stack.append(data[start:end] if is_at_hand else self._bytes(base + start, size))
                return end
            case 0x8D:  # BINUNICODE8
                size = self._length(_UINT64, data, at, base)
                stack.append(self._read(base + at + 8, size).decode("utf-8", "surrogatepass"))
                return at + 8 + size
            case 0x8A:  # LONG1
                stack.append(int.from_bytes(data[at + 1 : at + 1 + data[at]], "little", signed=True))
                return at + 1 + data[at]
            case 0x8B:  # LONG4
                size = self._length(_UINT32, data, at, base)
                if size > MAX_INTEGER_BYTES:
                    raise ReadError(f"over the limit: an integer is longer than {MAX_INTEGER_BYTES:,} bytes")
                stack.append(int.from_bytes(self._read(base + at + 4, size), "little", signed=True))
                return at + 4 + size
            case 0x63:  # GLOBAL
                module, name = self._two_lines(base + at)
                stack.append(self._find(module.decode(), name.decode()))
                return at + len(module) + len(name) + 2
            case 0x93:  # STACK_GLOBAL
                stack.append(self._find(*_pop(stack, 2)))
            case 0x92:  # NEWOBJ_EX
                function, args, keywords = _pop(stack, 3)
                self._budget.spend(len(args))
                stack.append(self._call(function, self._guard.checked_tuple((*args, keywords))))
            case 0x51:  # BINPERSID
                stack.append(self._objects.persistent(stack.pop()))
            case 0x95:  # FRAME
                self._length(_UINT64, data, at, base)
                return at + 8
            case 0x80:  # PROTO
                self._require(base + at + 1)
                if data[at] not in PROTOCOLS:
                    raise ValueError("unknown protocol")
                return at + 1
            case 0x30:  # POP
                stack.pop()
            case 0x98:  # READONLY_BUFFER
                pass
            case _:
                raise ValueError("unknown opcode")
        return at

    def _set_items(self, target: Any, items: list[Any]) -> None:
        if type(target) is not dict:
            pairs = zip(items[::2], items[1::2], strict=True)
            _items_of(target).extend(map(self._guard.checked_tuple, pairs))
            return
        at, end = 0, len(items)
        while at < end:
            key = items[at]
            if type(key) is not str:
                self._guard.check_key(key)
            target[key] = items[at + 1]
            at += 2

    def _put(self, index: int, value: Any, end: int) -> None:
        self._require(end)
        # Python numbers memo entries in order, so a gap is damage, or an attempt to exhaust memory.
        if index == len(self._memo):
            self._memo.append(value)
        else:
            self._replace(index, value)

    def _replace(self, slot: int, value: Any) -> None:
        self._memo[slot] = value
        if self._runner:
            self._runner.note_change(slot)

    def _find(self, module: Any, name: Any) -> Any:
        if type(module) is not str or type(name) is not str or len(module) + len(name) > _MAX_NAME_BYTES:
            raise ValueError("not a name")
        return self._objects.find(module, name)

    def _call(self, function: Any, args: Any) -> Any:
        if type(args) is not tuple:
            raise TypeError("arguments are not a tuple")
        result = self._objects.call(function, args)
        if type(result) is Opaque:
            self._memo_slots[id(result)] = len(self._memo)
        return result

    def _build(self, target: Any, state: Any) -> Any:
        """The state may turn an object into another, which later references must get too."""
        result = self._objects.build(target, state)
        slot = self._memo_slots.pop(id(target), len(self._memo))
        if slot < len(self._memo) and self._memo[slot] is target:
            self._replace(slot, result)
        return result

    def _bytes(self, start: int, size: int) -> bytes | Blob:
        if size < _BLOB_BYTES or self._span.start + start in self._load_at:
            return self._read(start, size)
        self.blobs.append(Blob(self._span.part(start, size)))
        return self.blobs[-1]

    def _two_lines(self, start: int) -> list[bytes]:
        lines = self._span.after(start).head(_MAX_NAME_BYTES).split(b"\n", 2)
        if len(lines) < 3 and start + _MAX_NAME_BYTES > self._span.size:
            raise OverrunError(None)
        if len(lines) < 3:
            raise ValueError("not a name")
        return lines[:2]

    def _length(self, layout: Struct, data: bytes, at: int, base: int) -> int:
        size: int = layout.unpack_from(data, at)[0]
        self._require(base + at + layout.size + size)
        return size

    def _read(self, start: int, size: int) -> bytes:
        self._require(start + size)
        if self._before_reading:
            self._before_reading(start + size)
        if size > _WINDOW_BYTES + _MARGIN:
            self._budget.spend(size)
        return self._span.part(start, size).read()

    def _require(self, end: int) -> None:
        if end > self._span.size:
            raise OverrunError(self._span.start + end)

    def _damaged(self) -> ReadError:
        return ReadError(f"damaged: the pickle makes no sense near byte {self._span.start + self.position:,}")


def _items_of(target: Any) -> list[Any]:
    if type(target) is list:
        return target
    if type(target) is Opaque:
        return target.items
    raise TypeError("not a container")


def _pop(stack: list[Any], count: int) -> list[Any]:
    if len(stack) < count:
        raise IndexError("the stack is too short")
    items = stack[-count:]
    del stack[-count:]
    return items
