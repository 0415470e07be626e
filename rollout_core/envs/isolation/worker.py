"""The worker process. It alone imports an environment's code, and answers in plain values."""

import os
import pickle
import signal
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import count
from numbers import Integral, Real
from random import Random
from typing import Any, BinaryIO

from rollout_core.envs.checked import (
    FAILURES,
    checked_action,
    checked_messages,
    checked_result,
    describe,
    plain,
)
from rollout_core.envs.protocol import Axis, EnvSpec, StepResult
from rollout_core.envs.registry import load_registry, versions_of
from rollout_core.episode import Message, ToolCall

SpecKey = tuple[str, int]  # id and version

_GRACE = 10  # seconds past a call's limit, after which a worker whose parent is gone ends itself
_TIME_TO_EXIT = 60  # seconds
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


class Terminated(BaseException):
    """Not an `Exception`, so that an environment does not catch it."""


class Residents:
    """The specs and their instances. Each public method answers one kind of request."""

    def __init__(self) -> None:
        self._specs: Mapping[SpecKey, EnvSpec] = {}
        self._instances: dict[int, Any] = {}
        self._handles = count()

    def load(self, sources: Sequence[str]) -> dict[str, Any]:
        registry = load_registry(sources)
        self._specs = versions_of(registry.specs.values())
        outlines = list(map(_outline, registry.specs.values()))
        return {"specs": outlines, "collections": plain(registry.collections), "faults": registry.faults}

    def axis(self, key: SpecKey, position: int, difficulty: int) -> float:
        return _number(self._specs[key].axes[position].at(difficulty))

    def policy(self, key: SpecKey, name: str, messages: Sequence[Message], rng: Random) -> tuple[str, Any]:
        return checked_action(self._specs[key].policies[name](messages, rng)), rng.getstate()

    def action_with_calls(self, key: SpecKey, text: str, calls: Sequence[ToolCall]) -> str:
        write = self._specs[key].action_with_calls
        return checked_action(write and write(text, calls))

    def make(self, key: SpecKey) -> tuple[int, list[str]]:
        """A handle, and the optional methods that the instance has."""
        handle = next(self._handles)
        env = self._instances[handle] = self._specs[key].make()
        return handle, [name for name in ("oracle", "goal") if callable(getattr(env, name, None))]

    def reset(self, handle: int, problem: Mapping[str, Any]) -> Sequence[Message]:
        return checked_messages(self._instances[handle].reset(**problem))

    def step(self, handle: int, action: str) -> StepResult:
        return checked_result(self._instances[handle].step(action))

    def oracle(self, handle: int) -> str:
        return checked_action(self._instances[handle].oracle())

    def goal(self, handle: int) -> Any:
        return plain(dict(self._instances[handle].goal()))

    def close(self, handle: int) -> None:
        if callable(close := getattr(self._instances.pop(handle), "close", None)):
            close()

    def close_all(self) -> None:
        for handle in list(self._instances):
            with suppress(*FAILURES):
                self.close(handle)


def _outline(spec: EnvSpec) -> dict[str, Any]:
    """A spec without its functions."""
    apart = {
        "make": None,
        "axes": list(map(_axis_outline, spec.axes)),
        "policies": plain(list(spec.policies)),
        "chance": float(spec.chance),
        "max_difficulty": None if spec.max_difficulty is None else int(spec.max_difficulty),
        "action_with_calls": spec.action_with_calls is not None,
        "earlier": list(map(_outline, spec.earlier)),
    }
    return {x.name: plain(getattr(spec, x.name)) for x in fields(EnvSpec) if x.name not in apart} | apart


def _axis_outline(axis: Axis) -> dict[str, Any]:
    texts = {name: plain(getattr(axis, name)) for name in ("name", "formula", "governs")}
    return texts | {"bounds": None if axis.bounds is None else tuple(map(_number, axis.bounds))}


def _number(value: Real | float) -> float:
    return int(value) if isinstance(value, int | Integral) else float(value)


def _editable_files(modules: Sequence[str]) -> list[str]:
    files = (getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in modules)
    return [file for file in files if isinstance(file, str) and not file.startswith(_INSTALLED)]


def _serve(residents: Residents, requests: BinaryIO, answers: BinaryIO) -> None:
    known = set(sys.modules)
    while True:
        name, arguments, limit = pickle.load(requests)
        _alarm(int(limit) + _GRACE)
        try:
            value, error = getattr(residents, name)(*arguments), None
        except FAILURES as failure:
            value, error = None, describe(failure)
        _alarm(0)
        fresh = list(sys.modules.keys() - known) if len(sys.modules) != len(known) else []
        known.update(fresh)
        answers.write(pickle.dumps((value, error, _editable_files(fresh))))
        answers.flush()


def _alarm(seconds: int) -> None:
    """The system ends the process when it rings, even within a call that never lets Python run."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _terminate(number: int, frame: object) -> None:
    raise Terminated


def main() -> None:
    # The environment may print and read as it likes, so the requests move off the standard streams.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    signal.signal(signal.SIGTERM, _terminate)
    residents = Residents()
    with suppress(Terminated):
        try:
            with suppress(EOFError, BrokenPipeError):
                _serve(residents, requests, answers)
        finally:
            _alarm(_TIME_TO_EXIT)
            residents.close_all()


if __name__ == "__main__":
    main()
