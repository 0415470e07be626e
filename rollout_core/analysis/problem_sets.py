"""Whether a run was evaluated on other problems at its end than at its start, which moves its line."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rollout_core.analysis.comparison import MANY_UNMATCHED
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.methods import is_whole
from rollout_core.analysis.metrics import REWARD
from rollout_core.analysis.samples import played_at
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint

_MOST_LINES = 24  # each costs a look at two checkpoints


def changed_problems(catalog: Catalog, curve: Curve, scope: Scope) -> Iterator[tuple[str, str]]:
    """Each run of which that is so, with words for it."""
    lines: dict[tuple[str, Scope], list[Checkpoint]] = defaultdict(list)
    for point in curve.points:
        own = scope._replace(envs=(env_label(point.env),)) if curve.by_env else scope
        for member in point.members if point.estimate else ():
            if is_whole(catalog, member) and catalog.run_info[member.run].split != "train":
                lines[member.run, own].append(member)
    for (run, own), line in list(lines.items())[:_MOST_LINES]:
        first, last = (end(line, key=lambda checkpoint: checkpoint.step or 0) for end in (min, max))
        if first != last and (change := _change(catalog, first, last, own)):
            yield run, f"in {own.envs[0]}, {change}" if curve.by_env else change


def _change(catalog: Catalog, first: Checkpoint, last: Checkpoint, scope: Scope) -> str:
    then, now = (np.unique(played_at(catalog, at, REWARD, scope).identity) for at in (first, last))
    shared, larger = len(np.intersect1d(then, now, assume_unique=True)), max(len(then), len(now))
    if 0 in then or 0 in now or larger - shared < MANY_UNMATCHED * larger:
        return ""
    if catalog.run_info[first.run].split is None and 2 * shared < min(len(then), len(now)):
        return ""  # training batches, by the look of them, which are drawn afresh by design
    return f"{first} has {len(then):,} and {last} has {len(now):,}, with {shared:,} in common"
