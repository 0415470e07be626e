"""Proving by play that a level can be solved, and that an environment starts at all."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec, HasOracle
from rollout_core.probe.basic_players import basic_player
from rollout_core.probe.batch import run_probe
from rollout_core.probe.junk.study import Study
from rollout_core.probe.junk.trials import HungTrialError, Trials
from rollout_core.probe.model_play import HANGS_BORNE
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import Record, levels_within, pose
from rollout_core.probe.runner import Playthrough, opened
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
    n_tries: int | None = None  # without an oracle: the episodes of a search for a win
    n_wins: int | None = None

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


def search_evidence(levels: Sequence[Solvability]) -> list[str]:
    """For each environment that has no oracle, what the search for a win found."""
    sentences = []
    for env_id, own in groupby((level for level in levels if level.n_tries), key=lambda level: level.env_id):
        searched = list(own)
        lost = [level for level in searched if not level.n_wins]
        if not lost:
            sentences.append(f"{env_id}: a search won at least one episode at every level.")
            continue
        where = "" if lost == searched else f" at difficulty {', '.join(str(x.difficulty) for x in lost)}"
        sentences.append(f"{env_id}{where}: {never_won(sum(level.n_tries or 0 for level in lost))}.")
    return sentences


def never_won(tries: int) -> str:
    return f"no policy won in {tries:,} tries, which is evidence and not proof that it cannot be won"


def count_levels(specs: Sequence[EnvSpec], max_difficulty: int) -> int:
    return sum(len(levels_within(spec, range(max_difficulty + 1))) for spec in specs)


def validate(specs: Sequence[EnvSpec], max_difficulty: int, trials: int, seed: int) -> Iterator[Solvability]:
    for spec in specs:
        with opened(spec) as env:
            hanging = False
            for difficulty in levels_within(spec, range(max_difficulty + 1)):
                probe = Probe(spec, difficulty, "oracle", trials, seed, with_goals=False)
                level = _prove(probe, env, hanging) if isinstance(env, HasOracle) else _search(probe, env)
                hanging = any(record.hung for record in level.failures)
                yield level


def _prove(probe: Probe, env: Environment, hanging: bool) -> Solvability:
    records = list(run_probe(probe, env, 1 if hanging else HANGS_BORNE))
    if all(record.unjudged for record in records):
        return Solvability(probe.spec.id, probe.difficulty, None, [])
    failures = [record for record in records if record.success is not True]
    rate = (len(records) - len(failures)) / len(records)
    return Solvability(probe.spec.id, probe.difficulty, rate, failures)


def _search(probe: Probe, env: Environment) -> Solvability:
    trials = Trials(env)
    try:
        wins = len(Study(probe.spec, trials, probe.difficulty).learned.solutions)
    except HungTrialError as hang:
        return Solvability(probe.spec.id, probe.difficulty, None, [hang.record])
    return Solvability(probe.spec.id, probe.difficulty, None, trials.unplayed[:1], trials.n_tries, wins)


class Smoke(NamedTuple):
    env_id: str
    reset: bool
    step: bool | None  # None where the reset failed
    reward: float | None
    error: str | None


def smoke_test(spec: EnvSpec) -> Smoke:
    """Reset at the lowest difficulty and send one empty answer."""
    with opened(spec) as env:
        episode = Playthrough(env, pose(spec, 0, SMOKE_SEED), "empty")
        if episode.over:
            return Smoke(spec.id, False, None, None, episode.record.error)
        policy = basic_player("empty", spec).bind(env)
        episode.take_turn(lambda: policy(episode.messages, episode.rng))
    turns = episode.record.turns
    return Smoke(spec.id, True, bool(turns), turns[0].result.reward if turns else None, episode.record.error)
