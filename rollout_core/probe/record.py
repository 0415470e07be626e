"""What is asked of an environment, and what came of it."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

from rollout_core.envs.checked import describe
from rollout_core.envs.protocol import Axis, EnvSpec, StepResult
from rollout_core.episode import Message
from rollout_core.errors import LensError, UsageError
from rollout_core.text import number

_LARGEST_SEED = 2**63  # readers of JSON round numbers beyond 2^64, which would merge problems
_LEVELS_LOOKED_AT = range(31)

EpisodeKey = Hashable  # equal for two plays of one problem and rollout by one policy


class Problem(NamedTuple):
    """Everything that decides an episode, apart from the actions."""

    env: str
    env_version: int
    difficulty: int
    axes: Mapping[str, float]
    seed: int


class PlayedTurn(NamedTuple):
    action: str
    result: StepResult
    seconds: float  # in the environment's `step`; never saved, so that equal episodes give equal files


class ReplyNotes(NamedTuple):
    """What a model's server said about one turn."""

    reasoning: str | None  # None also where it is part of the action
    cut: bool
    dropped_context: bool
    prompt_tokens: int | None
    completion_tokens: int | None


@dataclass(slots=True, kw_only=True)
class Record:
    """One played episode. With an `error` it was cut short, and has neither success nor reward."""

    problem: Problem
    policy: str
    rollout: int = 0
    opening: Sequence[Message] = ()
    turns: list[PlayedTurn] = field(default_factory=list)
    goal: Mapping[str, Any] | None = None
    error: str | None = None
    refused_action: str | None = None  # the action on which the environment crashed
    seconds: float = 0.0  # that a scripted policy took to play it; never saved
    hung: bool = False  # the error is that the environment ran past its time limit
    sampling: Mapping[str, float | None] | None = None  # of a model: its temperature and max_tokens
    replies: list[ReplyNotes] = field(default_factory=list)  # of a model: one for each action

    @property
    def key(self) -> EpisodeKey:
        return episode_key(self.problem, self.policy, self.rollout, self.sampling)

    @property
    def actions(self) -> list[str]:
        refused = [] if self.refused_action is None else [self.refused_action]
        return [*(turn.action for turn in self.turns), *refused]

    @property
    def ended(self) -> bool:
        """By the environment's own word."""
        return not self.error and any(x.result.terminated or x.result.truncated for x in self.turns[-1:])

    @property
    def cut(self) -> bool:
        return any(reply.cut for reply in self.replies)

    @property
    def dropped_context(self) -> bool:
        return any(reply.dropped_context for reply in self.replies)

    @property
    def truncated(self) -> bool | None:
        return None if self.error or not self.turns else self.turns[-1].result.truncated

    @property
    def success(self) -> bool | None:
        return None if self.error or not self.turns else self.turns[-1].result.success

    @property
    def unjudged(self) -> bool:
        """It ended, and the environment did not say whether in success."""
        return not self.error and self.success is None

    @property
    def reward(self) -> float | None:
        return None if self.error else math.fsum(turn.result.reward for turn in self.turns)

    @property
    def reason(self) -> str | None:
        return None if self.error or not self.turns else self.turns[-1].result.reason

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


def episode_key(
    problem: Problem, policy: str, rollout: int, sampling: Mapping[str, float | None] | None
) -> EpisodeKey:
    env, version, difficulty, axes, seed = problem
    settings = sampling and tuple(sorted(sampling.items()))
    return env, version, difficulty, tuple(sorted(axes.items())), seed, policy, rollout, settings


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
    axes = {axis.name: axis for axis in spec.axes}
    for name, value in (overrides or {}).items():
        allowed = axes[name].bounds if name in axes else None
        if allowed is None:
            raise UsageError(f"{spec.id} has no axis {name} that can be overridden")
        if not allowed[0] <= value <= allowed[1]:
            raise UsageError(f"{name} must lie between {allowed[0]} and {allowed[1]}, not {value}")
        values[name] = round(value) if counts_things(spec, axes[name]) else float(value)
    return values


def counts_things(spec: EnvSpec, axis: Axis) -> bool:
    """Whether it takes whole numbers only. One level cannot tell: `min(1, 0.2 * d)` turns into an int."""
    low, high = axis.bounds or (0, 0)
    if high - low <= 1 and not (isinstance(low, Integral) and isinstance(high, Integral)):
        return False
    for level in levels_within(spec, _LEVELS_LOOKED_AT):
        with suppress(LensError):
            if not isinstance(_value_at(spec, axis, level), int):
                return False
    return True


def _value_at(spec: EnvSpec, axis: Axis, difficulty: int) -> float:
    """A plain number: a NumPy integer would be saved as a float, and then replay as another episode."""
    try:
        value: Any = axis.at(difficulty)
        return int(value) if isinstance(value, int | Integral) else float(value)
    except Exception as error:
        cause = describe(error)
        raise LensError(f"{spec.id}'s axis {axis.name} fails at difficulty {difficulty}: {cause}") from error


def axis_text(value: float) -> str:
    return str(value) if isinstance(value, int) else number(value)


def levels_within(spec: EnvSpec, levels: Sequence[int]) -> list[int]:
    return [level for level in levels if spec.max_difficulty is None or level <= spec.max_difficulty]
