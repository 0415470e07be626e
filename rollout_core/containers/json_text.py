"""From a file's bytes to text and JSON values."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import orjson

from rollout_core.containers.compression import BLOCK, open_unpacked
from rollout_core.episode import Fault
from rollout_core.errors import ReadError
from rollout_core.storage import StoredPath
from rollout_core.text import encodable

LARGEST_WHOLE = 2**30  # bytes of a value or a text that must be held whole
# White space, commas, stray byte order marks, comments and Markdown fences.
_SEPARATORS = re.compile(r"(?:[ \t\r\n,\ufeff\x1e\x1a]++|(?://|#|```)[^\r\n]*+)*+")
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\]++|\\.)*+"?|,(?=\s*+[]}])')
_LAST_COMMA = re.compile(r",\s*+[]}]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]|[\udc80-\udcff]")
_BAD_BYTE = re.compile(r"[\udc80-\udcff]")
_DECODER = json.JSONDecoder(strict=False)


class Parsed(NamedTuple):
    start: int
    end: int
    value: Any


@contextmanager
def open_utf8(file: StoredPath) -> Iterator[io.BufferedReader]:
    """The file's text as UTF-8, positioned past any byte order mark."""
    with open_unpacked(file) as stream:
        head = stream.peek(4)[:4]
        encoding = json.detect_encoding(head)
        if encoding.startswith("utf-8"):
            stream.read(len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8))
            yield stream
        else:
            text = read_whole(stream).decode(encoding, "replace")
            yield io.BufferedReader(cast(io.RawIOBase, io.BytesIO(text.encode())))


def read_whole(stream: io.BufferedReader) -> bytes:
    blocks, size = [], 0
    while block := stream.read(BLOCK):
        blocks.append(block)
        size += len(block)
        check_whole(size)
    return b"".join(blocks)


def check_whole(size: int) -> None:
    if size > LARGEST_WHOLE:
        raise ReadError(
            f"over the limit: more than {LARGEST_WHOLE >> 30} GiB of it must be held at once; "
            "save it as UTF-8 JSON Lines"
        )


def as_str(data: bytes) -> str:
    """A byte that is not UTF-8 is kept as a surrogate, so that `as_bytes` gives the same bytes back."""
    return data.decode("utf-8", "surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def bad_byte_at(text: str, start: int = 0, end: int | None = None) -> int | None:
    match = None if text.isascii() else _BAD_BYTE.search(text, start, len(text) if end is None else end)
    return match.start() if match else None


def bad_bytes_fault(where: str) -> Fault:
    return Fault(f"bytes that are not UTF-8 are shown as \ufffd, first in {where}; save the file as UTF-8")


def strict_value(data: bytes) -> Any:
    """The value of strictly valid JSON, else None. This is the fast path; `lenient_values` is the other."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return None


def lenient_values(text: str, start: int = 0) -> tuple[list[Parsed], int]:
    """Successive values, and the position at which reading stopped.

    Takes what Python and people write and JSON forbids: NaN, lone surrogates, a comma before a closing
    bracket, and values that follow one another with or without commas.
    """
    values, stop = _values(text, start)
    if stop < len(text):
        more, stop = _values(text[:stop] + without_last_commas(text[stop:]), stop)
        values += more
    return values, stop


def may_have_last_commas(text: str, start: int) -> bool:
    return _LAST_COMMA.search(text, start) is not None


def without_last_commas(text: str) -> str:
    """A space takes the place of each comma before a closing bracket, so that positions stay as they are."""
    return _STRING_OR_LAST_COMMA.sub(lambda match: " " if match[0] == "," else match[0], text)


def value_at(text: str, position: int) -> Parsed | None:
    try:
        value, end = _DECODER.raw_decode(text, position)
        if _SURROGATE.search(text, position, end):
            value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
    return Parsed(position, end, value)


def is_too_deep(text: str) -> bool:
    try:
        _DECODER.raw_decode(text.lstrip())
    except (ValueError, RecursionError) as error:
        return isinstance(error, RecursionError)
    return False


def skip_separators(text: str, position: int) -> int:
    match = _SEPARATORS.match(text, position)
    return match.end() if match else position


def _values(text: str, position: int) -> tuple[list[Parsed], int]:
    values: list[Parsed] = []
    while parsed := value_at(text, position := skip_separators(text, position)):
        values.append(parsed)
        position = parsed.end
    return values, position
