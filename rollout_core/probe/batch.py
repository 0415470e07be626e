"""Playing many episodes: one after another, or many at once where the policy waits on a server."""

import threading
from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby

from rollout_core.envs.protocol import Environment
from rollout_core.models.server import ModelServer
from rollout_core.probe.junk.study import Study
from rollout_core.probe.junk.trials import HungTrialError, Trials
from rollout_core.probe.model_play import HANGS_BORNE, play_with_model
from rollout_core.probe.plan import Booking, Probe, bookings_of
from rollout_core.probe.players import make_player
from rollout_core.probe.record import EpisodeKey, Record
from rollout_core.probe.runner import opened, play


def run_probe(
    probe: Probe, env: Environment | None = None, hangs_borne: int = HANGS_BORNE
) -> Generator[Record, None, None]:
    """A scripted policy's episodes, in order. They end early once that many in a row have hung."""
    with opened(probe.spec) if env is None else nullcontext(env) as instance:
        yield from _play(probe, bookings_of(probe), instance, hangs_borne, None)


def run_probes(
    probes: Sequence[Probe],
    server: ModelServer | None = None,
    stop: threading.Event | None = None,
    done: Container[EpisodeKey] = (),
) -> Generator[Record, None, None]:
    """The episodes that are not `done`, as they finish. Once `stop` is set, all that finished still come."""

    def remaining(probe: Probe) -> Iterator[Booking]:
        return (booking for booking in bookings_of(probe, server) if booking.key not in done)

    for paid, alike in groupby(probes, key=lambda probe: probe.policy == "model"):
        if paid and server:
            yield from play_with_model((x for probe in list(alike) for x in remaining(probe)), server, stop)
            continue
        for spec, own in groupby(alike, key=lambda probe: probe.spec):
            if stop and stop.is_set():
                return
            with opened(spec) as env:
                hanging = False
                for probe in own:
                    for record in _play(probe, remaining(probe), env, 1 if hanging else HANGS_BORNE, stop):
                        hanging = record.hung
                        yield record


def _play(
    probe: Probe,
    bookings: Iterable[Booking],
    env: Environment,
    hangs_borne: int,
    stop: threading.Event | None,
) -> Iterator[Record]:
    player, hangs = None, 0
    for _, problem, rollout, _ in bookings:
        if hangs == hangs_borne or (stop and stop.is_set()):
            return
        try:
            player = player or make_player(
                probe.policy, Study(probe.spec, Trials(env), probe.difficulty, probe.overrides)
            )
        except HungTrialError as hang:
            yield Record(problem=problem, policy=probe.policy, rollout=rollout, error=str(hang), hung=True)
            return
        record = play(env, problem, player, rollout, with_goal=probe.with_goals)
        hangs = hangs + 1 if record.hung else 0
        yield record
