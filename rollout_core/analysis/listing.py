"""Which episodes a list holds, and in what order.

Each filter is a mask over all episodes and each order a permutation of them. They are computed apart and
can be remembered apart, so that a new filter costs one mask and never a sort.
"""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis.scope import EVERYTHING, Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Floats, Ints, Mask, field_numbers
from rollout_core.errors import UsageError
from rollout_core.index.dump_info import DumpInfo
from rollout_core.runs.layout import natural_key
from rollout_core.runs.rules import find_field, parse_condition

OUTCOMES = ("success", "failure", "unknown")
MEASURES = ("reward", "score", "turns", "length")
OWN_COLUMNS = ("index", "run", "step", "env", "outcome", *MEASURES)


class Selection(NamedTuple):
    """Where the episodes come from. An empty field sets no limit, and a wrong name matches nothing."""

    scope: Scope = EVERYTHING
    steps: tuple[str, ...] = ()
    dump: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Column:
    """A value for each episode, NaN where unknown. Columns of one catalog are equal if their keys are."""

    key: Hashable
    label: str = field(compare=False)
    values: Floats = field(compare=False)
    texts: Sequence[str] | None = field(default=None, compare=False)  # what the values stand for, in order

    def at(self, episode_id: int) -> float | str | None:
        value = known(self.values[episode_id])
        return value if value is None or self.texts is None else self.texts[int(value)]


class Row(NamedTuple):
    id: int
    name: str  # `<dump>:<index>`
    position: int
    run: str
    step: int | None
    env: str | None
    success: bool | None
    reward: float | None
    score: float | None
    turns: float | None
    length: float | None


class Listing(NamedTuple):
    ids: Ints  # in the order shown
    successes: int
    failures: int

    def position_of(self, episode_id: int | None) -> int | None:
        if episode_id is None:
            return None
        found = np.flatnonzero(self.ids == episode_id)
        return int(found[0]) if len(found) else None


def known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def rows_of(catalog: Catalog, ids: Ints) -> list[Row]:
    columns = catalog.columns
    return [
        Row(
            episode,
            f"{catalog.dumps[columns.dump[episode]].file.name}:{columns.position[episode]}",
            int(columns.position[episode]),
            catalog.checkpoints[columns.checkpoint[episode]].run,
            catalog.checkpoints[columns.checkpoint[episode]].step,
            catalog.envs[columns.env[episode]],
            None if np.isnan(columns.success[episode]) else bool(columns.success[episode]),
            *(known(getattr(columns, name)[episode]) for name in MEASURES),
        )
        for episode in ids.tolist()
    ]


def listing(catalog: Catalog, masks: Sequence[Mask], order: Ints | None = None) -> Listing:
    """The episodes that are in every mask. Without an order they are by run, step and place in the file."""
    chosen, success = all_of(masks), catalog.columns.success
    return Listing(
        np.flatnonzero(chosen) if order is None else order[chosen[order]],
        int(np.count_nonzero(chosen & (success == 1))),
        int(np.count_nonzero(chosen & (success == 0))),
    )


def all_of(masks: Sequence[Mask]) -> Mask:
    return functools.reduce(np.logical_and, masks)


def place_mask(catalog: Catalog, place: Selection) -> Mask:
    columns, mask = catalog.columns, place.scope.mask(catalog)
    if place.steps:
        at_step = np.array([str(checkpoint.step) in place.steps for checkpoint in catalog.checkpoints])
        mask &= at_step[columns.checkpoint]
    if place.dump:
        ids = catalog.ids_in(place.dump)
        mask[: ids.start] = mask[ids.stop :] = False
    if place.problem:
        codes = [code for code, name in enumerate(catalog.problems) if name == place.problem]
        mask &= np.isin(columns.problem, codes)
    return mask


def steps_of(catalog: Catalog, runs: tuple[str, ...]) -> list[str]:
    steps = {checkpoint.step for checkpoint in Scope(runs).checkpoints(catalog)}
    return [str(step) for step in sorted(step for step in steps if step is not None)]


def outcome_mask(catalog: Catalog, outcome: str) -> Mask:
    if outcome not in OUTCOMES:
        raise UsageError(f"an outcome is success, failure or unknown, not {outcome!r}")
    success = catalog.columns.success
    mask: Mask = np.isnan(success) if outcome == "unknown" else success == (outcome == "success")
    return mask


def outcomes_of(catalog: Catalog) -> list[str]:
    return [outcome for outcome in OUTCOMES if outcome_mask(catalog, outcome).any()]


def condition_mask(catalog: Catalog, text: str) -> Mask:
    """Raises `UsageError` for a condition that cannot be read. An unknown value meets no condition."""
    condition = parse_condition(text, [DumpInfo(fields=catalog.fields | {"length": "number"})])
    if isinstance(condition.target, str):
        mask: Mask = field_numbers(catalog.table, condition.field, condition.judge) == 1
    else:
        name = condition.field
        mask = condition.holds_for(
            getattr(catalog.columns, name) if name in MEASURES else catalog.field(name)
        )
    return mask


def column_of(catalog: Catalog, name: str) -> Column:
    """One of `OWN_COLUMNS`, or a field. Raises `UsageError` for any other name."""
    columns = catalog.columns
    name = find_field(name, [*OWN_COLUMNS, *catalog.fields])
    if name in (*MEASURES, "outcome", "index"):
        values = getattr(columns, {"outcome": "success", "index": "position"}.get(name, name))
        return Column(name, name, values.astype(float, copy=False))
    if name == "step":
        steps = np.array([checkpoint.step for checkpoint in catalog.checkpoints], dtype=float)
        return Column(name, name, steps[columns.checkpoint])
    if name == "run":
        return _ranked(name, [checkpoint.run for checkpoint in catalog.checkpoints], columns.checkpoint)
    if name == "env":
        return _ranked(name, [env_label(env) for env in catalog.envs], columns.env)
    if catalog.fields[name] != "text":
        return Column(name, name, catalog.field(name))
    texts: list[str] = []

    def code(value: Any) -> float:
        texts.append(str(value))
        return len(texts) - 1

    codes = np.nan_to_num(field_numbers(catalog.table, name, code), nan=-1).astype(np.int64)
    return _ranked(name, texts, codes)


def sort_order(catalog: Catalog, column: Column, descending: bool) -> Ints:
    """Unknown values come last either way, and ties keep the order of the files."""
    return np.argsort(-column.values if descending else column.values, kind="stable")


def _ranked(name: str, texts: Sequence[str], codes: Ints) -> Column:
    """`codes` point into `texts`, and are -1 where there is none."""
    ordered = sorted(set(texts), key=lambda text: (natural_key(text), text))
    ranks = {text: rank for rank, text in enumerate(ordered)}
    return Column(name, name, np.array([*(ranks[text] for text in texts), np.nan])[codes], ordered)
