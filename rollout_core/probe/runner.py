"""Playing episodes. Whatever an environment or a policy raises becomes the episode's error."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from random import Random
from typing import NamedTuple, NoReturn

from rollout_core.envs.checked import (
    FAILURES,
    checked_action,
    checked_messages,
    checked_result,
    describe,
    plain,
)
from rollout_core.envs.isolation.process import HangError, raise_if_stopped
from rollout_core.envs.protocol import Environment, EnvSpec, HasClose, HasGoal, Policy
from rollout_core.episode import Message
from rollout_core.errors import LensError
from rollout_core.probe.record import PlayedTurn, Problem, Record
from rollout_core.text import one_line

MAX_TURNS = 1000  # stops an environment that has no turn limit of its own


class Player(NamedTuple):
    """A named policy. `bind` is handed the environment, for those that may know its goal."""

    name: str
    bind: Callable[[Environment], Policy]


def blind(name: str, policy: Policy) -> Player:
    return Player(name, lambda env: policy)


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
            self.record.opening = checked_messages(opening)
            self.messages += self.record.opening
            if with_goal and isinstance(env, HasGoal):
                self.record.goal = plain(dict(env.goal()))
        except FAILURES as error:
            self.fail("reset", error)

    def take_turn(self, choose: Callable[[], str]) -> None:
        try:
            action = checked_action(choose())
        except Exception as error:
            self.fail("policy", error)
            return
        started = time.perf_counter()
        try:
            result = checked_result(self.env.step(action))
        except FAILURES as error:
            self.record.refused_action = action
            self.fail("step", error)
            return
        self.record.turns.append(PlayedTurn(action, result, time.perf_counter() - started))
        self.messages += (Message("assistant", action, tuple(result.tool_calls)), *result.messages)
        self.over = result.terminated or result.truncated
        if not self.over and len(self.record.turns) == MAX_TURNS:
            self.fail("step", LensError(f"the episode had not ended after {MAX_TURNS} turns"))

    def take_turns(self, actions: Sequence[str]) -> None:
        """Play actions that are already known, as far as the episode goes."""
        for action in actions:
            if not self.over:
                self.take_turn(partial(str, action))

    def fail(self, stage: str, error: BaseException) -> None:
        record = self.record
        record.hung = isinstance(error, HangError)
        where = f"{record.problem.env}, seed {record.problem.seed}, gave " if record.hung else ""
        record.error = f"{stage}: {where}{describe(error)}"
        self.over = True


def play(
    env: Environment,
    problem: Problem,
    player: Player,
    rollout: int = 0,
    *,
    with_goal: bool = True,
    most_turns: int = MAX_TURNS,
) -> Record:
    """An episode that `most_turns` breaks off is unjudged, with the reward earned so far."""
    started = time.perf_counter()
    episode = Playthrough(env, problem, player.name, rollout, with_goal=with_goal)
    policy = player.bind(env)
    while not episode.over and len(episode.record.turns) < most_turns:
        raise_if_stopped()
        episode.take_turn(lambda: policy(tuple(episode.messages), episode.rng))
    episode.record.seconds = time.perf_counter() - started
    return episode.record


def build(spec: EnvSpec) -> Environment:
    """A new instance. One that cannot be made stands in for it, and reports the cause at every reset."""
    try:
        return spec.make()
    except HangError as error:
        return Unbuilt(f"{error} while it was made", HangError)
    except Exception as error:
        return Unbuilt(f"{spec.id} could not be made: {describe(error)}", LensError)


def close(spec: EnvSpec, env: Environment) -> None:
    try:
        if isinstance(env, HasClose):
            env.close()
    except FAILURES as error:  # the episodes stand, so it is no error of theirs
        print(one_line(f"warning: {spec.id} could not be closed: {describe(error)}"), file=sys.stderr)


@contextmanager
def opened(spec: EnvSpec) -> Iterator[Environment]:
    env = build(spec)
    try:
        yield env
    finally:
        close(spec, env)


class Unbuilt(NamedTuple):
    cause: str
    kind: type[LensError]

    def reset(self, **problem: object) -> NoReturn:
        raise self.kind(self.cause)

    def step(self, action: str) -> NoReturn:
        raise self.kind(self.cause)

    def oracle(self) -> NoReturn:
        raise self.kind(self.cause)
