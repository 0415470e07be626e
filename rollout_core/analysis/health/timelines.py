"""A value for each episode, summed by cluster along each run's whole checkpoints."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.comparison import MANY_UNMATCHED
from rollout_core.analysis.health.track import Scale, Track, track_of
from rollout_core.analysis.methods import is_whole
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints, Mask, positions_by_code

_FEWEST_STEADY = 10


class Timeline(NamedTuple):
    """Arrays have one item for each cluster of one run."""

    checkpoint: Ints  # into the catalog's
    problem: Ints  # from 0
    totals: Floats
    counts: Floats
    steady: Mask  # where the run's problems changed, those that every checkpoint plays; else all

    def track(self, scale: Scale) -> Track:
        return track_of(self.checkpoint, self.problem, self.totals, self.counts, scale)

    def steady_track(self, scale: Scale) -> Track:
        """For fitting a shape, which problems that come or go would bend."""
        columns = self.checkpoint, self.problem, self.totals, self.counts * self.steady
        track = track_of(*columns, scale)
        return track if len(track.values) > 1 else self.track(scale)  # only the others have a value

    def unpaired_track(self, scale: Scale) -> Track:
        """Leaves in each problem's own level, and so what problems bring with them when they join."""
        return track_of(self.checkpoint, np.arange(len(self.problem)), self.totals, self.counts, scale)

    def rate_since(self, checkpoint: int) -> stats.Estimate | None:
        """Over that checkpoint and the later ones, in which a problem is one cluster."""
        since = self.checkpoint >= checkpoint
        sums = (np.bincount(self.problem[since], values[since]) for values in (self.totals, self.counts))
        return stats.clustered_rate(*sums)


class Timelines:
    def __init__(self, catalog: Catalog, envs: tuple[str, ...]) -> None:
        columns = catalog.columns
        self._cluster, self._chosen = columns.cluster, Scope(envs=envs).mask(catalog)
        member = np.zeros(int(self._cluster.max(initial=-1)) + 1, np.int64)
        member[self._cluster] = np.arange(len(catalog))
        self._checkpoint, self._clusters = columns.checkpoint[member], len(member)
        problem, task = columns.problem[member], columns.task[member]
        identity = np.where(task == NONE, problem, len(catalog.problems) + task.astype(np.int64))
        identity = np.where(identity == NONE, NONE - 1 - np.arange(len(member)), identity)
        codes = {run: code for code, run in enumerate(catalog.runs)}
        run = np.array([codes[at.run] if is_whole(catalog, at) else NONE for at in catalog.checkpoints], int)
        self._runs = {
            catalog.runs[code]: (own, np.unique(identity[own], return_inverse=True)[1])
            for code, own in positions_by_code(run[self._checkpoint])
            if code != NONE
        }
        chosen = self._chosen[member]
        self._steady = {
            name: _steady(self._checkpoint[own], problem, chosen[own])
            for name, (own, problem) in self._runs.items()
        }

    def of(self, runs: Iterable[str], values: Floats, weights: Floats | None = None) -> dict[str, Timeline]:
        """For those of the runs that have a known value."""
        known = self._chosen & ~np.isnan(values)
        weight = known if weights is None else np.where(known, weights, 0)
        counts = np.bincount(self._cluster, weight, self._clusters).astype(float)
        totals = np.bincount(self._cluster, np.where(known, values, 0) * weight, self._clusters).astype(float)
        timelines = {}
        for run in filter(self._runs.__contains__, runs):
            own, problem = self._runs[run]
            if counts[own].any():
                sums = totals[own], counts[own]
                timelines[run] = Timeline(self._checkpoint[own], problem, *sums, self._steady[run])
        return timelines


def _steady(checkpoint: Ints, problem: Ints, chosen: Mask) -> Mask:
    sizes = np.unique(checkpoint[chosen], return_counts=True)[1]
    always: Mask = np.bincount(problem, chosen) >= len(sizes)
    least, most = max(sizes.min(initial=len(problem)) / 2, _FEWEST_STEADY), sizes.max(initial=0)
    if least <= always.sum() <= (1 - MANY_UNMATCHED) * most:
        return always[problem]
    return np.ones(len(problem), dtype=bool)
