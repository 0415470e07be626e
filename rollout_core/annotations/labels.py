"""People's labels and notes. Nothing is ever deleted, so every change can be undone."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from rollout_core.annotations import store
from rollout_core.annotations.names import checked_name
from rollout_core.text import encodable

Slot = tuple[str, str | None, int | None]

_STANDING = """
    SELECT key, name, value, note, message, author, time FROM labels
    WHERE id IN (
        SELECT max(labels.id) FROM labels JOIN changes ON changes.id = change
        WHERE NOT undone AND {} GROUP BY key, name, message
    ) AND (value IS NOT NULL OR note IS NOT NULL) ORDER BY id
"""
_NAMES = "SELECT name FROM labels WHERE name IS NOT NULL GROUP BY name ORDER BY min(id)"
_ON_KEYS = "key IN (SELECT value FROM json_each(?))"
_NOTE_BY = "; note by "


class Label(NamedTuple):
    """A yes or no under a name, a note, or both. With neither, it removes what was in its slot."""

    key: str
    name: str | None = None  # None for a note by itself
    value: bool | None = None
    note: str | None = None
    message: int | None = None  # from 1; None for the whole episode
    author: str | None = None
    time: str | None = None

    @property
    def slot(self) -> Slot:
        """An episode holds one label in each."""
        return self.key, self.name, self.message


class Conflict(NamedTuple):
    standing: Label
    offered: Label


class Merged(NamedTuple):
    added: int
    unchanged: int
    conflicts: list[Conflict]


def all_labels() -> list[Label]:
    return [_label(row) for row in store.rows(_STANDING.format("1"))]


def labels_on(keys: Iterable[str]) -> list[Label]:
    return [_label(row) for row in store.rows(_STANDING.format(_ON_KEYS), [json.dumps(list(keys))])]


def label_names() -> list[str]:
    """Those that some episode has a value for, in any folder."""
    query = f"SELECT DISTINCT name FROM ({_STANDING.format('name IS NOT NULL')}) WHERE value IS NOT NULL"
    return sorted(name for (name,) in store.rows(query))


def spelled(name: str) -> str:
    """As the store spells it, if it has the name in another letter case."""
    return checked_name(name, (known for (known,) in store.rows(_NAMES)))


def label_values(name: str) -> dict[str, bool]:
    """By key. A yes on a message is a yes for its episode, unless the whole of it has a label.

    A no on a message says nothing about the others.
    """
    labels = [_label(row) for row in store.rows(_STANDING.format("name = ?"), [name])]
    by_message = {label.key: True for label in labels if label.message and label.value}
    whole = {label.key: label.value for label in labels if not label.message and label.value is not None}
    return by_message | whole


def credited(label: Label, standing: Iterable[Label]) -> Label:
    """With the writer of its note named too, if it takes over a note that someone else wrote."""
    for earlier in standing:
        if earlier.note and earlier.note == _text(label.note) and earlier.author:
            writer = earlier.author.rpartition(_NOTE_BY)[2]
            if writer != _text(label.author):
                return label._replace(author=f"{_text(label.author) or 'no name'}{_NOTE_BY}{writer}")
    return label


def save(labels: Sequence[Label]) -> int:
    """Returns the change's number, for `undo`."""
    with store.writing() as connection:
        return _insert(connection, _tidied(connection, labels))


def merge(labels: Sequence[Label], *, overwrite: bool = False) -> Merged:
    """Add what is new, as one change. What contradicts the store is left out, unless `overwrite`."""
    with store.writing() as connection:
        keys = json.dumps([label.key for label in labels])
        found = map(_label, connection.execute(_STANDING.format(_ON_KEYS), [keys]))
        standing = {label.slot: label for label in found}
        writes, conflicts, added, unchanged = [], [], 0, 0
        for offered in _tidied(connection, labels):
            old = standing.get(offered.slot, Label(offered.key))
            new = offered._replace(
                value=old.value if offered.value is None else offered.value, note=offered.note or old.note
            )
            if (new.value, new.note) == (old.value, old.note):
                unchanged += 1
                continue
            if old.value in (None, new.value) and old.note in (None, new.note):
                added += 1
                new = new._replace(author=new.author or old.author)
            else:
                conflicts.append(Conflict(old, offered))
                if not overwrite:
                    continue
            if offered.author and not offered.note:
                new = credited(new, [old])
            standing[new.slot] = new
            writes.append(new)
        if writes:
            _insert(connection, writes)
    return Merged(added, unchanged, conflicts)


def undo(change: int) -> list[Label]:
    """Take a change back, so that what it replaced stands again. Returns what it had saved."""
    with store.writing() as connection:
        connection.execute("UPDATE changes SET undone = 1 WHERE id = ?", [change])
        query = "SELECT key, name, value, note, message, author, time FROM labels WHERE change = ?"
        return [_label(row) for row in connection.execute(query, [change])]


def last_change(keys: Collection[str]) -> int | None:
    """The latest that touched one of these episodes and has not been undone."""
    query = (
        f"SELECT max(change) FROM labels JOIN changes ON changes.id = change WHERE NOT undone AND {_ON_KEYS}"
    )
    found = store.rows(query, [json.dumps(list(keys))])
    return found[0][0] if found else None


def keys_ever_labelled() -> list[str]:
    return [key for (key,) in store.rows("SELECT DISTINCT key FROM labels")]


def _tidied(connection: sqlite3.Connection, labels: Sequence[Label]) -> list[Label]:
    spellings = {name.casefold(): name for (name,) in connection.execute(_NAMES)}
    tidied = []
    for label in labels:
        name = None if label.name is None else checked_name(label.name)
        tidied.append(
            label._replace(
                name=name and spellings.setdefault(name.casefold(), name),
                note=_text(label.note),
                author=_text(label.author),
                time=_text(label.time) or store.now(),
            )
        )
    return tidied


def _text(text: str | None) -> str | None:
    return encodable(text or "").replace("\r\n", "\n").strip() or None


def _insert(connection: sqlite3.Connection, labels: Sequence[Label]) -> int:
    change = connection.execute("INSERT INTO changes (time) VALUES (?)", [store.now()]).lastrowid or 0
    connection.executemany(
        "INSERT INTO labels (change, key, name, value, note, message, author, time) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(change, *label) for label in labels],
    )
    return change


def _label(row: Sequence[Any]) -> Label:
    label = Label(*row)
    return label if label.value is None else label._replace(value=bool(label.value))
