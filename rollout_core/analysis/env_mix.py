"""Whether checkpoints play the environments in unlike shares, which by itself moves any mean over them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.cells import cells_of, joined, units_of
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.scope import env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import percent

_CLEAR = 4  # standard errors, since training batches differ by chance at every step
# In a small set, an environment that one side lacks altogether counts from this share and this many groups.
_MUCH, _SEVERAL = 0.25, 5


class Mix(NamedTuple):
    name: Checkpoint | str
    members: Sequence[Checkpoint]


def mix_difference(catalog: Catalog, first: Mix, others: Sequence[Mix], envs: Sequence[str]) -> str:
    """The widest gap between `first` and another, in words. Empty where only chance sets them apart."""
    chosen = [code for code, env in enumerate(catalog.envs) if not envs or env_label(env) in envs]
    if len(chosen) < 2 or not others:
        return ""
    mixes, counts = [first, *others], _counts(catalog)[:, :, chosen]
    summed = np.array([counts[list(map(catalog.code_of, mix.members))].sum(axis=0) for mix in mixes])
    episodes, groups = summed[:, 0], summed[:, 1]
    shares = episodes / np.maximum(episodes.sum(axis=1, keepdims=True), 1)
    gaps = np.abs(shares - shares[0]) * _beyond_chance(shares, groups)
    if not gaps.any():
        return ""
    other, env = np.unravel_index(np.argmax(gaps), gaps.shape)
    return (
        f"{env_label(catalog.envs[chosen[env]])} has {percent(shares[0, env])} of the episodes of "
        f"{first.name} and {percent(shares[other, env])} of those of {mixes[other].name}"
    )


def _beyond_chance(shares: Floats, groups: Floats) -> Floats:
    """1 where a share differs from that of the first row, else 0. Arrays have shape [mixes, environments]."""
    totals = groups.sum(axis=1, keepdims=True)
    sizes = np.maximum(totals, 1)
    pooled = (shares * sizes + shares[0] * sizes[0]) / (sizes + sizes[0])
    stderr = np.sqrt(pooled * (1 - pooled) * (1 / sizes + 1 / sizes[0]))
    gap = np.abs(shares - shares[0])
    lacking = (np.minimum(groups, groups[0]) == 0) & (gap >= _MUCH) & (groups + groups[0] >= _SEVERAL)
    differs: Floats = (((gap > _CLEAR * stderr) | lacking) & (totals * totals[0] > 0)).astype(float)
    return differs


@per_catalog(kept=1)
def _counts(catalog: Catalog) -> Floats:
    """Shape [checkpoints, 2, environments]: the episodes, and the groups."""
    cells = cells_of(catalog, None)
    counts = np.zeros((len(catalog.checkpoints), 2, len(catalog.envs)))
    counts[cells.checkpoint, 0, cells.env] = cells.episodes
    counts[cells.checkpoint, 1, cells.env] = joined([np.bincount(u.cell) for _, u in units_of(catalog, None)])
    return counts
