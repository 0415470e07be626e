"""What a file holds, as it is stored: its rows, fields, tensors and metadata, before they become episodes."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rollout_core.containers.container import Row
from rollout_core.containers.opening import member_number
from rollout_core.dataproto import Batch, Tensor
from rollout_core.dataproto.jsonable import key_text
from rollout_core.episode import Fault
from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.formats.secrets import without_secrets
from rollout_core.formats.spelling import as_written
from rollout_core.index.dump_file import DumpFile, spelled
from rollout_core.storage import cause_of
from rollout_core.text import count_of, encodable

_MOST_FIELDS = 2000
_JSON_TYPES = {str: "text", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}
_JSON_TYPES |= {type(None): "null", tuple: "list", bytes: "bytes"}


class Field(NamedTuple):
    dtype: str  # numpy's in a pickle; in JSON, the types of its values, the most frequent first
    shape: tuple[int, ...]  # begins with the number of entries


@dataclass(frozen=True)
class Structure:
    file: DumpFile
    format: str
    rows: int
    fields: Mapping[str, Field]
    meta: Mapping[str, Any]
    histories: int  # entries of the `history` field that are not empty
    faults: Sequence[Fault] = ()
    batch: Batch | None = None
    places: Sequence[int] = ()  # of rows, which stay in the file

    @property
    def tensors(self) -> Mapping[str, Tensor]:
        return self.batch.tensors if self.batch else {}

    @property
    def entries(self) -> int:
        """The length of the longest field, which in a pickle may exceed the number of rows."""
        return max([self.rows, *(field.shape[0] for field in self.fields.values())])

    def metadata(self) -> Mapping[str, Any]:
        """`meta`, or that of each DataProto in a list, since `meta` has only what they share."""
        if not self.batch or len(self.batch.parts) == 1:
            return without_secrets(self.meta)
        return {
            f"DataProto {number}, {count_of(rows, 'row')}": without_secrets(meta)
            for number, (rows, meta) in enumerate(self.batch.parts, 1)
        }

    def entry(self, position: int) -> Mapping[str, Any]:
        """The value of each field that has one at this position."""
        if self.batch:
            columns = self.batch.columns.items()
            row = {encodable(name): column[position] for name, column in columns if position < len(column)}
            return without_secrets(row)
        try:
            for _, row in self.file.read(only=[self.places[position]]).source.rows(_any_row):
                return without_secrets({key_text(key): value for key, value in as_written(row).items()})
        except OSError as error:
            raise ReadError(cause_of(error)) from None
        raise ReadError("it has changed since it was read")

    def member_of(self, position: int) -> str | None:
        """In a folder dump, the file that holds a row."""
        if not self.file.members:
            return None
        return spelled(
            self.file.members[member_number(self.places[position])].relative_to(self.file.path).as_posix()
        )

    def history_note(self) -> str:
        if "history" not in self.fields:
            return "No row has a history."
        if self.batch and (entries := self.fields["history"].shape[0]) != self.rows:
            return (
                f"Entries with a history: {self.histories:,} of {entries:,}, which is not one for each row."
            )
        return f"Rows with a history: {self.histories:,} of {self.rows:,}."


def read_structure(found: DumpFile) -> Structure:
    """Raises `ReadError`. Rows are read through once, and only the place of each row is kept."""
    reading = found.read()
    if reading.batch:
        return _of_batch(found, reading.format.name, reading.batch)
    try:
        return _of_rows(found, reading)
    except OSError as error:
        raise ReadError(cause_of(error)) from None


def _of_batch(found: DumpFile, format_name: str, batch: Batch) -> Structure:
    fields = {
        encodable(name): Field(batch.column_types[name][0], (len(column), *batch.column_types[name][1][1:]))
        for name, column in batch.columns.items()
    }
    histories = sum(map(_is_filled, batch.columns.get("history", ())))
    return Structure(found, format_name, batch.rows, fields, batch.meta, histories, batch=batch)


def _of_rows(found: DumpFile, reading: DumpReader) -> Structure:
    types: dict[str, Counter[type]] = defaultdict(Counter)
    places, histories, crowded = array("q"), 0, False
    for place, row in reading.source.rows(_any_row, keyed=False):
        places.append(place)
        histories += _is_filled(row.get("history"))
        for key, value in as_written(row).items():
            name = key_text(key)
            if name in types or len(types) < _MOST_FIELDS:
                types[name][type(value)] += 1
            else:
                crowded = True
    faults = [*reading.notes.faults, *[Fault(f"only the first {_MOST_FIELDS:,} fields are listed")] * crowded]
    fields = {name: _json_field(counts) for name, counts in types.items()}
    # A reader notes a file's metadata before it looks at any row.
    no_rows = found.read(only=())
    list(no_rows.episodes())
    meta = no_rows.notes.meta or no_rows.source.header
    return Structure(found, reading.format.name, len(places), fields, meta, histories, faults, places=places)


def _json_field(counts: Counter[type]) -> Field:
    names = dict.fromkeys(_type_name(kind) for kind, _ in counts.most_common())
    return Field(" or ".join(names), (counts.total(),))


def _type_name(kind: type) -> str:
    return _JSON_TYPES.get(kind) or ("array" if issubclass(kind, Tensor) else "object")


def _any_row(row: Row) -> bool:
    return True


def _is_filled(history: Any) -> bool:
    return isinstance(history, list | tuple | dict | str) and len(history) > 0
