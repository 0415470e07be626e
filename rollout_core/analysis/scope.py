"""Which episodes a question is about."""

from typing import NamedTuple

import numpy as np

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint, Ints, Mask

NO_ENV = "(no environment)"
_STEPLESS = "Dumps without steps"


class Scope(NamedTuple):
    """An empty field sets no limit."""

    runs: tuple[str, ...] = ()
    envs: tuple[str, ...] = ()  # by `env_label`

    def checkpoints(self, catalog: Catalog) -> list[Checkpoint]:
        return catalog.checkpoints_of(self.runs or catalog.runs)

    def series(self, catalog: Catalog) -> dict[str, tuple[Checkpoint, ...]]:
        """Checkpoints that follow one another: each run's, and all those without a step."""
        series: dict[str, list[Checkpoint]] = {}
        for checkpoint in self.checkpoints(catalog):
            series.setdefault(_STEPLESS if checkpoint.step is None else checkpoint.run, []).append(checkpoint)
        return {name: tuple(checkpoints) for name, checkpoints in series.items()}

    def mask(self, catalog: Catalog) -> Mask:
        runs = set(self.runs or catalog.runs)
        in_runs = np.array([checkpoint.run in runs for checkpoint in catalog.checkpoints], dtype=bool)
        mask: Mask = in_runs[catalog.columns.checkpoint] & self._in_envs(catalog)[catalog.columns.env]
        return mask

    def ids_at(self, catalog: Catalog, checkpoint: Checkpoint) -> Ints:
        ids = catalog.ids_at(checkpoint)
        return ids[self._in_envs(catalog)[catalog.columns.env[ids]]] if self.envs else ids

    def env_labels(self, catalog: Catalog) -> list[str]:
        present = np.bincount(catalog.columns.env[self.mask(catalog)], minlength=len(catalog.envs))
        return [env_label(env) for env, count in zip(catalog.envs, present, strict=True) if count]

    def _in_envs(self, catalog: Catalog) -> Mask:
        return np.array([not self.envs or env_label(env) in self.envs for env in catalog.envs], dtype=bool)


EVERYTHING = Scope()


def env_label(env: str | None) -> str:
    return NO_ENV if env is None else env
