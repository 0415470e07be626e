"""What is asked of an environment, and what came of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

from rollout_core.envs.protocol import Axis, EnvSpec, StepResult
from rollout_core.episode import Message
from rollout_core.errors import LensError, UsageError
from rollout_core.text import number

_LARGEST_SEED = 2**63  # readers of JSON round numbers beyond 2^64, which would merge problems


class Problem(NamedTuple):
    """Everything that decides an episode, apart from the actions."""

    env: str
    env_version: int
    difficulty: int
    axes: Mapping[str, float]
    seed: int


class Exchange(NamedTuple):
    action: str
    result: StepResult
    seconds: float  # in the environment's `step`; never saved, so that equal episodes give equal files


@dataclass(slots=True, kw_only=True)
class Record:
    """One played episode. With an `error` it was cut short, and has neither success nor reward."""

    problem: Problem
    policy: str
    rollout: int = 0
    opening: Sequence[Message] = ()
    turns: list[Exchange] = field(default_factory=list)
    goal: Mapping[str, Any] | None = None
    error: str | None = None
    refused_action: str | None = None  # the action on which the environment crashed

    @property
    def success(self) -> bool | None:
        return None if self.error else self.turns[-1].result.success

    @property
    def unjudged(self) -> bool:
        """It ended, and the environment did not say whether in success."""
        return not self.error and self.success is None

    @property
    def reward(self) -> float | None:
        return None if self.error else math.fsum(turn.result.reward for turn in self.turns)

    @property
    def reason(self) -> str | None:
        return None if self.error else self.turns[-1].result.reason

    @property
    def parts(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for turn in () if self.error else self.turns:
            for name, value in turn.result.parts.items():
                totals[name] = totals.get(name, 0.0) + value
        return totals

    @property
    def outcome(self) -> str:
        if self.error:
            return f"error: {self.error}"
        verdict = {True: "success", False: "failure", None: "success unknown"}[self.success]
        return f"{verdict} ({self.reason})" if self.reason else verdict


def pose(spec: EnvSpec, difficulty: int, seed: int, overrides: Mapping[str, float] | None = None) -> Problem:
    if not 0 <= seed <= _LARGEST_SEED:
        raise UsageError(f"the seed must lie between 0 and {_LARGEST_SEED}, not {seed}")
    return Problem(spec.id, spec.version, difficulty, axis_values(spec, difficulty, overrides), seed)


def axis_values(
    spec: EnvSpec, difficulty: int, overrides: Mapping[str, float] | None = None
) -> dict[str, float]:
    if difficulty < 0:
        raise UsageError(f"the difficulty must be 0 or more, not {difficulty}")
    if spec.max_difficulty is not None and difficulty > spec.max_difficulty:
        raise UsageError(f"{spec.id} has difficulties 0 to {spec.max_difficulty}, not {difficulty}")
    values = {axis.name: _value_at(spec, axis, difficulty) for axis in spec.axes}
    bounds = {axis.name: axis.bounds for axis in spec.axes}
    for name, value in (overrides or {}).items():
        allowed = bounds.get(name)
        if allowed is None:
            raise UsageError(f"{spec.id} has no axis {name} that can be overridden")
        if not allowed[0] <= value <= allowed[1]:
            raise UsageError(f"{name} must lie between {allowed[0]} and {allowed[1]}, not {value}")
        values[name] = round(value) if isinstance(values[name], int) else float(value)
    return values


def _value_at(spec: EnvSpec, axis: Axis, difficulty: int) -> float:
    """A plain number: a NumPy integer would be saved as a float, and then replay as another episode."""
    try:
        value: Any = axis.at(difficulty)
        return int(value) if isinstance(value, int | Integral) else float(value)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise LensError(f"{spec.id}'s axis {axis.name} fails at difficulty {difficulty}: {cause}") from error


def axis_text(value: float) -> str:
    return str(value) if isinstance(value, int) else number(value)


def levels_within(spec: EnvSpec, levels: Sequence[int]) -> list[int]:
    return [level for level in levels if spec.max_difficulty is None or level <= spec.max_difficulty]
