"""Telling a file's container by its name and first bytes, and the folder whose files are one dump."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rollout_core.containers import json_text
from rollout_core.containers.compression import open_unpacked, unpacked_name
from rollout_core.containers.container import Container, Record
from rollout_core.containers.errors import MayHoldEpisodesError
from rollout_core.containers.json_document import LARGEST_PARSED_AT_ONCE, open_document
from rollout_core.containers.json_lines import JsonLines, line_content
from rollout_core.containers.pickles import open_pickle
from rollout_core.containers.small_files import held_if_small
from rollout_core.dataproto import is_pickle
from rollout_core.episode import Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.storage import LOCAL, StoredPath, cause_of

ARCHIVE_ADVICE = "and is not read; unpack it in a folder of its own and open that, or move it away"
_HEAD_BYTES = 4096
_LINES_SNIFFED = 30
_LINES_ENDINGS = (".jsonl", ".ndjson")
_TABLE_ENDINGS = (".parquet", ".arrow", ".feather")
_BINARY_ENDINGS = (*_TABLE_ENDINGS, ".eval", ".pt")
_DUMP_ENDING_WITHIN = re.compile(r"\.(jsonl?|ndjson|pkl|pickle|dp|parquet|eval)\.")
_DOCUMENT_START = re.compile(r"\[\s*([]{[]|$)|\{[ \t\r]*\n(?!\{)")  # an array, or an indented object
_ARCHIVES = {
    "a tar": re.compile(rb".{257}ustar", re.DOTALL),
    "a 7-Zip": re.compile(rb"7z\xbc\xaf\x27\x1c"),
    "a RAR": re.compile(rb"Rar!\x1a\x07"),
}
_MEMBER_BITS = 24


def open_container(file: StoredPath) -> Container:
    """Raises `ReadError` or `OSError`."""
    stored, file = file, held_if_small(file)
    name, head = unpacked_name(file.name).lower(), _head(file)
    if not head:
        raise TruncatedError("the file is empty")
    for archive, magic in _ARCHIVES.items():
        if magic.match(head) or (archive == "a tar" and name.endswith((".tar", ".tgz"))):
            raise MayHoldEpisodesError(f"it is {archive} archive, {ARCHIVE_ADVICE}")
    if is_pickle(head):
        return open_pickle(stored)  # its tensors are read later, and a change by then must be noticed
    if head.startswith(b"PK\x03\x04"):
        from rollout_core.containers.zip_members import ZipMembers

        return ZipMembers(file)
    if head.startswith((b"PAR1", b"ARROW1")) or (
        head.startswith(b"\xff" * 4) and name.endswith(_TABLE_ENDINGS)
    ):
        from rollout_core.containers.arrow_rows import ArrowRows, ParquetRows

        return ParquetRows(file) if head.startswith(b"PAR1") else ArrowRows(file)
    text = head.decode(json.detect_encoding(head), "replace")
    text = text[json_text.skip_separators(text, 0) :]
    if name.endswith((".csv", ".tsv")) and not text.startswith(('{"', "[{")):
        from rollout_core.containers.csv_rows import CsvRows

        return CsvRows(file)
    return _open_json(file, name, text)


def _head(file: StoredPath) -> bytes:
    head = b""
    with open_unpacked(file, buffer_size=_HEAD_BYTES) as stream:
        try:
            while len(head) < _HEAD_BYTES and (block := stream.read1(_HEAD_BYTES - len(head))):
                head += block
        except TruncatedError:
            if not head:
                raise
    return head


def _open_json(file: StoredPath, name: str, head: str) -> Container:
    named_lines = name.endswith(_LINES_ENDINGS)
    has_later_rows = "\n{" in head and not name.endswith(_BINARY_ENDINGS)
    if not (head.startswith(("{", "[")) or has_later_rows or named_lines or not head):
        cause = "it is not JSON, a table or a pickle"
        if name.endswith((".json", *_BINARY_ENDINGS)):
            raise ReadError(cause)
        raise (MayHoldEpisodesError if _DUMP_ENDING_WITHIN.search(name) else NotADumpError)(cause)
    if _DOCUMENT_START.match(head):
        is_lines = named_lines and _has_a_row_as_a_line(file, within=1)
    else:
        is_lines = named_lines or _has_a_row_as_a_line(file, within=_LINES_SNIFFED)
    return JsonLines(file) if is_lines else open_document(file)


def _has_a_row_as_a_line(file: StoredPath, *, within: int) -> bool:
    with json_text.open_utf8(file) as stream:
        try:
            for line in islice(iter(lambda: stream.readline(LARGEST_PARSED_AT_ONCE), b""), within):
                if len(line) == LARGEST_PARSED_AT_ONCE:
                    return False
                if type(json_text.strict_value(line)) is dict:
                    return True
                if (content := line_content(line)).whole and content.records:
                    return True
        except TruncatedError:
            pass
    return False


def fault_of_part(file: StoredPath, error: ReadError | OSError) -> Fault:
    """Of one of a dump's several files. Raises `ReadError` where an object store refused it.

    A grant changes no ETag, so what was read without that file would stay in the cache.
    """
    if isinstance(error, PermissionError) and file.store != LOCAL:
        raise ReadError(f"{file.address}: {cause_of(error)}")
    return Fault(cause_of(error), 1, isinstance(error, TruncatedError))


def member_number(place: int) -> int:
    return place % (1 << _MEMBER_BITS)


class MemberFiles(Container):
    """A folder's one-episode files, as one dump. A place names a member, and a place within it."""

    kind = "folder"

    def __init__(self, folder: StoredPath, members: Sequence[StoredPath]) -> None:
        self._folder = folder
        self._members = members

    def member_at(self, place: int) -> StoredPath:
        return self._members[member_number(place)]

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        for number, member in enumerate(self._members):
            found: list[Fault] = []
            try:
                for place, row, raw in open_container(member).records(found):
                    yield place << _MEMBER_BITS | number, row, raw
            except (ReadError, OSError) as error:
                found.append(fault_of_part(member, error))
            name = member.path.relative_to(self._folder.path)
            faults += [fault._replace(cause=f"{name}: {fault.cause}") for fault in found]

    def records_at(self, places: Sequence[int]) -> Iterator[Record]:
        for place in places:
            found = open_container(self.member_at(place)).records_at([place >> _MEMBER_BITS])
            yield from ((place, row, raw) for _, row, raw in found)
