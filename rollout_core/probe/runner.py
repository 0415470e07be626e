"""Playing episodes. Whatever an environment or a policy raises becomes the episode's error."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec, HasGoal, Policy, StepResult
from rollout_core.episode import Message
from rollout_core.errors import LensError
from rollout_core.probe.goals import plain
from rollout_core.probe.record import Exchange, Problem, Record
from rollout_core.text import shorten

MAX_TURNS = 1000  # stops an environment that has no turn limit of its own
_FAILURES = (Exception, SystemExit)  # a scorer that evaluates the answer may be told to exit


class Player(NamedTuple):
    """A named policy. Only the oracle's `bind` makes use of the environment that it is handed."""

    name: str
    bind: Callable[[Environment], Policy]
    concurrency: int = 1  # above 1, turns are asked for from that many threads


def blind(name: str, policy: Policy, concurrency: int = 1) -> Player:
    return Player(name, lambda env: policy, concurrency)


class Playthrough:
    """One episode in progress. It waits for actions, so that many can wait on a server at once."""

    def __init__(
        self, env: Environment, problem: Problem, policy: str, rollout: int = 0, *, with_goal: bool = True
    ) -> None:
        self.env = env
        self.record = Record(problem=problem, policy=policy, rollout=rollout)
        # Difficulty and axes stay out of this seed: a change in them must not change the policy's luck.
        self.rng = Random(f"{policy}/{problem.env}/{problem.seed}/{rollout}")
        self.messages: list[Message] = []
        self.over = False
        try:
            opening = env.reset(seed=problem.seed, difficulty=problem.difficulty, axes=dict(problem.axes))
            self.record.opening = _checked_messages(opening)
            self.messages += self.record.opening
            if with_goal and isinstance(env, HasGoal):
                self.record.goal = plain(dict(env.goal()))
        except _FAILURES as error:
            self.fail("reset", error)

    def take_turn(self, choose: Callable[[], str]) -> None:
        try:
            action = choose()
            if not isinstance(action, str):
                raise TypeError(f"an action must be text, not {type(action).__name__}")
        except Exception as error:
            self.fail("policy", error)
            return
        started = time.perf_counter()
        try:
            result = _checked_result(self.env.step(action))
        except _FAILURES as error:
            self.record.refused_action = action
            self.fail("step", error)
            return
        self.record.turns.append(Exchange(action, result, time.perf_counter() - started))
        self.messages += (Message("assistant", action, tuple(result.tool_calls)), *result.messages)
        self.over = bool(result.terminated or result.truncated)
        if not self.over and len(self.record.turns) == MAX_TURNS:
            self.fail("step", LensError(f"the episode had not ended after {MAX_TURNS} turns"))

    def take_turns(self, actions: Sequence[str]) -> None:
        """Play actions that are already known, as far as the episode goes."""
        for action in actions:
            if not self.over:
                self.take_turn(partial(str, action))

    def fail(self, stage: str, error: BaseException) -> None:
        self.record.error = f"{stage}: {describe(error)}"
        self.over = True


def play(
    env: Environment, problem: Problem, player: Player, rollout: int = 0, *, with_goal: bool = True
) -> Record:
    episode = Playthrough(env, problem, player.name, rollout, with_goal=with_goal)
    policy = player.bind(env)
    while not episode.over:
        episode.take_turn(lambda: policy(tuple(episode.messages), episode.rng))
    return episode.record


def build(spec: EnvSpec) -> Environment:
    """A new instance. One that cannot be made stands in for it, and reports the cause at every reset."""
    try:
        return spec.make()
    except Exception as error:
        return Unbuilt(f"{spec.id} could not be made: {describe(error)}")


class Unbuilt(NamedTuple):
    cause: str

    def reset(self, **problem: object) -> Sequence[Message]:
        raise LensError(self.cause)

    def step(self, action: str) -> StepResult:
        raise LensError(self.cause)

    def oracle(self) -> str:
        raise LensError(self.cause)


def describe(error: BaseException) -> str:
    return shorten(str(error) if isinstance(error, LensError) else f"{type(error).__name__}: {error}", 500)


def _checked_messages(messages: Sequence[Message]) -> tuple[Message, ...]:
    checked = tuple(messages)
    for message in checked:
        if not (isinstance(message, Message) and isinstance(message.content, str)):
            raise TypeError(f"expected a Message with text in it, not {shorten(repr(message), 60)}")
    return checked


def _checked_result(result: StepResult) -> StepResult:
    """Plain Python values, apart from any list or dict that the environment goes on changing."""
    if not isinstance(result, StepResult):
        raise TypeError(f"step must return a StepResult, not {type(result).__name__}")
    reward, parts = float(result.reward), {name: float(value) for name, value in result.parts.items()}
    if not math.isfinite(reward + sum(parts.values())):
        raise ValueError(f"the reward is not a finite number: {reward}, with parts {parts}")
    return replace(
        result,
        messages=_checked_messages(result.messages),
        reward=reward,
        success=None if result.success is None else bool(result.success),
        valid=bool(result.valid),
        tool_calls=tuple(result.tool_calls),
        parts=parts,
    )
