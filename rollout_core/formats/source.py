"""One dump as a reader sees it: its content, and a place for what the reader learns about the whole file."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.containers.json_rows import JsonRows, Row
from rollout_core.dataproto import Batch, is_pickle, read_batch
from rollout_core.episode import Episode, Fault
from rollout_core.errors import NotADumpError, ReadError, TruncatedError
from rollout_core.formats.dialects.chat import as_text, footprint
from rollout_core.text import count_of, shorten
from rollout_core.values import as_flag, as_number, is_blank, numbers_in

SUCCESS_FIELDS = ("success", "acc", "is_correct")
GREATEST_UNFOLDING = 200  # a pickle can refer to one value many times over; real dumps stay below 10
_FREE_UNFOLDING = 2**28
_COST_OF_AN_OBJECT = 500  # in characters
_ROWS_SAMPLED = 20
_LOG_SUFFIXES = ("", ".txt")


@dataclass
class ReaderNotes:
    """Complete once the last episode has been read."""

    meta: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)  # the trainer's own means
    faults: list[Fault] = field(default_factory=list)
    success_fields: set[str] = field(default_factory=set)  # where recorded successes came from
    graded_fields: set[str] = field(default_factory=set)  # named like a success, but not only yes or no
    scores_may_judge: bool = True  # False where a score of 1 is known not to mean success
    _not_numbers: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def success(self, row: Mapping[str, Any], keys: Sequence[str] = SUCCESS_FIELDS) -> bool | None:
        for key in keys:
            value = row.get(key)
            if value is None or is_blank(value):
                continue
            flag = as_flag(value)
            (self.graded_fields if flag is None else self.success_fields).add(key)
            return flag
        return None

    def number(self, row: Mapping[str, Any], *keys: str) -> float | None:
        """The first of `keys` that the row has. A value that is no number is unknown, and is reported."""
        for key in keys:
            value = row.get(key)
            if value is not None:
                number = as_number(value)
                if number is None and not is_blank(value):
                    self._not_numbers[key] += 1
                    if key not in self._examples:
                        self._examples[key] = shorten(as_text(value), 40)
                return number
        return None

    def finish(self) -> None:
        for key, count in self._not_numbers.items():
            self.faults.append(
                Fault(
                    f"{key} is unknown in {count_of(count, 'row')}: {self._examples[key]!r} is not a number"
                )
            )


class Source:
    """A pickle, a JSON file, or a folder of JSON files that form one dump."""

    def __init__(self, path: Path, members: Sequence[Path] = (), only: Sequence[int] | None = None) -> None:
        self.path = path
        self.notes = ReaderNotes()
        self.detailed = True  # False lets a reader leave out turn records and final states
        self.batch: Batch | None = None
        self._members = members
        self._only = only
        self._json: JsonRows | None = None
        self._budget = _FREE_UNFOLDING + GREATEST_UNFOLDING * path.stat().st_size
        self.sample = self._first_rows() if members else self._open_file()

    @property
    def is_whole(self) -> bool:
        """False where only some rows were asked for."""
        return self._only is None

    def mostly(self, test: Callable[[Row], bool]) -> bool:
        """Whether at least half of the first rows pass, so that a stray header row decides nothing."""
        passing = sum(map(test, self.sample))
        return passing > 0 and 2 * passing >= len(self.sample)

    def rows(self, is_episode: Callable[[Row], bool], *, quiet: bool = False) -> Iterator[tuple[int, Row]]:
        """The JSON rows that `is_episode`, each with its place. A `quiet` pass reports no faults."""
        faults = [] if quiet else self.notes.faults
        others = 0
        if self._only is None:
            rows = self._all_rows(faults)
        else:
            rows = self._json.read_at(self._only) if self._json else self._member_rows(self._only, faults)
        for place, row in rows:
            if is_episode(row):
                yield place, row
            else:
                others += 1
        if others:
            faults.append(Fault(f"skipped {count_of(others, 'row')} without the keys of an episode", others))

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

    def _open_file(self) -> list[Row]:
        """Returns the first rows, of which a pickle has none."""
        with self.path.open("rb") as file:
            head = file.read(4096)
        if is_pickle(head):
            self.batch = read_batch(self.path)
            self.notes.meta = self.batch.meta
            if len(self.batch.parts) == 1:
                self.notes.metrics = numbers_in(self.batch.meta.get("metrics"))
            return []
        try:
            self._json = JsonRows(self.path)
            return self._first_rows()
        except ReadError:
            # A log whose lines begin with a bracket is no damaged dump.
            if head and self.path.suffix.lower() in _LOG_SUFFIXES:
                raise NotADumpError("it is neither a pickle nor JSON") from None
            raise

    def _first_rows(self) -> list[Row]:
        faults: list[Fault] = []
        rows = [row for _, row in islice(self._all_rows(faults), _ROWS_SAMPLED)]
        if faults and not rows:
            raise (TruncatedError if faults[0].truncated else ReadError)(faults[0].cause)
        return rows

    def _all_rows(self, faults: list[Fault]) -> Iterator[tuple[int, Row]]:
        return self._json.read(faults) if self._json else self._member_rows(range(len(self._members)), faults)

    def _member_rows(self, places: Sequence[int], faults: list[Fault]) -> Iterator[tuple[int, Row]]:
        for place in places:
            member, found = self._members[place], list[Fault]()
            try:
                yield from ((place, row) for _, row in islice(JsonRows(member).read(found), 1))
            except (ReadError, OSError) as error:
                found.append(Fault(cause_of(error), 1, isinstance(error, TruncatedError)))
            faults += [fault._replace(cause=f"{member.name}: {fault.cause}") for fault in found]


class Format(NamedTuple):
    name: str
    claims: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Episode]]


def cause_of(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "it no longer exists"
    return (error.strerror or str(error)).lower() if isinstance(error, OSError) else str(error)
