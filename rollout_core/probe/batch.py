"""Playing many episodes: one after another, or many at once where the policy waits on a server."""

import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec
from rollout_core.errors import UsageError
from rollout_core.probe.model import Server
from rollout_core.probe.players import make_player
from rollout_core.probe.record import Problem, Record, pose
from rollout_core.probe.runner import Player, Playthrough, build, play


class Probe(NamedTuple):
    """One environment at one difficulty under one policy. Episode i has the seed `seed + i`."""

    spec: EnvSpec
    difficulty: int
    policy: str
    episodes: int
    seed: int
    overrides: Mapping[str, float] | None = None
    with_goals: bool = True  # statistics need none, and one can cost more than playing its episode


def run_probe(
    probe: Probe, server: Server | None = None, env: Environment | None = None
) -> Generator[Record, None, None]:
    """The episodes in the order of their seeds. A wrong request raises here, before any is played."""
    spec, difficulty, policy, episodes, seed, overrides, with_goals = probe
    if episodes < 1:
        raise UsageError(f"at least one episode is needed, not {episodes}")
    first = pose(spec, difficulty, seed, overrides)
    problems = [first._replace(seed=seed + offset) for offset in range(episodes)]
    instance = build(spec) if env is None else env
    player = make_player(policy, spec, instance, difficulty, overrides, server)
    if player.concurrency == 1:
        return (play(instance, problem, player, with_goal=with_goals) for problem in problems)
    others = [build(spec) for _ in range(min(player.concurrency, episodes) - 1)]
    return _in_order(_play_together([instance, *others], problems, player, with_goals), seed)


def _play_together(
    idle: list[Environment], problems: Sequence[Problem], player: Player, with_goals: bool
) -> Iterator[Record]:
    """Only the policy runs in threads. Environments are stepped here, so they need not be thread-safe."""
    queue = list(reversed(problems))
    waiting: dict[Future[str], Playthrough] = {}
    while queue or waiting:
        if queue and idle:
            episode = Playthrough(idle.pop(), queue.pop(), player.name, with_goal=with_goals)
        else:
            reply = wait(waiting, return_when=FIRST_COMPLETED).done.pop()
            episode = waiting.pop(reply)
            episode.take_turn(reply.result)
        if episode.over:
            idle.append(episode.env)
            yield episode.record
        else:
            waiting[_ask(player, episode)] = episode


def _ask(player: Player, episode: Playthrough) -> Future[str]:
    reply: Future[str] = Future()

    def work() -> None:
        try:
            reply.set_result(player.bind(episode.env)(tuple(episode.messages), episode.rng))
        except Exception as error:
            reply.set_exception(error)

    # A pool's threads are joined at exit, so Ctrl-C would wait for every request to time out.
    threading.Thread(target=work, daemon=True).start()
    return reply


def _in_order(records: Iterator[Record], seed: int) -> Generator[Record, None, None]:
    """Short episodes finish first, so a probe that is stopped early would otherwise favour them."""
    early: dict[int, Record] = {}
    for record in records:
        early[record.problem.seed] = record
        while seed in early:
            yield early.pop(seed)
            seed += 1
