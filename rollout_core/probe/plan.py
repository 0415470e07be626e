"""What is to be played."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.errors import UsageError
from rollout_core.models.server import ModelServer
from rollout_core.probe.players import check_offered, policies_of
from rollout_core.probe.record import EpisodeKey, Problem, episode_key, pose
from rollout_core.probe.runner import opened


class Probe(NamedTuple):
    """One environment at one difficulty under one policy. Problem i has the seed `seed + i`."""

    spec: EnvSpec
    difficulty: int
    policy: str
    episodes: int  # the problems, each of which is played `rollouts` times
    seed: int
    overrides: Mapping[str, float] | None = None
    with_goals: bool = True  # statistics need none, and one can cost more than playing its episode
    rollouts: int = 1

    @property
    def size(self) -> int:
        return self.episodes * self.rollouts

    def player_name(self, server: ModelServer | None) -> str:
        return f"model {server.model}" if server and self.policy == "model" else self.policy


class Booking(NamedTuple):
    """One episode of a probe."""

    probe: Probe
    problem: Problem
    rollout: int
    key: EpisodeKey


def bookings_of(probe: Probe, server: ModelServer | None = None) -> Iterator[Booking]:
    first, player = pose(probe.spec, probe.difficulty, probe.seed, probe.overrides), probe.player_name(server)
    sampling = sampling_of(server) if server and probe.policy == "model" else None
    for offset in range(probe.episodes):
        problem = first._replace(seed=probe.seed + offset)
        for rollout in range(probe.rollouts):
            yield Booking(probe, problem, rollout, episode_key(problem, player, rollout, sampling))


def sampling_of(server: ModelServer) -> dict[str, float | None]:
    return {"temperature": server.temperature, "max_tokens": server.max_tokens}


def check_probe(probe: Probe, server: ModelServer | None) -> None:
    """Raises `UsageError` for a wrong request, so that it is refused before anything is played."""
    if probe.size < 1:
        raise UsageError(f"at least one episode is needed, not {probe.size}")
    pose(probe.spec, probe.difficulty, probe.seed, probe.overrides)
    if probe.policy == "model":
        if server is None:
            raise UsageError("the model policy needs --endpoint URL and --model NAME")
    elif probe.policy not in policies_of(probe.spec, None):
        with opened(probe.spec) as env:
            check_offered(probe.policy, probe.spec, env)


def probe_name(probes: Sequence[Probe], server: ModelServer | None = None) -> str:
    """Such as `PD-d3-random`."""
    envs = list(dict.fromkeys(probe.spec.id.rpartition("/")[2] for probe in probes))
    levels = sorted({probe.difficulty for probe in probes})
    players = dict.fromkeys(probe.player_name(server) for probe in probes)
    where = "+".join(envs) if len(envs) <= 4 else f"{len(envs)}envs"
    span = f"d{levels[0]}" + (f"to{levels[-1]}" if len(levels) > 1 else "")
    axes = "".join(f"-{name}={value:g}" for name, value in (probes[0].overrides or {}).items())
    return f"{where}-{span}-{'+'.join(players)}{axes}"
