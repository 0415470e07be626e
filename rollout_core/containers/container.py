"""What every container offers: rows, each with the place where it can be found again."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from rollout_core.containers.cells import with_chats_parsed
from rollout_core.episode import Fault
from rollout_core.text import count_of
from rollout_core.values import is_chat

Row = dict[str, Any]
# A place, the row there, and the row as the file says it: its bytes where it has some of its own.
Record = tuple[int, Row, Any]
ContainerKind = Literal["json", "table", "pickle", "zip", "folder"]

CUT = "the file is still being written, or its writer stopped"


class Container(ABC):
    kind: ContainerKind
    held_whole = False  # whether reading one row costs as much as reading them all
    cells_are_text = False  # as in CSV, where a number is text and an unknown value is empty
    decimal_commas = False
    bytes_held = 0  # of a pickle, whose values may be shared and so unfold to far more

    @abstractmethod
    def records(self, faults: list[Fault]) -> Iterator[Record]:
        """Every row. What cannot be read is added to `faults`, and spares the rows around it."""

    def sample(self, count: int, faults: list[Fault]) -> list[Row]:
        """The first rows, by which a format knows its own."""
        return [row for _, row, _ in islice(self.records(faults), count)]

    def records_at(self, places: Sequence[int]) -> Iterator[Record]:
        wanted = set(places)
        for record in self.records([]) if wanted else ():
            if record[0] in wanted:
                yield record
                wanted.remove(record[0])
                if not wanted:
                    return

    def items_under(self, key: str, names: Sequence[str] = ()) -> "Container":
        """The items of the list that each row has under this key. Items that are lists get these `names`."""
        faults: list[Fault] = []
        lists = [row.get(key) for _, row, _ in self.records(faults)]
        items = [named(item, names) for found in lists if isinstance(found, list | tuple) for item in found]
        return ListedRows(self.kind, items, faults, self.bytes_held)


class ListedRows(Container):
    """Rows that are already in memory. A row's place is its position."""

    held_whole = True

    def __init__(
        self, kind: ContainerKind, items: Sequence[Any], faults: Iterable[Fault] = (), bytes_held: int = 0
    ) -> None:
        self.kind = kind
        self.bytes_held = bytes_held
        self._rows = [(row, item) for item in items if (row := as_row(item)) is not None]
        self._faults = list(faults)
        if self._rows and (skipped := len(items) - len(self._rows)):
            self._faults.append(not_objects(skipped))

    def records(self, faults: list[Fault]) -> Iterator[Record]:
        yield from ((place, row, item) for place, (row, item) in enumerate(self._rows))
        faults += self._faults

    def records_at(self, places: Sequence[int]) -> Iterator[Record]:
        return ((place, *self._rows[place]) for place in places if place < len(self._rows))


def as_row(value: Any) -> Row | None:
    """An object as it is, and a bare list of messages as an object that has them."""
    if isinstance(value, dict):
        return value
    return {"messages": value} if is_chat(value) else None


def named(item: Any, names: Sequence[str]) -> Any:
    return with_chats_parsed(dict(zip(names, item, strict=False))) if names and type(item) is list else item


def items_of(value: Any) -> Sequence[Any]:
    """The rows of one top-level value: an array's items, or itself."""
    return value if isinstance(value, list | tuple) and not is_chat(value) else [value]


def not_objects(count: int) -> Fault:
    return Fault(f"skipped {count_of(count, 'item')} that is no object", count)
