"""What the checks share: the environment under audit, and the form of a finding."""

from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.players import policies_of
from rollout_core.probe.record import Record, levels_within
from rollout_core.probe.runner import build

TOP_LEVEL = 10
_SAMPLE = 20
_SEEDS_SHOWN = 10


class Finding(NamedTuple):
    """The seeds are of episodes at this difficulty under this policy. `detail` quotes a malformed action."""

    env_id: str
    check: str
    detail: str
    seeds: list[int]
    difficulty: int
    policy: str


class Subject:
    def __init__(self, spec: EnvSpec, seed: int) -> None:
        self.spec = spec
        self.seed = seed
        self.env = build(spec)
        self.policies = policies_of(spec, self.env)
        self.levels = levels_within(spec, range(TOP_LEVEL + 1))
        top = self.levels[-1]
        self.spread_levels = sorted({0, top // 3, 2 * top // 3, top})
        # `constant` only repeats what the oracle does, and is slow to set up.
        self.explorers = [name for name in ("oracle", "heuristic", "random") if name in self.policies]
        self._samples: dict[tuple[str, int], list[Record]] = {}

    def sample(self, policy: str, level: int) -> list[Record]:
        if (policy, level) not in self._samples:
            probe = Probe(self.spec, level, policy, _SAMPLE, self.seed)
            self._samples[policy, level] = list(run_probe(probe, env=self.env))
        return self._samples[policy, level]

    @property
    def provable(self) -> bool:
        return "oracle" in self.policies and not all(record.unjudged for record in self.sample("oracle", 0))

    def ordinary_episodes(self) -> list[Record]:
        cells = [(policy, level) for level in self.spread_levels for policy in self.explorers]
        return [record for cell in cells for record in self.sample(*cell)]


def finding(check: str, detail: str, evidence: Sequence[Record]) -> Finding:
    """The seeds are those of the evidence that shares the first record's difficulty and policy."""
    problem, policy = evidence[0].problem, evidence[0].policy
    alike = [
        x.problem.seed for x in evidence if (x.problem.difficulty, x.policy) == (problem.difficulty, policy)
    ]
    seeds = sorted(list(dict.fromkeys(alike))[:_SEEDS_SHOWN])
    return Finding(problem.env, check, detail, seeds, problem.difficulty, policy)


def at_levels(records: Sequence[Record]) -> str:
    return "difficulty " + ", ".join(map(str, sorted({record.problem.difficulty for record in records})))
