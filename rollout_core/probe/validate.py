"""Proving by play that a level can be solved, and that an environment starts at all."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec, HasOracle
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.players import make_player
from rollout_core.probe.record import Record, levels_within, pose
from rollout_core.probe.runner import Playthrough, build
from rollout_core.text import count_of, percent

PASS_RATE = 0.9
_DOUBTFUL_RATE = 0.5
SMOKE_SEED = 42
PROOF = "a proof takes an oracle, and a last step that reports success"


class Solvability(NamedTuple):
    env_id: str
    difficulty: int
    solvable_rate: float | None  # None means unproven, which is not the same as unsolvable
    failures: list[Record]

    @property
    def grade(self) -> str:
        if self.solvable_rate is None:
            return "unproven"
        if self.solvable_rate >= PASS_RATE:
            return "solvable"
        return "doubtful" if self.solvable_rate >= _DOUBTFUL_RATE else "unsolvable"

    @property
    def text(self) -> str:
        return self.grade if self.solvable_rate is None else percent(self.solvable_rate).replace(".0%", "%")

    @property
    def failed(self) -> bool:
        return self.grade in ("doubtful", "unsolvable")


def verdict(levels: Sequence[Solvability]) -> str:
    unproven = sum(level.solvable_rate is None for level in levels)
    if unproven == len(levels):
        return f"Solvability is unproven: {PROOF}."
    passed = sum(level.grade == "solvable" for level in levels)
    rest = f" Another {unproven:,} are unproven: {PROOF}." if unproven else ""
    played = count_of(len(levels) - unproven, "level")
    return f"The oracle solves at least {PASS_RATE:.0%} on {passed:,} of {played}.{rest}"


def count_levels(specs: Sequence[EnvSpec], max_difficulty: int) -> int:
    return sum(len(levels_within(spec, range(max_difficulty + 1))) for spec in specs)


def validate(specs: Sequence[EnvSpec], max_difficulty: int, trials: int, seed: int) -> Iterator[Solvability]:
    for spec in specs:
        env = build(spec)
        for difficulty in levels_within(spec, range(max_difficulty + 1)):
            yield _validate_level(spec, env, difficulty, trials, seed)


def _validate_level(spec: EnvSpec, env: Environment, difficulty: int, trials: int, seed: int) -> Solvability:
    if not isinstance(env, HasOracle):
        return Solvability(spec.id, difficulty, None, [])
    records = list(run_probe(Probe(spec, difficulty, "oracle", trials, seed, with_goals=False), env=env))
    if all(record.unjudged for record in records):
        return Solvability(spec.id, difficulty, None, [])
    failures = [record for record in records if record.success is not True]
    return Solvability(spec.id, difficulty, (trials - len(failures)) / trials, failures)


class Smoke(NamedTuple):
    env_id: str
    reset: bool
    step: bool | None  # None where the reset failed
    reward: float | None
    error: str | None


def smoke_test(spec: EnvSpec) -> Smoke:
    """Reset at the lowest difficulty and send one empty answer."""
    env = build(spec)
    episode = Playthrough(env, pose(spec, 0, SMOKE_SEED), "empty")
    if episode.over:
        return Smoke(spec.id, False, None, None, episode.record.error)
    policy = make_player("empty", spec, env, 0).bind(env)
    episode.take_turn(lambda: policy(episode.messages, episode.rng))
    turns = episode.record.turns
    return Smoke(spec.id, True, bool(turns), turns[0].result.reward if turns else None, episode.record.error)
