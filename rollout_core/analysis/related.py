"""The episodes that belong with one: its group, and its problem at every checkpoint."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from rollout_core.analysis.listing import known
from rollout_core.analysis.opened import batch_of
from rollout_core.analysis.tokens import recorded_tokens
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints, positions_by_code
from rollout_core.catalog.episodes import fetch_episode, fetch_episodes
from rollout_core.formats.tokens import Tokens, row_tokens
from rollout_core.runs.plan import Checkpoint

GRPO_EPSILON = 1e-6  # as in verl
_TENSOR = "advantages"
_NAMES = ("advantage", "advantages")  # of a field, or of a value for each token

Basis = Literal["tokens", "field", "score", "reward"]


class Group(NamedTuple):
    ids: Ints
    advantages: Floats  # NaN where unknown
    basis: Basis  # the dump's own are of tokens or a field; the others are GRPO's, from that column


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
        means = [_recorded(row_tokens(batch, row) for row in rows) for rows in catalog.rows_of(ids)]
        return Group(ids, np.array(means), "tokens")
    for name in _NAMES:
        if dump.info.fields.get(name, "text") != "text":
            return Group(ids, catalog.field(name)[ids], "field")
    if (own := fetch_episode(catalog, episode_id).tokens) and own.values.keys() & _NAMES:
        episodes = fetch_episodes(catalog, ids.tolist())
        means = [_recorded([each.tokens and recorded_tokens(each.tokens)]) for each in episodes]
        return Group(ids, np.array(means), "tokens")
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


def _recorded(rows: Iterable[Tokens | None]) -> float:
    """The mean over the tokens that the model generated."""
    values = [row.values[name][row.generated] for row in rows if row for name in _NAMES if name in row.values]
    return _mean(np.concatenate([np.zeros(0), *values]))


def _mean(values: Floats) -> float:
    present = values[np.isfinite(values)]
    return float(present.mean()) if len(present) else np.nan
