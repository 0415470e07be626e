"""A zip archive of JSON files. It has no rows until a format says which members they are."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from rollout_core.containers import json_text
from rollout_core.containers.compression import ZSTANDARD, Unpacking, check_expansion, open_seekable
from rollout_core.containers.container import CUT, Container, Record, as_row
from rollout_core.episode import Fault
from rollout_core.errors import ReadError, TruncatedError
from rollout_core.storage import StoredPath
from rollout_core.text import one_line, shorten

_ZSTANDARD_METHOD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")  # the lengths of the name and the extra field
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, RuntimeError)


class ZipMembers(Container):
    """A row is a member, and its place is its position among `chosen`."""

    kind = "zip"

    def __init__(self, file: StoredPath) -> None:
        self._file = file
        self.chosen: Sequence[str] = ()
        with self._opened() as (_, archive):
            # Of two members with one name, the later replaces the earlier.
            self._members = {member.filename: member for member in archive.infolist()}
        self.names = list(self._members)

    def value(self, name: str) -> Any:
        """The JSON value of one member. Raises `ReadError`."""
        with self._opened() as (stream, archive):
            return self._parsed(stream, archive, name)[0]

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        check_expansion(sum(self._members[name].file_size for name in self.chosen), self._file.status().size)
        return self._records(range(len(self.chosen)), faults)

    def records_at(self, places: Sequence[int]) -> Iterator[Record]:
        return self._records([place for place in places if place < len(self.chosen)], [])

    def _records(self, places: Iterable[int], faults: list[Fault]) -> Iterator[Record]:
        with self._opened() as (stream, archive):
            for place in places:
                name = self.chosen[place]
                try:
                    value, data = self._parsed(stream, archive, name, faults)
                except ReadError as error:
                    faults.append(Fault(f"skipped {error}", 1))
                    continue
                if (row := as_row(value)) is None:
                    faults.append(Fault(f"skipped {_label(name)}, which is no object", 1))
                else:
                    yield place, row, data

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], zipfile.ZipFile]]:
        with open_seekable(self._file) as stream:
            if not zipfile.is_zipfile(stream):
                raise TruncatedError(f"cut short, before the zip archive's table of contents: {CUT}")
            try:
                archive = zipfile.ZipFile(stream)
            except _DAMAGE:
                raise ReadError("the zip archive's table of contents is damaged") from None
            yield stream, archive

    def _parsed(
        self, stream: IO[bytes], archive: zipfile.ZipFile, name: str, faults: list[Fault] | None = None
    ) -> tuple[Any, bytes]:
        try:
            data = self._content(stream, archive, self._members[name])
        except KeyError:
            raise ReadError(f"{_label(name)}, which the archive lacks") from None
        except (*_DAMAGE, ReadError) as error:
            raise ReadError(f"{_label(name)}, which cannot be unpacked ({_label(str(error))})") from None
        if (value := json_text.strict_value(data)) is not None:
            return value, data
        text = json_text.as_str(data)
        values, stop = json_text.lenient_values(text)
        if len(values) != 1 or stop < len(text):
            raise ReadError(f"{_label(name)}, which is not JSON")
        if faults is not None and json_text.bad_byte_at(text) is not None:
            faults.append(json_text.bad_bytes_fault(_label(name)))
        return values[0].value, data

    def _content(self, stream: IO[bytes], archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
        json_text.check_whole(max(member.file_size, member.compress_size))
        check_expansion(member.file_size, member.compress_size)
        if member.header_offset < 0:
            raise ReadError("it lies before the start of the file")
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with archive.open(member) as content:
                return content.read(member.file_size + 1)
        if member.compress_type != _ZSTANDARD_METHOD:
            raise ReadError("it is packed with neither Deflate nor Zstandard")
        # Before Python 3.14 zipfile refuses Zstandard, and a member may have several frames.
        stream.seek(member.header_offset)
        stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        packed = io.BytesIO(stream.read(member.compress_size))
        data = io.BufferedReader(Unpacking(ZSTANDARD, packed)).read(member.file_size + 1)
        if zlib.crc32(data) != member.CRC:
            raise ReadError("it fails its checksum")
        return data


def _label(text: str) -> str:
    return one_line(shorten(text, 100))
