"""Running the adaptive scheduler against a policy."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.scheduler import Scheduler
from rollout_core.probe.model import Server
from rollout_core.probe.players import make_player
from rollout_core.probe.record import pose
from rollout_core.probe.runner import build, play
from rollout_core.probe.summary import Outcome


class Lesson(NamedTuple):
    """An episode, and the window from which its difficulty was drawn."""

    low: int
    high: int
    difficulty: int
    outcome: Outcome


def run_curriculum(
    spec: EnvSpec, policy: str, episodes: int, seed: int, server: Server | None = None
) -> Iterator[Lesson]:
    env, scheduler, rng = build(spec), Scheduler(spec.max_difficulty), Random(f"curriculum/{seed}")
    player_at = cache(lambda difficulty: make_player(policy, spec, env, difficulty, server=server))
    for offset in range(episodes):
        difficulty = scheduler.draw(rng)
        record = play(env, pose(spec, difficulty, seed + offset), player_at(difficulty))
        yield Lesson(scheduler.low, scheduler.high, difficulty, Outcome.of(record))
        if record.success is not None:
            scheduler.report(difficulty, record.success)
