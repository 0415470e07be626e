"""What several signals are computed from, each part made when first needed."""

import copy
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.health.answer_format import Verdicts, judge_turns
from rollout_core.analysis.health.timelines import Timelines
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints, Mask
from rollout_core.index.workers import Progress
from rollout_core.measures.measures import Measures, measure
from rollout_core.runs.plan import PlacedDump


class Groups(NamedTuple):
    """The groups' rollouts that have some value known, for the groups that have at least two such."""

    ids: Ints  # episodes, one group after another
    starts: Ints  # where each group begins in `ids`
    sizes: Ints

    def reduce(self, operation: np.ufunc, values: Floats) -> Floats:
        """From one value for each episode of the catalog to one for each group."""
        reduced: Floats = operation.reduceat(values[self.ids], self.starts)
        return reduced

    def to_members(self, values: Floats, episodes: int) -> Floats:
        members = np.full(episodes, np.nan)
        members[self.ids] = np.repeat(values, self.sizes)
        return members


class Evidence:
    def __init__(
        self,
        catalog: Catalog,
        scope: Scope,
        progress: Progress = lambda done, total: None,
        dumps: Sequence[PlacedDump] | None = None,
    ) -> None:
        """Text is measured in `dumps`, or else in all of the scope's runs."""
        self.catalog, self.columns, self.scope = catalog, catalog.columns, scope
        self._progress, self._dumps = progress, dumps

    def within(self, scope: Scope) -> "Evidence":
        """For a part of its scope. The groups, which are the whole catalog's, are not found again."""
        narrower = copy.copy(self)
        narrower.scope = scope
        vars(narrower).pop("timelines", None)
        return narrower

    @functools.cached_property
    def timelines(self) -> Timelines:
        return Timelines(self.catalog, self.scope.envs)

    @functools.cached_property
    def run(self) -> Ints:
        """Each episode's place in `catalog.runs`."""
        codes = {run: code for code, run in enumerate(self.catalog.runs)}
        return np.array([codes[dump.run] for dump in self.catalog.dumps], dtype=np.int64)[self.columns.dump]

    @functools.cached_property
    def scored_groups(self) -> Groups:
        return self._groups(~np.isnan(self.columns.score))

    @functools.cached_property
    def judged_groups(self) -> Groups:
        return self._groups(~np.isnan(self.columns.success))

    @functools.cached_property
    def unjudged(self) -> Mask:
        """The episodes of checkpoints at which no success is known."""
        checkpoint = self.columns.checkpoint
        unjudged: Mask = (np.bincount(checkpoint, ~np.isnan(self.columns.success)) == 0)[checkpoint]
        return unjudged

    @functools.cached_property
    def measures(self) -> Measures:
        runs = set(self.scope.runs or self.catalog.runs)
        dumps = self._dumps or [dump for dump in self.catalog.dumps if dump.run in runs]
        return measure(self.catalog, dumps, self._progress)

    @functools.cached_property
    def verdicts(self) -> Verdicts:
        return judge_turns(self.catalog, self.measures, self.run)

    def _groups(self, known: Mask) -> Groups:
        group = self.columns.group
        ids = np.flatnonzero(known & (group != NONE))
        ids = ids[np.bincount(group[ids])[group[ids]] > 1]
        ids = ids[np.argsort(group[ids], kind="stable")]
        starts = np.flatnonzero(np.diff(group[ids], prepend=NONE))
        return Groups(ids, starts, np.diff(starts, append=len(ids)))
