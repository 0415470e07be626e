"""Running the adaptive scheduler against a policy."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cache
from random import Random
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.scheduler import Scheduler
from rollout_core.models.server import ModelServer
from rollout_core.probe.junk.study import Study
from rollout_core.probe.junk.trials import HungTrialError, Trials
from rollout_core.probe.model_play import HANGS_BORNE, ModelPlay
from rollout_core.probe.plan import Probe, bookings_of
from rollout_core.probe.players import make_player
from rollout_core.probe.record import Record, pose
from rollout_core.probe.runner import opened, play
from rollout_core.probe.summary import Outcome


class Lesson(NamedTuple):
    """An episode, and the window from which its difficulty was drawn."""

    low: int
    high: int
    difficulty: int
    outcome: Outcome


def run_curriculum(
    spec: EnvSpec,
    policy: str,
    episodes: int,
    seed: int,
    server: ModelServer | None = None,
    stop: threading.Event | None = None,
    keep: Callable[[Record], None] = lambda record: None,
) -> Generator[Lesson, None, None]:
    scheduler, rng, hangs = Scheduler(spec.max_difficulty), Random(f"curriculum/{seed}"), 0
    with _playing(spec, policy, server, stop) as play_at:
        for offset in range(episodes):
            difficulty = scheduler.draw(rng)
            record = play_at(difficulty, seed + offset)
            if record is None:
                return
            keep(record)
            hangs = hangs + 1 if record.hung else 0
            if hangs == HANGS_BORNE:
                raise HungTrialError(record)
            yield Lesson(scheduler.low, scheduler.high, difficulty, Outcome.of(record))
            if record.success is not None:
                scheduler.report(difficulty, record.success)


@contextmanager
def _playing(
    spec: EnvSpec, policy: str, server: ModelServer | None, stop: threading.Event | None
) -> Iterator[Callable[[int, int], Record | None]]:
    """Yields a function of difficulty and seed, which gives None once the work is stopped."""
    if policy == "model" and server:
        with ModelPlay(server, stop) as model:

            def ask(difficulty: int, seed: int) -> Record | None:
                records = list(model.play(bookings_of(Probe(spec, difficulty, policy, 1, seed), server)))
                return records[0] if records else None

            yield ask
    else:
        with opened(spec) as env:
            player_at = cache(lambda difficulty: make_player(policy, Study(spec, Trials(env), difficulty)))
            yield lambda difficulty, seed: play(env, pose(spec, difficulty, seed), player_at(difficulty))
