"""Which episodes were drawn to check a judge, and which could have been."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rollout_core.annotations import store
from rollout_core.annotations.scans import Scan


class Framed(NamedTuple):
    """An episode that a check could draw."""

    verdict: bool  # the judge's
    round: int | None  # from 1; None while it has not been drawn
    passed: bool  # the person could not tell


def begin_check(scan: Scan, class_name: str, verdicts: Mapping[str, bool]) -> int:
    with store.writing() as connection:
        check = connection.execute(
            "INSERT INTO checks (scan, class, time) VALUES (?, ?, ?)", [scan.id, class_name, store.now()]
        ).lastrowid
        connection.executemany(
            "INSERT INTO frames (check_id, key, verdict) VALUES (?, ?, ?)",
            [(check, key, verdict) for key, verdict in verdicts.items()],
        )
    return check or 0


def checks_of(scan: Scan, class_name: str) -> list[int]:
    """The latest first."""
    query = "SELECT id FROM checks WHERE scan = ? AND class = ? ORDER BY id DESC"
    return [check for (check,) in store.rows(query, [scan.id, class_name])]


def frame_of(check: int) -> dict[str, Framed]:
    found = store.rows("SELECT key, verdict, round, passed FROM frames WHERE check_id = ?", [check])
    return {key: Framed(bool(verdict), drawn, bool(passed)) for key, verdict, drawn, passed in found}


def mark_drawn(check: int, rounds: Iterable[tuple[str, int]]) -> None:
    """`rounds` pairs each key with its round."""
    with store.writing() as connection:
        connection.executemany(
            "UPDATE frames SET round = ? WHERE check_id = ? AND key = ? AND round IS NULL",
            [(number, check, key) for key, number in rounds],
        )


def mark_passed(check: int, key: str, *, passed: bool = True) -> None:
    with store.writing() as connection:
        connection.execute(
            "UPDATE frames SET passed = ? WHERE check_id = ? AND key = ?", [passed, check, key]
        )
