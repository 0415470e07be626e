"""A file's content, whether or not gzip, xz, bzip2 or Zstandard packs it, within a limit on its size."""

import importlib
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

from rollout_core.errors import ReadError, TruncatedError
from rollout_core.storage import StoredPath

GREATEST_EXPANSION = 500  # once past `_FREE_EXPANSION` bytes; transcripts reach about 100
BLOCK = 2**20
_BUFFER = 2**17  # a larger one makes a look at a file's first rows slow
_FREE_EXPANSION = 2**26
_LARGEST_IN_MEMORY = 2**27
_ENDINGS = frozenset({"gz", "gzip", "xz", "bz2", "zst", "zstd"})


class Codec(NamedTuple):
    name: str
    magic: re.Pattern[bytes]
    module: str  # has an `open` like gzip's


ZSTANDARD = Codec(
    "Zstandard",
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # a frame, or one to be skipped
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
)
_CODECS = (
    Codec("gzip", re.compile(rb"\x1f\x8b"), "gzip"),
    Codec("xz", re.compile(rb"\xfd7zXZ\x00"), "lzma"),
    Codec("bzip2", re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"), "bz2"),
    ZSTANDARD,
)


def unpacked_name(name: str) -> str:
    """A name without the ending that its compression added."""
    stem, dot, ending = name.rpartition(".")
    return stem if dot and ending.lower() in _ENDINGS else name


def codec_of(head: bytes) -> Codec | None:
    return next((codec for codec in _CODECS if codec.magic.match(head)), None)


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > _FREE_EXPANSION + GREATEST_EXPANSION * packed:
        raise ReadError(f"over the limit: it unpacks to more than {GREATEST_EXPANSION} times its size")


class Unpacking(io.RawIOBase):
    """The content of a packed stream, with its faults as our errors."""

    def __init__(self, codec: Codec, packed: IO[bytes]) -> None:
        self._codec = codec
        self._packed = packed
        self._content = importlib.import_module(codec.module).open(packed)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._own_errors():
            return int(self._content.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with self._own_errors():
            count: int = self._content.readinto1(buffer)
        check_expansion(self._content.tell(), self._packed.tell())
        return count

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        module = sys.modules[self._codec.module]
        damage = (OSError, getattr(module, "LZMAError", zlib.error), getattr(module, "ZstdError", zlib.error))
        try:
            yield
        except EOFError:
            raise TruncatedError(f"cut short: the {self._codec.name} stream ends early") from None
        except damage as error:
            if getattr(error, "errno", None):  # the store failed, and the file may be sound
                raise
            raise ReadError(f"the {self._codec.name} stream is damaged ({error})") from None


@contextmanager
def open_unpacked(file: StoredPath, buffer_size: int = _BUFFER) -> Iterator[io.BufferedReader]:
    """For reading from start to end. Seeking backwards in a packed file unpacks it again."""
    with file.open() as stored:
        codec = codec_of(stored.read(16))
        stored.seek(0)
        yield io.BufferedReader(
            Unpacking(codec, stored) if codec else cast(io.RawIOBase, stored), buffer_size
        )


def unpacked_copy(file: StoredPath) -> IO[bytes]:
    """For reading in any order. A large copy lies in a temporary file, which goes when this is closed."""
    copy = tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY)  # noqa: SIM115
    try:
        with open_unpacked(file) as content:
            shutil.copyfileobj(content, copy, BLOCK)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def open_seekable(file: StoredPath) -> IO[bytes]:
    return unpacked_copy(file) if codec_of(file.head(16)) else file.open()
