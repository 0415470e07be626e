"""An environment with Gymnasium's `reset` and `step`, whose observations are text or can be shown as text."""

import importlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from random import Random
from typing import Any

from rollout_core.envs.checked import plain
from rollout_core.envs.protocol import EnvSpec, StepResult
from rollout_core.episode import Message
from rollout_core.errors import UsageError

_SUCCESS_KEYS = ("success", "is_success", "won")
_TEXT_KEYS = ("text", "prompt", "observation", "obs")
_MOST_UNREADABLE = (
    3  # replies in a row; they never reach the environment, so its own limit would not end them
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MARKED = re.compile(r"\x1b\[[0-9;]*4[0-7][0-9;]*m(?:\x1b\[[0-9;]*m)*(.)")


def load_specs(names: str) -> list[EnvSpec]:
    """Each name is a registered id, `module:id` if the module registers it, or `module:Class`."""
    return [_spec(name.strip()) for name in names.split(",")]


def _spec(name: str) -> EnvSpec:
    create = _creator(name)
    sample = GymnasiumText(create)
    sample.close()
    choices = sample.choices
    return EnvSpec(
        id=f"gymnasium/{name.rpartition(':')[2]}",
        make=partial(GymnasiumText, create),
        description=f"{name}, through Gymnasium's interface.",
        policies={"random": partial(_any_choice, choices)} if choices else {},
        max_difficulty=sample.max_difficulty,
    )


def _creator(name: str) -> Callable[[], Any]:
    module, _, attribute = name.rpartition(":")
    own = getattr(importlib.import_module(module), attribute, None) if module else None
    if callable(own):
        return partial(own)
    try:
        import gymnasium
    except ImportError as error:
        raise UsageError(f"it needs the gymnasium extra: pip install gymnasium ({error})") from error
    sample = gymnasium.make(attribute)
    sample.close()
    if "ansi" in sample.metadata.get("render_modes", ()):
        return partial(gymnasium.make, attribute, render_mode="ansi")
    return partial(gymnasium.make, attribute)


def _any_choice(choices: range, messages: Sequence[Message], rng: Random) -> str:
    return str(rng.choice(choices))


class GymnasiumText:
    def __init__(self, create: Callable[[], Any]) -> None:
        self._env = create()
        inner = getattr(self._env, "unwrapped", self._env)
        self.max_difficulty = int(getattr(inner, "metadata", {}).get("max_difficulty", 0))
        self.choices = _choices(getattr(self._env, "action_space", None))
        if hasattr(inner, "oracle"):
            self.oracle = lambda: str(inner.oracle())
        if callable(getattr(inner, "goal", None)):
            self.goal = inner.goal

    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        options = {"options": {"difficulty": difficulty}} if self.max_difficulty else {}
        given = self._env.reset(seed=seed, **options)
        self._unreadable = 0
        state = Message("user", self._as_text(given[0] if isinstance(given, tuple) else given))
        return (Message("system", self._rule()), state) if self.choices else (state,)

    def step(self, action: str) -> StepResult:
        choice = self._read_choice(action) if self.choices else action
        if choice is None:
            self._unreadable += 1
            if self._unreadable == _MOST_UNREADABLE:
                return StepResult(truncated=True, success=False, valid=False, reason="no readable action")
            return StepResult(messages=[Message("user", self._rule())], valid=False)
        self._unreadable = 0
        observation, reward, terminated, *limit, info = self._env.step(choice)  # the old Gym has no limit
        truncated = any(limit) and not terminated
        success, reason = _ending(info, reward, truncated) if terminated or truncated else (None, None)
        return StepResult(
            messages=[Message("user", self._as_text(observation))],
            reward=reward,
            terminated=terminated,
            truncated=truncated,
            success=success,
            reason=reason,
        )

    def close(self) -> None:
        if hasattr(self._env, "close"):
            self._env.close()

    def _rule(self) -> str:
        return f"End each reply with the number of an action, from {self.choices[0]} to {self.choices[-1]}."

    def _read_choice(self, action: str) -> int | None:
        last = re.findall(r"-?[0-9]+", action)[-1:]
        return int(last[0]) if last and len(last[0]) < 20 and int(last[0]) in self.choices else None

    def _as_text(self, observation: Any) -> str:
        if isinstance(observation, str):
            return observation
        if getattr(self._env, "render_mode", None) == "ansi":
            # Such a drawing often shows the player by a background colour alone.
            return _COLOUR.sub("", _MARKED.sub(r"[\1]", self._env.render()))
        if isinstance(observation, Mapping) and len(observation) == 1:
            (key, text), *_ = observation.items()
            if key in _TEXT_KEYS and isinstance(text, str):
                return text
        return json.dumps(observation, ensure_ascii=False, default=_listed)


def _choices(space: Any) -> range:
    """Empty where actions are text."""
    kind = type(space).__name__
    if isinstance(getattr(space, "n", None), Integral) and kind != "MultiBinary":
        start = int(getattr(space, "start", 0))
        return range(start, start + int(space.n))
    if kind in ("Box", "MultiDiscrete", "MultiBinary", "Dict", "Tuple"):
        raise UsageError(f"its actions are of the space {kind}, and only Text and Discrete can be played")
    return range(0)


def _ending(info: Mapping[str, Any] | None, reward: float, truncated: bool) -> tuple[bool, str]:
    reason = "truncated" if truncated else "terminated"
    for key in _SUCCESS_KEYS:
        if info and info.get(key) is not None:
            return bool(info[key]), reason
    if truncated:
        return False, reason
    return bool(reward >= 1), "terminated, with success taken to be a last reward of 1 or more"


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else plain(value)
