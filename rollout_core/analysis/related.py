"""The episodes that belong with one: its group, and its problem at every checkpoint."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from rollout_core.analysis.listing import known
from rollout_core.analysis.opened import batch_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints, positions_by_code
from rollout_core.dataproto import Batch
from rollout_core.formats.tokens import row_tokens
from rollout_core.runs.plan import Checkpoint

GRPO_EPSILON = 1e-6  # as in verl
_TENSOR = "advantages"
_FIELDS = ("advantage", "advantages")

Basis = Literal["tensor", "field", "score", "reward"]


class Group(NamedTuple):
    ids: Ints
    advantages: Floats  # NaN where unknown
    basis: Basis  # the dump's own are from a tensor or a field; the others are GRPO's, from that column


class Attempts(NamedTuple):
    """The episodes of one problem at one checkpoint."""

    checkpoint: Checkpoint
    ids: Ints
    successes: int
    judged: int
    mean_reward: float | None


def group_of(catalog: Catalog, episode_id: int) -> Group | None:
    columns = catalog.columns
    if columns.group[episode_id] == NONE:
        return None
    dump = catalog.dumps[columns.dump[episode_id]]
    within = catalog.ids_in(dump.file.name)
    ids = within.start + np.flatnonzero(
        columns.group[within.start : within.stop] == columns.group[episode_id]
    )
    batch = batch_of(dump)
    if batch and _TENSOR in batch.tensors and len(batch.tensors[_TENSOR].shape) == 2:
        return Group(ids, np.array([_recorded(batch, rows) for rows in catalog.rows_of(ids)]), "tensor")
    for name in _FIELDS:
        if dump.info.fields.get(name, "text") != "text":
            return Group(ids, catalog.field(name)[ids], "field")
    if np.isnan(columns.score[ids]).all():
        return Group(ids, grpo_advantages(columns.reward[ids]), "reward")
    return Group(ids, grpo_advantages(columns.score[ids]), "score")


def grpo_advantages(scores: Floats) -> Floats:
    """(score − mean) / (sample deviation + ε), for one group. With under two scores there is none."""
    present = scores[~np.isnan(scores)]
    if len(present) < 2:
        return np.full(len(scores), np.nan)
    if present.min() == present.max():  # or the mean's rounding error, divided by ε, would show
        return scores - float(present[0])
    advantages: Floats = (scores - present.mean()) / (present.std(ddof=1) + GRPO_EPSILON)
    return advantages


def attempts_at(catalog: Catalog, problem: int) -> list[Attempts]:
    """By run and step, for a problem's code."""
    columns = catalog.columns
    ids = np.flatnonzero(columns.problem == problem)
    by_checkpoint = {code: ids[positions] for code, positions in positions_by_code(columns.checkpoint[ids])}
    return [
        Attempts(
            catalog.checkpoints[code],
            members,
            int(np.nansum(columns.success[members])),
            int((~np.isnan(columns.success[members])).sum()),
            known(_mean(columns.reward[members])),
        )
        for code, members in by_checkpoint.items()
    ]


def _recorded(batch: Batch, rows: Sequence[int]) -> float:
    """The mean over the tokens that the model generated."""
    values = [
        tokens.values[_TENSOR][tokens.generated]
        for row in rows
        if (tokens := row_tokens(batch, row)) and _TENSOR in tokens.values
    ]
    return _mean(np.concatenate([np.zeros(0), *values]))


def _mean(values: Floats) -> float:
    present = values[np.isfinite(values)]
    return float(present.mean()) if len(present) else np.nan
