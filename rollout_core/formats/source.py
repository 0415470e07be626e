"""One dump as a format sees it: its name, its rows or tensors, and the files beside it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, cast

from rollout_core.containers.compression import unpacked_name
from rollout_core.containers.container import Container, Record, Row
from rollout_core.containers.json_lines import JsonLines
from rollout_core.containers.opening import MemberFiles, fault_of_part, open_container
from rollout_core.containers.packed_twins import plain_or_packed
from rollout_core.containers.pickles import PickledBatch
from rollout_core.episode import Episode, Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.formats.dialects.chat import footprint
from rollout_core.formats.format import WholeFileNeededError
from rollout_core.formats.keys import ValueHasher, row_key
from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.scalars import EPISODES_AT_ONCE
from rollout_core.formats.spelling import as_written, with_known_keys
from rollout_core.storage import StoredPath
from rollout_core.text import count_of
from rollout_core.values import as_list, is_chat, numbers_in, without

if TYPE_CHECKING:
    from rollout_core.containers.zip_members import ZipMembers

GREATEST_UNFOLDING = 200  # a pickle can refer to one value many times over; real dumps stay below 10
_FREE_UNFOLDING = 2**28
_COST_OF_AN_OBJECT = 500  # in characters
_ROWS_SAMPLED = 20
_BYTES_AT_ONCE = 2**23
_ROWS_AT_A_TIME = 32  # between looks at a batch's size
_LOG_SUFFIXES = ("", ".txt")

RowBatch = tuple[list[int], list[Row], list[bytes]]  # places, rows and their lines


def item_of(place: int, position: int) -> tuple[int, int]:
    """The `rows` of one of several episodes that share a row."""
    return place, -1 - position


class Source:
    """A file, or a folder whose `members` form one dump. `only` limits its rows to those places."""

    container: Container

    def __init__(
        self, file: StoredPath, members: Sequence[StoredPath] = (), only: Sequence[int] | None = None
    ) -> None:
        self.file = file
        self.path = file.path  # for its names alone: it may lie in another store
        self.folder = file.path if members else file.path.parent  # that holds its rows' files
        self.name = unpacked_name(file.name)
        self.notes = ReaderNotes()
        self.detailed = True  # False lets a reader leave out turn records, final states and tokens
        self.header: Row = {}  # after `use_items`, the rest of the object that holds them
        self.sample: list[Row] = []  # the first rows; a large document's long lists are cut short here
        self.sample_faults: list[Fault] = []
        self.is_piece = False  # its rows are those in a span of the file's bytes
        self.only_run: str | None = None  # the reader keeps only the episodes that name this run
        self._only = None if only is None else sorted({place for place in only if place >= 0})
        self._row_keys: dict[int, str] = {}
        self._identity: list[Any] = []
        try:
            self._use(MemberFiles(file, members) if members else open_container(file))
        except ReadError:
            # A log whose lines begin with a bracket is no damaged dump.
            if self._is_text_without_rows():
                raise NotADumpError("it is not JSON, a table or a pickle") from None
            raise
        self.notes.decimal_commas = self.container.decimal_commas
        self.batch = self.container.batch if isinstance(self.container, PickledBatch) else None
        if self.batch:
            self.notes.meta = self.batch.meta
            if len(self.batch.parts) == 1:
                self.notes.metrics = numbers_in(self.batch.meta.get("metrics"))
        self._budget = _FREE_UNFOLDING + GREATEST_UNFOLDING * self.container.bytes_held
        self.hasher = ValueHasher(4 * self._budget)  # for values that are held whole anyway

    @property
    def is_whole(self) -> bool:
        """False where only some rows were asked for."""
        return self._only is None and not self.is_piece

    @property
    def archive(self) -> "ZipMembers | None":
        return cast("ZipMembers", self.container) if self.container.kind == "zip" else None

    def mostly(self, test: Callable[[Row], bool]) -> bool:
        """Whether at least half of the first rows pass, so that a stray header row decides nothing."""
        needed = (len(self.sample) + 1) // 2
        passing = sum(map(test, self.sample[: len(self.sample) - needed + 1]))
        return passing > 0 and (passing >= needed or sum(map(test, self.sample)) >= needed)

    def use_items(self, key: str, identified_by: Sequence[str] = (), names: Sequence[str] = ()) -> None:
        """Take as rows the items that a document or pickle has under `key`, and the rest as `header`.

        The header's values under `identified_by`, such as a step, become part of each episode's key.
        Items that are lists of cells become rows with these `names`.
        """
        self.header = without(self.sample[0], key) if self.sample else {}
        self._identity = [self.header.get(name) for name in identified_by]
        self._use(self.container.items_under(_written_key(self.sample, key), names))

    def use_members(self, names: Sequence[str]) -> None:
        """Take as rows these JSON members of a zip archive."""
        if self.archive:
            self.archive.chosen = names
            self._use(self.archive)

    def use_span(self, start: int, stop: int | None) -> None:
        """Take as rows the lines that begin from `start` and before `stop`."""
        if not isinstance(self.container, JsonLines):
            raise WholeFileNeededError
        self.container = self.container.piece(start, stop)
        self.is_piece = (start, stop) != (0, None)

    def unwrapped(self) -> "Source | None":
        """The same file with other rows, if it is an object around one list of episodes."""
        if not self.sample or not (len(self.sample) == 1 or self.container.held_whole):
            return None
        keys = set(map(_wrapped_key, self.sample))
        if self.container.kind not in ("json", "pickle") or len(keys) != 1 or (key := keys.pop()) is None:
            return None
        inner = copy.copy(self)
        inner.use_items(key)
        return inner

    def rows(
        self, is_episode: Callable[[Row], bool], *, quiet: bool = False, keyed: bool = True
    ) -> Iterator[tuple[int, Row]]:
        """The rows that `is_episode`, each with its place. A `quiet` pass reports no faults.

        A format that gives its episodes their keys itself saves the hashing by not asking for `keyed` rows.
        """
        faults = [] if quiet else self.notes.faults
        container, others = self.container, 0
        key_of = self.hasher.key if container.kind == "pickle" else row_key
        for place, found, raw in (
            container.records(faults) if self._only is None else container.records_at(self._only)
        ):
            row = with_known_keys(found)
            if not is_episode(row):
                others += 1
                continue
            if keyed and not quiet:
                self._row_keys[place] = key_of(raw)
            yield place, row
        if others:
            faults.append(_not_episodes(others))

    def row_batches(self, has_keys: Callable[[Row], bool]) -> Iterator[RowBatch]:
        """Like `rows`, many at a time, with their lines. `has_keys` may look only at a row's keys."""
        if not isinstance(self.container, JsonLines) or self._only is not None:
            raise WholeFileNeededError
        others = 0
        for records in _batched(self.container.records(self.notes.faults)):
            places, rows, lines = map(list, zip(*records, strict=True))
            shapes = [dict.fromkeys(names) for names in set(map(tuple, rows))]
            if not all(with_known_keys(shape) is shape and has_keys(shape) for shape in shapes):
                rows = list(map(with_known_keys, rows))
                wanted = list(map(has_keys, rows))
                others += wanted.count(False)
                places, rows, lines = (list(compress(items, wanted)) for items in (places, rows, lines))
            yield places, rows, lines
        if others:
            self.notes.faults.append(_not_episodes(others))

    def key_at(self, rows: Sequence[int]) -> str:
        """The key of the episode in these rows. The earliest decides, since a growing file may add others."""
        if rows[-1] < 0:
            return ValueHasher().key(self._row_keys[rows[0]], -1 - rows[-1], *self._identity)
        key = self._row_keys[min(rows)]
        return ValueHasher().key(key, *self._identity) if self._identity else key

    def file_at(self, place: int) -> StoredPath:
        """The file that holds a row: in a folder dump, its member."""
        return self.container.member_at(place) if isinstance(self.container, MemberFiles) else self.file

    def side_rows(self, file: StoredPath, faults: list[Fault] | None = None) -> Iterator[Row]:
        """The rows of a file that the format `consults`, or none. Any damage is added to `faults`."""
        found: list[Fault] = []
        try:
            if stored := plain_or_packed(file):
                yield from (row for _, row, _ in open_container(stored).records(found))
        except (ReadError, OSError) as error:
            found.append(fault_of_part(file, error))
        if faults is not None:
            faults += [Fault(f"{file.name}: {fault.cause}", 0, fault.truncated) for fault in found]

    def side_object(self, file: StoredPath, faults: list[Fault] | None = None) -> Row:
        """Like `side_rows`, for a file of one object. It is empty where there is none."""
        rows = list(self.side_rows(file, faults))  # its faults are known only at its end
        return rows[0] if rows else {}

    def spend(self, episode: Episode) -> None:
        """Count an episode against what a pickle of this size may unfold to."""
        self._budget -= _COST_OF_AN_OBJECT * (1 + len(episode.messages) + len(episode.turn_records))
        self._budget -= sum([len(turn.state or "") for turn in episode.turn_records])
        self._budget -= sum(
            [
                footprint(m) if m.images or m.tool_calls or m.reasoning else len(m.content)
                for m in episode.messages
            ]
        )
        if self._budget < 0:
            raise ReadError(f"its episodes unfold to more than {GREATEST_UNFOLDING} times its size")

    def _use(self, container: Container) -> None:
        self.container, self.sample_faults = container, []
        self.sample = list(map(with_known_keys, container.sample(_ROWS_SAMPLED, self.sample_faults)))
        if self.sample_faults and not self.sample:
            raise error_for(self.sample_faults[0])

    def _is_text_without_rows(self) -> bool:
        container = getattr(self, "container", None)
        return (
            container is not None
            and container.kind == "json"
            and PurePath(self.name).suffix.lower() in _LOG_SUFFIXES
        )


def error_for(fault: Fault) -> ReadError:
    return (TruncatedError if fault.truncated else ReadError)(fault.cause)


def _not_episodes(count: int) -> Fault:
    return Fault(f"skipped {count_of(count, 'row')} without the keys of an episode", count)


def _batched(records: Iterator[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    while more := list(islice(records, _ROWS_AT_A_TIME)):
        batch += more
        if len(batch) >= EPISODES_AT_ONCE or batch[-1][0] - batch[0][0] > _BYTES_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _written_key(rows: Sequence[Row], key: str) -> str:
    """The file's own spelling of a key."""
    spellings = dict(zip(rows[0], as_written(rows[0]), strict=False)) if rows else {}
    return spellings.get(key, key)


def _wrapped_key(row: Row) -> str | None:
    if _holds_an_episode(row):
        return None
    keys = [key for key, value in row.items() if as_list(value) and _holds_an_episode(value[0])]
    return keys[0] if len(keys) == 1 else None


def _holds_an_episode(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    row = with_known_keys(value)
    return any(key in row for key in ("output", "response", "completion")) or any(map(is_chat, row.values()))
