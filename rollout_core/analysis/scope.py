"""Which episodes a question is about."""

import fnmatch
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.cells import Cells, cells_of, field_codes
from rollout_core.analysis.stretches import stretch_at
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints, Mask
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Checkpoint

NO_ENV = "(no environment)"
_STEPLESS = "Dumps without steps"
_NAMES_OFFERED = 12


class FieldValue(NamedTuple):
    field: str
    code: int  # into the field's categories


class Scope(NamedTuple):
    """An empty field sets no limit."""

    runs: tuple[str, ...] = ()
    envs: tuple[str, ...] = ()  # by `env_label`
    having: FieldValue | None = None  # limits `mask` and `ids_at`

    def checkpoints(self, catalog: Catalog) -> list[Checkpoint]:
        return catalog.checkpoints_of(self.runs or catalog.runs)

    def series(self, catalog: Catalog) -> dict[str, tuple[Checkpoint, ...]]:
        """Checkpoints that follow one another: each run's, and all those without a step."""
        series: dict[str, list[Checkpoint]] = {}
        for checkpoint in self.checkpoints(catalog):
            series.setdefault(_STEPLESS if checkpoint.step is None else checkpoint.run, []).append(checkpoint)
        return {name: tuple(checkpoints) for name, checkpoints in series.items()}

    def mask(self, catalog: Catalog) -> Mask:
        columns = catalog.columns
        mask: Mask = self._in_runs(catalog)[columns.checkpoint] & self._in_envs(catalog)[columns.env]
        if self.having:
            mask &= field_codes(catalog, self.having.field) == self.having.code
        return mask

    def ids_at(self, catalog: Catalog, checkpoint: Checkpoint) -> Ints:
        stretch = stretch_at(catalog, checkpoint)
        positions = stretch.positions_at(catalog.code_of(checkpoint))
        if self.envs:
            wanted = np.array([env_label(env) in self.envs for env in stretch.segment.envs])
            positions = positions[wanted[stretch.codes("env")[positions]]]
        ids: Ints = stretch.span.start + positions
        return ids[field_codes(catalog, self.having.field)[ids] == self.having.code] if self.having else ids

    def among(self, catalog: Catalog, cells: Cells) -> Ints:
        """The positions of the cells in its runs and environments."""
        return np.flatnonzero(self._in_runs(catalog)[cells.checkpoint] & self._in_envs(catalog)[cells.env])

    def env_labels(self, catalog: Catalog, at: Sequence[Checkpoint] = ()) -> list[str]:
        """Of its environments, those that its runs played; or that the checkpoints `at` did."""
        cells = cells_of(catalog, None)
        if at:
            played = np.isin(cells.checkpoint, [catalog.code_of(checkpoint) for checkpoint in at])
            envs = cells.env[played & self._in_envs(catalog)[cells.env]]
        else:
            envs = cells.env[self.among(catalog, cells)]
        return [env_label(catalog.envs[env]) for env in np.unique(envs)]

    def _in_runs(self, catalog: Catalog) -> Mask:
        runs = set(self.runs or catalog.runs)
        return np.array([checkpoint.run in runs for checkpoint in catalog.checkpoints], dtype=bool)

    def _in_envs(self, catalog: Catalog) -> Mask:
        return np.array([not self.envs or env_label(env) in self.envs for env in catalog.envs], dtype=bool)


EVERYTHING = Scope()


def env_label(env: str | None) -> str:
    return NO_ENV if env is None else env


def runs_matching(runs: Sequence[str], patterns: Sequence[str]) -> tuple[str, ...]:
    """A run's whole name means that run alone, even if it has a * or a [ in it."""
    names = set(runs).intersection(patterns)
    wild = [pattern for pattern in patterns if pattern not in names]
    return tuple(run for run in runs if run in names or any(fnmatch.fnmatchcase(run, p) for p in wild))


def chosen_scope(catalog: Catalog, runs: Sequence[str], envs: Sequence[str]) -> Scope:
    """`runs` are names or patterns. Raises `UsageError` for whatever matches nothing."""
    for pattern in runs:
        if not runs_matching(catalog.runs, [pattern]):
            raise UsageError(f"no run matches {pattern!r}; try {', '.join(catalog.runs[:_NAMES_OFFERED])}")
    known = [env_label(env) for env in catalog.envs]
    for env in envs:
        if env not in known:
            raise UsageError(f"there is no environment {env!r}; try {', '.join(known[:_NAMES_OFFERED])}")
    return Scope(runs_matching(catalog.runs, runs), tuple(envs))
