"""Objects that hold several episodes as parallel lists: a table saved by column, or a group on a line."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode
from rollout_core.formats import general_json
from rollout_core.formats.format import Format
from rollout_core.formats.source import Source, item_of
from rollout_core.values import as_list, first_present, is_chat

_REPLY_KEYS = (*general_json.RESPONSE_KEYS, "messages")
# The first of these must be a list too. With a single score, the replies are the turns of one episode.
_WITNESS_KEYS = (*general_json.SCORE_KEYS, *general_json.PROMPT_KEYS)
_ITEMS_COMPARED = 20  # the sample of a large document may have no more of a list


def _items(value: Any) -> Sequence[Any]:
    """pandas writes a column as an object with the rows' numbers for keys. A chat is a single value."""
    if isinstance(value, dict) and all(str(key).isdecimal() for key in value):
        return list(value.values())
    return () if is_chat(value) else as_list(value)


def _replies(row: Row) -> Sequence[Any]:
    columns = (_items(row.get(key)) for key in _REPLY_KEYS)
    return next((items for items in columns if any(type(item) is str or is_chat(item) for item in items)), ())


def _spread(row: Row) -> Iterator[Row]:
    """A row for each reply. Each has whatever the object has not once for every reply."""
    count = len(_replies(row))
    columns = {name: items for name, value in row.items() if count and len(items := _items(value)) == count}
    for position in range(count or 1):
        yield row | {name: items[position] for name, items in columns.items()}


def _is_listed(row: Row) -> bool:
    count = len(_replies(row)[:_ITEMS_COMPARED])
    if count < 2 or len(_items(first_present(row, _WITNESS_KEYS))[:_ITEMS_COMPARED]) != count:
        return False
    return any(map(general_json.has_a_reply, islice(_spread(row), _ITEMS_COMPARED)))


def _read(source: Source) -> Iterator[Episode]:
    source.notes.remark("The responses come as lists, and each item is read as an episode.")
    for place, listed in source.rows(lambda row: "messages" in row or general_json.is_episode(row)):
        for position, row in enumerate(_spread(listed)):
            yield general_json.episode_of(row, item_of(place, position), source.notes)


# Before the formats that go by a row's keys alone, and would take a whole column for one value.
FORMAT = Format("listed-json", lambda source: source.mostly(_is_listed), _read, priority=48)
