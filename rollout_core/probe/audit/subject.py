"""What the checks share: the environment under audit, and the form of a finding."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from rollout_core.envs.protocol import Environment, EnvSpec
from rollout_core.probe.basic_players import basic_player
from rollout_core.probe.junk.study import Study
from rollout_core.probe.junk.trials import Trials
from rollout_core.probe.players import policies_of
from rollout_core.probe.record import Record, levels_within, pose

TOP_LEVEL = 10
_SAMPLE = 20
_SEEDS_SHOWN = 10


class AuditFinding(NamedTuple):
    """The seeds are of episodes at this difficulty under this policy."""

    env_id: str
    check: str
    detail: str
    seeds: list[int]
    difficulty: int
    policy: str
    evidence: Sequence[Record]  # one episode for each seed


class JunkWins(NamedTuple):
    rate: float
    episodes: int
    policy: str
    level: int
    chance: float


class AuditSubject:
    def __init__(
        self, spec: EnvSpec, env: Environment, seed: int, ask_model: Callable[[int], Sequence[Record]] | None
    ) -> None:
        self.spec = spec
        self.seed = seed
        self.trials = trials = Trials(env)
        self.study = cache(lambda level: Study(spec, trials, level, ask_model=ask_model))
        self.policies = policies_of(spec, env)
        self.options: dict[int, int] = {}  # by level, where the task was found to be a choice among so many
        self.junk_wins: list[JunkWins] = []  # wherever junk won more than now and then
        self.levels = levels_within(spec, range(TOP_LEVEL + 1))
        top = self.levels[-1]
        self.spread_levels = sorted({0, top // 3, 2 * top // 3, top})
        # `constant` only repeats what the oracle does, and is slow to set up.
        self.explorers = [name for name in ("oracle", "heuristic", "random") if name in self.policies]
        self._samples: dict[tuple[str, int], list[Record]] = {}

    def sample(self, policy: str, level: int) -> list[Record]:
        if (policy, level) not in self._samples:
            player = basic_player(policy, self.spec)
            problems = (pose(self.spec, level, self.seed + offset) for offset in range(_SAMPLE))
            self._samples[policy, level] = [self.trials.play(x, player, with_goal=True) for x in problems]
        return self._samples[policy, level]

    @property
    def provable(self) -> bool:
        return "oracle" in self.policies and not all(record.unjudged for record in self.sample("oracle", 0))

    def ordinary_episodes(self) -> list[Record]:
        cells = [(policy, level) for level in self.spread_levels for policy in self.explorers]
        return [record for cell in cells for record in self.sample(*cell)]


def finding(check: str, detail: str, evidence: Sequence[Record]) -> AuditFinding:
    """The seeds are those of the evidence that shares the first record's difficulty and policy."""
    problem, policy = evidence[0].problem, evidence[0].policy
    alike: dict[int, Record] = {}
    for record in evidence:
        if (record.problem.difficulty, record.policy) == (problem.difficulty, policy):
            alike.setdefault(record.problem.seed, record)
    seeds = sorted(list(alike)[:_SEEDS_SHOWN])
    return AuditFinding(
        problem.env, check, detail, seeds, problem.difficulty, policy, [alike[x] for x in seeds]
    )


def at_levels(records: Sequence[Record]) -> str:
    return "difficulty " + ", ".join(map(str, sorted({record.problem.difficulty for record in records})))
