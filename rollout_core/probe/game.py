"""An episode that a person plays."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from rollout_core.envs.checked import FAILURES, checked_action, describe
from rollout_core.envs.protocol import HasOracle
from rollout_core.errors import LensError
from rollout_core.probe.plan import Probe, probe_name
from rollout_core.probe.record import Record, pose
from rollout_core.probe.runner import Playthrough, build, close
from rollout_core.probe.saved import save
from rollout_core.probe.sweep import new_sweep

HUMAN = "human"


class HumanGame:
    def __init__(self, probe: Probe) -> None:
        self.probe, self.spec = probe, probe.spec
        self.problem = pose(probe.spec, probe.difficulty, probe.seed, probe.overrides)
        self.saved: Path | None = None  # where the episode is saved as it now stands
        self._env = build(probe.spec)
        self._episode = Playthrough(self._env, self.problem, HUMAN)
        self.has_oracle = isinstance(self._env, HasOracle)

    @property
    def record(self) -> Record:
        return self._episode.record

    @property
    def over(self) -> bool:
        return self._episode.over

    def play(self, action: str) -> None:
        self.saved = None
        self._episode.take_turns([action])

    def restart(self) -> None:
        self.saved = None
        self._episode = Playthrough(self._env, self.problem, HUMAN)

    def take_back(self) -> str | None:
        """Play all but the last action again, and return that one."""
        actions = self.record.actions
        self.restart()
        self._episode.take_turns(actions[:-1])
        return actions[-1] if actions else None

    def hint(self) -> str:
        if not self.has_oracle:
            raise LensError(f"{self.spec.id} has no oracle")
        try:
            return checked_action(cast(HasOracle, self._env).oracle())
        except FAILURES as error:
            raise LensError(f"the oracle failed: {describe(error)}") from None

    def save(self, folder: Path | None = None) -> Path:
        """In `folder`, or else among the saved probes."""
        if self.saved is None:
            record = self.record if self.over else replace(self.record, error="policy: the player stopped")
            name = probe_name([self.probe])
            self.saved = (
                save([record], folder, name)
                if folder
                else save([record], new_sweep(name) / HUMAN, "episodes")
            )
        return self.saved

    def close(self) -> None:
        close(self.spec, self._env)
