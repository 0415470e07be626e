"""The zip archive that torch.save writes."""

import io
import struct
import zipfile
from typing import Any

from rollout_core.dataproto.source import Span
from rollout_core.errors import NotADumpError, ReadError
from rollout_core.text import one_line, shorten

SIGNATURE = b"PK\x03\x04"
PICKLE_MEMBER = "data.pkl"

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_END_SIGNATURE = b"PK\x05\x06"
_END_RECORD = struct.Struct("<16xIH")
_TABLE_SIGNATURE = b"PK\x01\x02"
_SEE_ZIP64 = 0xFFFFFFFF
_MAX_COMMENT_BYTES = 2**16 - 1


class Archive:
    """Members are named without the folder that holds them all, which is named after the file."""

    def __init__(self, span: Span) -> None:
        self.span = span
        try:
            with zipfile.ZipFile(_Stream(span)) as archive:
                members = archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError, struct.error) as error:
            raise ReadError("damaged: the tensor archive's table of contents cannot be read") from error
        self._members = {member.filename.partition("/")[2]: member for member in members}
        self.big_endian = "byteorder" in self._members and self.member("byteorder").head(8) == b"big"

    def pickle(self) -> Span:
        if PICKLE_MEMBER not in self._members:
            raise NotADumpError("a zip archive that torch.save did not write")
        return self.member(PICKLE_MEMBER)

    def member(self, name: str) -> Span:
        member = self._members.get(name)
        if member is None:
            raise ReadError(f"damaged: the tensor archive lacks {_label(name)}")
        if member.compress_type != zipfile.ZIP_STORED:
            raise ReadError("the tensor archive is compressed, which torch.save never does; save it again")
        # Only the local header tells the length of the padding that torch puts before the data.
        header = self.span.part(member.header_offset, _LOCAL_HEADER.size).read()
        signature, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(header)
        if signature != SIGNATURE:
            raise ReadError(f"damaged: the tensor archive has no header for {_label(name)}")
        start = member.header_offset + _LOCAL_HEADER.size + name_bytes + extra_bytes
        return self.span.part(start, member.file_size)

    @property
    def has_checksums(self) -> bool:
        """torch can be told to skip them, and then writes zeros."""
        return any(member.CRC for member in self._members.values())

    def check_layout(self) -> None:
        """Refuse damage to the members that say how to read the others: it would give wrong numbers."""
        for name in (PICKLE_MEMBER, "byteorder"):
            if self.has_checksums and name in self._members and not self._is_intact(name):
                raise ReadError(f"damaged: {name} in the tensor archive fails its checksum")

    def damaged_members(self) -> list[str]:
        if sum(member.file_size for member in self._members.values()) > self.span.size:
            raise ReadError("damaged: the members of the tensor archive overlap")
        return [
            _label(member.filename) for name, member in self._members.items() if not self._is_intact(name)
        ]

    def _is_intact(self, name: str) -> bool:
        return self.member(name).crc32() == self._members[name].CRC


def first_member(head: bytes) -> bytes | None:
    """The name of an archive's first member, or None if `head` ends before it does."""
    if len(head) < _LOCAL_HEADER.size:
        return None
    end = _LOCAL_HEADER.size + _LOCAL_HEADER.unpack_from(head)[1]
    return head[_LOCAL_HEADER.size : end] if end <= len(head) else None


def is_complete(span: Span) -> bool:
    """Whether the archive ends with the record that a writer adds last."""
    tail = span.after(max(0, span.size - _END_RECORD.size - _MAX_COMMENT_BYTES)).read()
    start = tail.rfind(_END_SIGNATURE)
    if start < 0 or start + _END_RECORD.size > len(tail):
        return False
    table_start, comment_bytes = _END_RECORD.unpack_from(tail, start)
    # An archive can hold another, whose own end record points elsewhere.
    is_its_own = (
        table_start == _SEE_ZIP64 or span.after(min(table_start, span.size)).head(4) == _TABLE_SIGNATURE
    )
    return bool(is_its_own and start + _END_RECORD.size + comment_bytes <= len(tail))


def _label(name: str) -> str:
    return one_line(shorten(name, 80))


class _Stream(io.RawIOBase):
    """A span as the file object that zipfile wants."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._span.size)[whence]
        if position < 0:
            raise OSError("before the start")
        self._position = position
        return position

    def read(self, size: Any = -1) -> bytes:
        rest = self._span.after(min(self._position, self._span.size))
        data = rest.read() if size is None or size < 0 else rest.head(size)
        self._position += len(data)
        return data
