"""Specs and instances that pass every call on to a worker."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.metadata import entry_points
from random import Random
from typing import Any

from rollout_core.envs.isolation.pool import WorkerPool
from rollout_core.envs.isolation.process import stopped_by
from rollout_core.envs.protocol import Axis, EnvSpec, StepResult
from rollout_core.envs.registry import BUILT_IN, ENTRY_POINT_GROUP, Registry, load_registry
from rollout_core.episode import Message
from rollout_core.errors import LensError, UsageError


def load_isolated(sources: Sequence[str], step_timeout: float) -> Registry:
    """The built-in environments run in this process, and all others in workers."""
    if not sources and not entry_points(group=ENTRY_POINT_GROUP):
        return load_registry()
    try:
        pool = WorkerPool(sources, step_timeout)
    except LensError as error:
        named = str(error).startswith("cannot load")
        raise UsageError(str(error) if named else f"cannot load the environments: {error}") from None
    return Registry(
        specs=specs_in(pool) | BUILT_IN,
        collections=pool.contents["collections"],
        sources=tuple(sources),
        faults=pool.contents["faults"],
        edited=pool.edited,
    )


def specs_in(pool: WorkerPool) -> dict[str, EnvSpec]:
    return {outline["id"]: _spec(pool, outline) for outline in pool.contents["specs"]}


def _spec(pool: WorkerPool, outline: dict[str, Any]) -> EnvSpec:
    key = outline["id"], outline["version"]
    axes = enumerate(outline["axes"])
    write_calls = partial(pool.call, "action_with_calls", key)
    functions: dict[str, Any] = {
        "make": partial(RemoteEnvironment, pool, key),
        "axes": [Axis(**axis, at=cache(partial(pool.call, "axis", key, place))) for place, axis in axes],
        "policies": {name: partial(_act, pool, key, name) for name in outline["policies"]},
        "action_with_calls": write_calls if outline["action_with_calls"] else None,
        "earlier": [_spec(pool, earlier) for earlier in outline["earlier"]],
    }
    return EnvSpec(**outline | functions)


def _act(pool: WorkerPool, key: tuple[str, int], name: str, messages: Sequence[Message], rng: Random) -> str:
    action, state = pool.call("policy", key, name, messages, rng)
    rng.setstate(state)
    return str(action)


class RemoteEnvironment:
    """If its worker is ended for another instance's hang, it plays its episode so far again in a new one."""

    def __init__(self, pool: WorkerPool, key: tuple[str, int]) -> None:
        self._pool, self._key = pool, key
        self._episode: list[tuple[str, Any, Any]] = []  # each call, its argument and its result
        for name in self._make():
            setattr(self, name, partial(self._call, name))

    def reset(self, *, seed: int, difficulty: int, axes: Mapping[str, float]) -> Sequence[Message]:
        self._episode = []
        opening: Sequence[Message] = self._play(
            "reset", {"seed": seed, "difficulty": difficulty, "axes": axes}
        )
        return opening

    def step(self, action: str) -> StepResult:
        result: StepResult = self._play("step", action)
        return result

    def close(self) -> None:
        if self._worker.alive:
            with stopped_by(None):  # a cancelled probe must free its sandboxes too
                self._call("close")

    def _make(self) -> list[str]:
        self._worker = self._pool.worker()
        self._handle, methods = self._worker.call("make", [self._key], self._pool.step_timeout)
        return list(methods)

    def _play(self, name: str, argument: Any) -> Any:
        result = self._call(name, argument)
        self._episode.append((name, argument, result))
        return result

    def _call(self, name: str, *arguments: Any) -> Any:
        if not self._worker.alive:
            self._make()
            if any(self._send(call, argument) != result for call, argument, result in self._episode):
                raise LensError("its process had to be restarted, and the episode then came out otherwise")
        return self._send(name, *arguments)

    def _send(self, name: str, *arguments: Any) -> Any:
        return self._worker.call(name, [self._handle, *arguments], self._pool.step_timeout)
