"""The versions of each scan, and their answers."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rollout_core.annotations import store
from rollout_core.annotations.names import SCAN_PREFIX, checked_name
from rollout_core.errors import UsageError
from rollout_core.text import encodable

ValueKind = Literal["flag", "number", "text"]
Status = Literal["answered", "unclear", "unreadable", "failed"]

SETTLED: tuple[Status, ...] = ("answered", "unclear")  # the others are asked again
_WIDENING: tuple[ValueKind, ...] = ("flag", "number", "text")
_SCANS = "SELECT id, name, version, definition, value_kind FROM scans"
_ANSWERS = "SELECT key, status, value, reason, messages, parts FROM answers"


class Definition(NamedTuple):
    """Everything that decides a scan's answers. Another definition under one name is another version."""

    kind: Literal["question", "search", "function"]
    text: str  # the question, the text searched for, or `module:attribute`
    model: str | None = None
    classes: tuple[str, ...] = ()
    scale: tuple[int, int] | None = None
    regex: bool = False
    ignore_case: bool = False
    role: str | None = None
    source: str | None = None  # a digest of the function's module
    reading: tuple[str, ...] = ()  # the flags that change what a search or a function is shown

    def to_json(self) -> str:
        """Without what is unset, so that a field added later leaves the stored versions as they are."""
        return json.dumps({name: value for name, value in self._asdict().items() if value}, sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> "Definition":
        fields: dict[str, Any] = json.loads(text)
        fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
        return cls(**fields)


class Scan(NamedTuple):
    """One version of a scan."""

    id: int
    name: str
    version: int
    definition: Definition
    value_kind: ValueKind

    @property
    def column(self) -> str:
        return SCAN_PREFIX + self.name

    @property
    def by_model(self) -> bool:
        return self.definition.kind == "question"


class ScanAnswer(NamedTuple):
    status: Status
    value: bool | float | str | None = None  # a flag comes back from the store as 1 or 0
    reason: str = ""  # the judge's, or why there is no answer
    messages: tuple[int, ...] = ()  # the numbers that it cites, from 1
    parts: int = 1  # into which the transcript was split


def scan_name(text: str) -> str:
    name = checked_name(text, (name for (name,) in store.rows("SELECT DISTINCT name FROM scans")))
    if "." in name:
        raise UsageError(f"{name!r} cannot name a scan: a dot sets a class apart, as in scan.NAME.CLASS")
    return name


def find_version(name: str, definition: Definition) -> Scan | None:
    found = store.rows(f"{_SCANS} WHERE name = ? AND definition = ?", [scan_name(name), definition.to_json()])
    return _scan(found[0]) if found else None


def version_for(name: str, definition: Definition) -> Scan:
    """The version with this definition, which is made if there is none. It is not adopted."""
    name, text = scan_name(name), definition.to_json()
    kind = "text" if definition.classes else "number" if definition.scale else "flag"
    with store.writing() as connection:
        connection.execute(
            "INSERT OR IGNORE INTO scans (name, version, definition, value_kind, time) "
            "SELECT ?, coalesce(max(version), 0) + 1, ?, ?, ? FROM scans WHERE name = ?",
            [name, text, kind, store.now(), name],
        )
        return _scan(
            connection.execute(f"{_SCANS} WHERE name = ? AND definition = ?", [name, text]).fetchone()
        )


def adopt(scan: Scan) -> None:
    """From now on the scan's column is this version's."""
    with store.writing() as connection:
        connection.execute(
            "UPDATE scans SET adopted = (SELECT coalesce(max(adopted), 0) + 1 FROM scans) WHERE id = ?",
            [scan.id],
        )


def current_scans() -> dict[str, Scan]:
    """By name."""
    adopted = map(_scan, store.rows(f"{_SCANS} WHERE adopted IS NOT NULL ORDER BY name, adopted"))
    return {scan.name: scan for scan in adopted}


def versions_of(name: str) -> list[Scan]:
    """Not those that were only tried."""
    query = f"{_SCANS} WHERE name = ? AND adopted IS NOT NULL ORDER BY version"
    return [_scan(row) for row in store.rows(query, [name])]


def save_answers(scan: Scan, answers: Mapping[str, ScanAnswer], part: str = "") -> None:
    """By key. A settled answer is never replaced, as it could be when two scans run at once."""
    kinds = {_kind_of(answer.value) for answer in answers.values() if answer.value is not None}
    with store.writing() as connection:
        connection.executemany(
            "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scan, part, key) DO UPDATE SET "
            "status = excluded.status, value = excluded.value, reason = excluded.reason, "
            "messages = excluded.messages, parts = excluded.parts WHERE status IN ('unreadable', 'failed')",
            [
                (scan.id, key, part, status, value, encodable(reason), json.dumps(messages), parts)
                for key, (status, value, reason, messages, parts) in answers.items()
            ],
        )
        [kind] = connection.execute("SELECT value_kind FROM scans WHERE id = ?", [scan.id]).fetchone()
        widest = max({kind, *kinds}, key=_WIDENING.index)
        connection.execute("UPDATE scans SET value_kind = ? WHERE id = ?", [widest, scan.id])


def answer_to(scan: Scan, key: str, part: str = "") -> ScanAnswer | None:
    return _answers(scan, part, "key = ?", key).get(key)


def statuses_of(scan: Scan) -> dict[str, Status]:
    return dict(store.rows("SELECT key, status FROM answers WHERE scan = ? AND part = ''", [scan.id]))


def count_of_values(scan: Scan) -> int:
    """A value is never replaced or removed, so this changes whenever they do."""
    count: int = store.rows("SELECT count(value) FROM answers WHERE scan = ? AND part = ''", [scan.id])[0][0]
    return count


def values_of(scan: Scan) -> dict[str, float | str]:
    query = "SELECT key, value FROM answers WHERE scan = ? AND part = '' AND value IS NOT NULL"
    spell = str if scan.value_kind == "text" else float
    return {key: spell(value) for key, value in store.rows(query, [scan.id])}


def answers_to(scan: Scan, keys: Iterable[str]) -> dict[str, ScanAnswer]:
    return _answers(scan, "", "key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))


def unknown_answers(scan: Scan) -> dict[str, ScanAnswer]:
    """By key: the unclear, the unreadable and the failed."""
    return _answers(scan, "", "value IS NULL")


def _answers(scan: Scan, part: str, condition: str, *parameters: str) -> dict[str, ScanAnswer]:
    found = store.rows(
        f"{_ANSWERS} WHERE scan = ? AND part = ? AND {condition}", [scan.id, part, *parameters]
    )
    return {
        key: ScanAnswer(status, value, reason, tuple(json.loads(messages)), parts)
        for key, status, value, reason, messages, parts in found
    }


def _kind_of(value: bool | float | str) -> ValueKind:
    return "flag" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"


def _scan(row: Sequence[Any]) -> Scan:
    number, name, version, definition, kind = row
    return Scan(number, name, version, Definition.from_json(definition), kind)
