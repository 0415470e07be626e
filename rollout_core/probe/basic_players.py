"""The players that need no preparation."""

from collections.abc import Sequence
from random import Random
from typing import cast

from rollout_core.envs.protocol import EnvSpec, HasOracle, Policy
from rollout_core.episode import Message
from rollout_core.probe.runner import Player, blind

ORACLE = Player("oracle", lambda env: lambda messages, rng: cast(HasOracle, env).oracle())


def basic_player(name: str, spec: EnvSpec) -> Player:
    """One of the spec's own policies, or else `oracle`, `empty` or `random`."""
    if name in spec.policies:
        return blind(name, spec.policies[name])
    if name == "oracle":
        return ORACLE
    return blind(name, saying("") if name == "empty" else _word_of_the_prompt)


def saying(action: str) -> Policy:
    return lambda messages, rng: action


def _word_of_the_prompt(messages: Sequence[Message], rng: Random) -> str:
    words = [word for message in messages if message.role == "user" for word in message.content.split()]
    return rng.choice(words or [""])
