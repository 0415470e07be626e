"""From a file's bytes to JSON values: compression, encodings and the limits on size."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

import orjson

from rollout_core.errors import ReadError, TruncatedError
from rollout_core.text import encodable

LONGEST_LINE = 2**28  # bytes
LARGEST_DOCUMENT = 2**30  # bytes of a file that must be held whole: a JSON array, or UTF-16 text
GREATEST_EXPANSION = 500  # of a gzip file, once past `_FREE_EXPANSION` bytes; transcripts reach about 100
_FREE_EXPANSION = 2**26
_BLOCK = 2**20
# White space, commas, stray byte order marks, comments and Markdown fences.
_SEPARATORS = re.compile(r"(?:[ \t\r\n,\ufeff\x1e\x1a]++|(?://|#|```)[^\r\n]*+)*+")
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\]++|\\.)*+"?|,(?=\s*+[]}])')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class _Inflating(io.RawIOBase):
    """A gzip file's content, with its faults as our errors."""

    def __init__(self, file: BinaryIO) -> None:
        self._gzip = gzip.GzipFile(fileobj=file)
        self._packed = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _gzip_faults():
            return self._gzip.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with _gzip_faults():
            count = self._gzip.readinto1(buffer)
        if self._gzip.tell() > _FREE_EXPANSION + GREATEST_EXPANSION * self._packed.tell():
            raise ReadError(f"it unpacks to more than {GREATEST_EXPANSION} times its size")
        return count


@contextmanager
def _gzip_faults() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise TruncatedError("the gzip stream ends early") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise ReadError(f"the gzip stream is damaged ({error})") from None


@contextmanager
def open_utf8(path: Path) -> Iterator[io.BufferedReader]:
    """The file's text as bytes in an ASCII-compatible encoding, positioned past any byte order mark."""
    with path.open("rb", buffering=_BLOCK) as file:
        stream = cast(io.BufferedReader, file)
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = io.BufferedReader(_Inflating(file), _BLOCK)
        head = stream.peek(4)[:4]
        if head.startswith(codecs.BOM_UTF8):
            stream.read(3)
        elif head.strip(b"\0") and (encoding := json.detect_encoding(head)) != "utf-8":
            first = head.decode(encoding, "replace")[:1]
            if first in "{[ \t\r\n":
                text = read_whole(stream).decode(encoding, "replace")
                stream = io.BufferedReader(cast(io.RawIOBase, io.BytesIO(text.encode())))
        yield stream


def read_whole(stream: io.BufferedReader) -> bytes:
    blocks, size = [], 0
    while block := stream.read(_BLOCK):
        blocks.append(block)
        size += len(block)
        if size > LARGEST_DOCUMENT:
            raise ReadError(
                f"it is one document of over {LARGEST_DOCUMENT >> 30} GiB; save it as UTF-8 JSON Lines"
            )
    return b"".join(blocks)


def read_line(stream: io.BufferedReader) -> bytes:
    """One line. Only a line feed ends it, since JSON text may hold every other line break."""
    line = stream.readline(LONGEST_LINE + 1)
    if len(line) > LONGEST_LINE:
        raise ReadError(f"a line is longer than {LONGEST_LINE >> 20} MiB")
    return line


def strict_value(data: bytes) -> Any:
    """The value of strictly valid JSON, else None. This is the fast path; `lenient_values` is the other."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return None


def decode(data: bytes) -> tuple[str, str]:
    """Text and the name of its encoding. Bytes that are not UTF-8 are taken as Windows' Western one."""
    try:
        return data.decode(), "utf-8"
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":
            return data[: error.start].decode(), "utf-8"
        return data.decode("cp1252", "replace"), "cp1252"


def lenient_values(text: str, start: int = 0) -> tuple[list[tuple[int, Any]], int]:
    """Successive values with their positions, and the position at which reading stopped.

    Takes what Python and people write and JSON forbids: NaN, lone surrogates, a comma before a closing
    bracket, and values that follow one another with or without commas.
    """
    values, stop = _values(text, start)
    if stop < len(text):
        # A space for each such comma, so that positions stay as they are.
        tidied = _STRING_OR_LAST_COMMA.sub(lambda match: " " if match[0] == "," else match[0], text[stop:])
        more, stop = _values(text[:stop] + tidied, stop)
        values += more
    return values, stop


def _values(text: str, start: int) -> tuple[list[tuple[int, Any]], int]:
    decoder, position = json.JSONDecoder(strict=False), start
    values: list[tuple[int, Any]] = []
    while True:
        position = skip_separators(text, position)
        try:
            value, end = decoder.raw_decode(text, position)
            if _SURROGATE_ESCAPE.search(text, position, end):
                value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
        except (ValueError, RecursionError):
            return values, position
        values.append((position, value))
        position = end


def skip_separators(text: str, position: int) -> int:
    match = _SEPARATORS.match(text, position)
    return match.end() if match else position
