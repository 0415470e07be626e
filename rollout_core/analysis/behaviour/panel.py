"""The episodes that a question is about: its two sides, and the rest of their runs for curves and onsets."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.contrast import NEITHER, A, B
from rollout_core.analysis.behaviour.question import Period, Question, whole_checkpoints
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Hashes, Ints, combine, encode, look_up
from rollout_core.errors import UsageError
from rollout_core.index.workers import Progress
from rollout_core.runs.plan import Checkpoint


class Holding(NamedTuple):
    """The panel's episodes in one catalog."""

    evidence: Evidence
    ids: Ints
    side: Ints


class Panel:
    """Arrays have one item for each episode, and a *position* is a place in them. Codes count from 0."""

    def __init__(
        self,
        catalog: Catalog,
        question: Question,
        other: Catalog | None,
        progress: Progress,
        *,
        history: bool,
    ) -> None:
        """`other` holds B, if not `catalog`. Without `history`, only the sides' own dumps are read."""
        self.question, self.has_history = question, history
        a, b = {A: question.a}, {B: question.b}
        homes = [(catalog, a | b)] if other is None or other is catalog else [(catalog, a), (other, b)]
        self.holdings = [_holding(*home, question.envs, progress, history=history) for home in homes]
        self.side: Ints = np.concatenate([holding.side for holding in self.holdings])
        self.origin = np.repeat(np.arange(len(homes)), [len(holding.ids) for holding in self.holdings])
        self.ids: Ints = np.concatenate([holding.ids for holding in self.holdings])
        self.score: Floats = self.gather(lambda evidence: evidence.columns.score)
        self.success: Floats = self.gather(lambda evidence: evidence.columns.success)
        self.length: Floats = self.gather(lambda evidence: evidence.columns.length)
        self.run = combine(self.origin, self.gather(lambda evidence: evidence.run))
        self.checkpoint = combine(self.origin, self.gather(lambda evidence: evidence.columns.checkpoint))
        self.cluster = combine(self.origin, self.gather(lambda evidence: evidence.columns.cluster))
        group = self.gather(lambda evidence: evidence.columns.group)
        self.group = np.where(group == NONE, NONE, combine(self.origin, group))
        self.step: Floats = self.gather(lambda evidence: evidence.catalog.column("step"))
        # A cluster whose rollouts are each worded afresh goes by one of them.
        names = np.zeros(int(self.cluster.max(initial=-1)) + 1, np.uint64)
        names[self.cluster] = self.gather(_problem_names)
        named = encode(names)[0][self.cluster]
        self.problem = combine(named, np.where(named == NONE, self.cluster, NONE))

    def __len__(self) -> int:
        return len(self.ids)

    def gather(self, of_catalog: Callable[[Evidence], Any]) -> Any:
        """From a value for each episode of a catalog to one for each of the panel's."""
        return np.concatenate([of_catalog(holding.evidence)[holding.ids] for holding in self.holdings])

    @functools.cached_property
    def env(self) -> Ints:
        codes: dict[str, int] = {}

        def coded(evidence: Evidence) -> Ints:
            own = [codes.setdefault(env_label(env), len(codes)) for env in evidence.catalog.envs]
            return np.array(own, np.int64)[evidence.columns.env]

        return combine(self.gather(coded))

    def env_at(self, position: int) -> str:
        catalog = self.holdings[self.origin[position]].evidence.catalog
        return env_label(catalog.envs[catalog.columns.env[self.ids[position]]])

    @functools.cached_property
    def lines(self) -> list[tuple[Period, Ints]]:
        """The positions, with steps, of A's runs and then of B's, or of both at once if they are the same."""
        sides = [(self.question.b, B)]
        if len(self.holdings) > 1 or not self.question.in_one_run:
            sides.insert(0, (self.question.a, A))
        stepped = ~np.isnan(self.step)
        return [
            (period, np.flatnonzero(stepped & np.isin(self.run, np.unique(self.run[self.side == side]))))
            for period, side in sides
        ]

    @functools.cached_property
    def has_rivals(self) -> bool:
        """Whether any group has two episodes with a score."""
        return bool((np.bincount(self.group[(self.group != NONE) & ~np.isnan(self.score)]) > 1).any())

    @functools.cached_property
    def group_sizes(self) -> tuple[int, int]:
        """The median of A's groups and of B's; 0 without any."""
        groups = (self.group[(self.side == side) & (self.group != NONE)] for side in (A, B))
        sizes = (np.unique(group, return_counts=True)[1] for group in groups)
        a, b = (int(np.median(own)) if len(own) else 0 for own in sizes)
        return a, b

    @functools.cached_property
    def problem_counts(self) -> tuple[int, int]:
        """Of A and of B."""
        a, b = (len(np.unique(self.problem[self.side == side])) for side in (A, B))
        return a, b

    @property
    def has_unlike_groups(self) -> bool:
        """Small groups are more often all alike, whatever the model does."""
        return not self.question.by_outcome and self.group_sizes[0] != self.group_sizes[1]

    @property
    def is_testable(self) -> bool:
        return min(self.problem_counts) > 1

    def by_catalog(self, positions: Ints) -> Iterator[tuple[Catalog, Ints]]:
        """Each catalog, with those of the positions that lie in it."""
        for number, holding in enumerate(self.holdings):
            yield holding.evidence.catalog, positions[self.origin[positions] == number]

    def shared_problems(self) -> tuple[int, int]:
        """How many problems both sides play, and how many either does."""
        a, b = (np.unique(self.problem[self.side == side]) for side in (A, B))
        return len(np.intersect1d(a, b, assume_unique=True)), len(np.union1d(a, b))


def _holding(
    catalog: Catalog, sides: dict[int, Period], envs: tuple[str, ...], progress: Progress, *, history: bool
) -> Holding:
    columns = catalog.columns
    runs = tuple(dict.fromkeys(run for period in sides.values() for run in period.runs))
    checkpoints = {checkpoint for period in sides.values() for checkpoint in period.checkpoints}
    checkpoints |= set(whole_checkpoints(catalog, runs) if history else ())
    scope = Scope(runs, envs)
    ids = np.flatnonzero(_at(catalog, checkpoints)[columns.checkpoint] & scope.mask(catalog))
    if catalog.choices.errors == "exclude":
        ids = ids[columns.error[ids] != 1]
    side = np.full(len(ids), NEITHER)
    for which, period in sides.items():
        own = _at(catalog, period.checkpoints)[columns.checkpoint[ids]]
        if period.success is not None:
            own &= columns.success[ids] == period.success
        if (side[own] != NEITHER).any():
            raise UsageError("A and B share a checkpoint; choose two that lie apart")
        side[own] = which
    dumps = {dump.file.name: dump for checkpoint in checkpoints for dump in catalog.dumps_at(checkpoint)}
    return Holding(Evidence(catalog, scope, progress, list(dumps.values())), ids, side)


def _at(catalog: Catalog, checkpoints: Iterable[Checkpoint]) -> Any:
    """For each of the catalog's checkpoints, whether it is one of these."""
    chosen = np.zeros(len(catalog.checkpoints), dtype=bool)
    chosen[[catalog.code_of(checkpoint) for checkpoint in checkpoints]] = True
    return chosen


def _problem_names(evidence: Evidence) -> Hashes:
    """They mean the same in every catalog, and outlast a change of system prompt. 0 is unknown."""
    catalog, columns = evidence.catalog, evidence.columns
    problems = look_up(catalog.problems.numbers, columns.problem, 0)
    return np.where(columns.task == NONE, problems, look_up(catalog.tasks.numbers, columns.task, 0))
