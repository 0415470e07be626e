"""Which episodes a list holds, and in what order.

Each filter is a mask over all episodes and each order a permutation of them. They are computed apart and
can be remembered apart, so that a new filter costs one mask and never a sort.
"""

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import xxhash

from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints, Mask
from rollout_core.errors import UsageError
from rollout_core.runs.conditions import find_field
from rollout_core.runs.layout import natural_key
from rollout_core.runs.plan import Checkpoint

OUTCOMES = ("success", "failure", "unknown", "error")
MEASURES = ("reward", "score", "turns", "length")
OWN_COLUMNS = ("index", "run", "step", "env", "outcome", *MEASURES)


class Selection(NamedTuple):
    """Where the episodes come from. An empty field sets no limit, and a wrong name matches nothing."""

    scope: Scope = EVERYTHING
    steps: tuple[str, ...] = ()
    dump: str = ""
    problem: str = ""
    split: str = ""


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
    dump: str
    position: int
    run: str
    step: int | None
    env: str | None
    success: bool | None
    errored: bool
    reward: float | None
    score: float | None
    turns: float | None
    length: float | None

    @property
    def name(self) -> str:
        return f"{self.dump}:{self.position}"

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.run, self.step)


class EpisodeList(NamedTuple):
    ids: Ints  # in the order shown
    successes: int
    failures: int
    errors: int  # whatever their outcome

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
            catalog.dumps[columns.dump[episode]].file.name,
            int(columns.position[episode]),
            catalog.checkpoints[columns.checkpoint[episode]].run,
            catalog.checkpoints[columns.checkpoint[episode]].step,
            catalog.envs[columns.env[episode]],
            None if np.isnan(columns.success[episode]) else bool(columns.success[episode]),
            bool(columns.error[episode] == 1),
            *(known(getattr(columns, name)[episode]) for name in MEASURES),
        )
        for episode in ids.tolist()
    ]


def listing(catalog: Catalog, masks: Sequence[Mask], order: Ints | None = None) -> EpisodeList:
    """The episodes that are in every mask. Without an order they are by run, step and place in the file."""
    chosen, success = all_of(masks), catalog.columns.success
    return EpisodeList(
        np.flatnonzero(chosen) if order is None else order[chosen[order]],
        int(np.count_nonzero(chosen & (success == 1))),
        int(np.count_nonzero(chosen & (success == 0))),
        int(np.count_nonzero(chosen & (catalog.columns.error == 1))),
    )


def all_of(masks: Sequence[Mask]) -> Mask:
    return functools.reduce(np.logical_and, masks)


def place_mask(catalog: Catalog, place: Selection) -> Mask:
    columns, mask = catalog.columns, place.scope.mask(catalog)
    if place.steps or place.split:
        chosen = set(checkpoints_in(catalog, place))
        mask &= np.array([at in chosen for at in catalog.checkpoints], dtype=bool)[columns.checkpoint]
    if place.dump:
        ids = catalog.ids_in(place.dump)
        mask[: ids.start] = mask[ids.stop :] = False
    if place.problem:
        code = catalog.problems.code_of(place.problem)
        mask &= False if code is None else columns.problem == code
    return mask


def checkpoints_in(catalog: Catalog, place: Selection) -> list[Checkpoint]:
    return [
        checkpoint
        for checkpoint in place.scope.checkpoints(catalog)
        if (not place.steps or str(checkpoint.step) in place.steps)
        and place.split in ("", catalog.run_info[checkpoint.run].split)
    ]


def steps_of(catalog: Catalog, runs: tuple[str, ...]) -> list[str]:
    steps = {checkpoint.step for checkpoint in Scope(runs).checkpoints(catalog)}
    return [str(step) for step in sorted(step for step in steps if step is not None)]


def outcome_mask(catalog: Catalog, outcome: str) -> Mask:
    if outcome not in OUTCOMES:
        raise UsageError(f"an outcome is success, failure, unknown or error, not {outcome!r}")
    if outcome == "error":
        errored: Mask = catalog.columns.error == 1
        return errored
    success = catalog.columns.success
    mask: Mask = np.isnan(success) if outcome == "unknown" else success == (outcome == "success")
    return mask


def outcomes_of(catalog: Catalog) -> list[str]:
    return [outcome for outcome in OUTCOMES if outcome_mask(catalog, outcome).any()]


def condition_mask(catalog: Catalog, text: str) -> Mask:
    """Raises `UsageError` for a condition that cannot be read. An unknown value meets no condition."""
    return catalog.where(text)


def column_of(catalog: Catalog, name: str) -> Column:
    """`index`, `outcome`, or any column of the catalog. Raises `UsageError` for another name."""
    kinds = catalog.column_kinds
    name = find_field(name, dict.fromkeys([*OWN_COLUMNS, *kinds]))
    if name == "index":
        return Column(name, name, catalog.columns.position.astype(float))
    if name == "outcome" or kinds[name] != "text":
        values, texts = catalog.column("success" if name == "outcome" else name), None
    else:
        codes, distinct = catalog.categories(name)
        texts = sorted(set(map(str, distinct)), key=lambda text: (natural_key(text), text))
        ranks = {text: rank for rank, text in enumerate(texts)}
        values = np.array([*(ranks[str(value)] for value in distinct), np.nan])[codes]
    # Labels and scans change while the dumps stay the same.
    return Column((name, xxhash.xxh3_128_digest(values.tobytes())), name, values, texts)


def sort_order(catalog: Catalog, column: Column, descending: bool) -> Ints:
    """Unknown values come last either way, and ties keep the order of the files."""
    return np.argsort(-column.values if descending else column.values, kind="stable")
