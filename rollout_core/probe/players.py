"""From a policy's name to a player of one environment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import cast

from rollout_core.envs.protocol import Environment, EnvSpec, HasOracle, Policy
from rollout_core.episode import Message
from rollout_core.errors import UsageError
from rollout_core.probe.model import ModelPolicy, Server
from rollout_core.probe.record import pose
from rollout_core.probe.runner import Player, blind, play

JUNK = ("empty", "constant", "random")
SCRIPTED = (*JUNK, "heuristic", "oracle")
ORACLE = Player("oracle", lambda env: lambda messages, rng: cast(HasOracle, env).oracle())

# Fixed, so that `constant` gives the same answer whichever seeds it is then probed on.
_OTHER_SEEDS = range(3_000_000_000, 3_000_000_032)
_CANDIDATES = 6


def policies_of(spec: EnvSpec, env: Environment, server: Server | None = None) -> list[str]:
    offered = {"empty", "random", *spec.policies}
    if isinstance(env, HasOracle):
        offered |= {"constant", "oracle"}
    if server:
        offered.add("model")
    return [name for name in dict.fromkeys((*SCRIPTED, *spec.policies, "model")) if name in offered]


def make_player(
    name: str,
    spec: EnvSpec,
    env: Environment,
    difficulty: int,
    overrides: Mapping[str, float] | None = None,
    server: Server | None = None,
) -> Player:
    if name == "model":
        if server is None:
            raise UsageError("the model policy needs --endpoint URL and --model NAME")
        return blind(f"model {server.model}", ModelPolicy(server), server.concurrency)
    if name not in (offered := policies_of(spec, env)):
        raise UsageError(f"{spec.id} has no {name} policy: choose from {', '.join(offered)} or model")
    if name in spec.policies:
        return blind(name, spec.policies[name])
    if name == "oracle":
        return ORACLE
    if name == "constant":
        return blind(name, _best_constant(spec, env, difficulty, overrides))
    return blind(name, saying("") if name == "empty" else _word_of_the_prompt)


def saying(action: str) -> Policy:
    return lambda messages, rng: action


def _word_of_the_prompt(messages: Sequence[Message], rng: Random) -> str:
    words = [word for message in messages if message.role == "user" for word in message.content.split()]
    return rng.choice(words or [""])


def _best_constant(
    spec: EnvSpec, env: Environment, difficulty: int, overrides: Mapping[str, float] | None
) -> Policy:
    """Of the oracle's commonest last actions on other seeds, the one that wins most when always played."""
    problems = [pose(spec, difficulty, seed, overrides) for seed in _OTHER_SEEDS]
    solutions = [play(env, problem, ORACLE) for problem in problems]
    answers = Counter(record.turns[-1].action for record in solutions if not record.error)

    def merit(action: str) -> tuple[int, float]:
        records = [play(env, problem, blind("constant", saying(action))) for problem in problems]
        return sum(record.success is True for record in records), sum(
            record.reward or 0 for record in records
        )

    return saying(max((action for action, _ in answers.most_common(_CANDIDATES)), key=merit, default=""))
