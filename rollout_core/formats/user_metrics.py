"""Outcomes in trainers that leave their names, and the number of agents, to the user."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from rollout_core.formats.notes import SUCCESS_FIELDS, ReaderNotes
from rollout_core.values import as_label, as_mapping, as_number


def success_among(notes: ReaderNotes, fields: Mapping[str, Any], *sections: str) -> bool | None:
    """From the first of these sections of `fields` that has a value with a usual name for success."""
    named = {
        f"{section}.{name}": values[name]
        for section in sections
        if (values := as_mapping(fields.get(section)))
        # Metadata comes from the data set, where "correct" may as well be the answer key.
        for name in (SUCCESS_FIELDS if section == "metadata" else (*SUCCESS_FIELDS, "correct"))
        if name in values
    }
    return notes.success(named, list(named))


def env_among(values: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    """The first that is text. A number counts copies of an environment, and does not name one."""
    return next((as_label(values[key]) for key in keys if isinstance(values.get(key), str)), None)


def total_of(numbers: Iterable[float | None]) -> float | None:
    """The sum of those that are known, rounded so that 0.1 and 0.2 make 0.3."""
    known = [number for number in numbers if number is not None]
    return as_number(round(math.fsum(known), 12)) if known else None


def mean_of(numbers: Iterable[float | None]) -> float | None:
    known = [number for number in numbers if number is not None]
    return math.fsum(known) / len(known) if known else None


def numbered_apart(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number, as in solver, solver_2."""
    uses: dict[str, int] = {}
    distinct = []
    for name in names:
        uses[name] = uses.get(name, 0) + 1
        distinct.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
    return distinct
