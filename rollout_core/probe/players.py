"""From a scripted policy's name to a player of one environment."""

from rollout_core.envs.protocol import Environment, EnvSpec, HasOracle
from rollout_core.errors import UsageError
from rollout_core.probe.basic_players import basic_player
from rollout_core.probe.junk.study import Study
from rollout_core.probe.junk.tricks import TRICKS, constant_player, trick_player
from rollout_core.probe.runner import Player

JUNK = ("empty", "constant", "random")
SCRIPTED = (*JUNK, "heuristic", "oracle")


def policies_of(spec: EnvSpec, env: Environment | None) -> list[str]:
    """Without an instance to look at, the oracle is left out."""
    offered = {*JUNK, *TRICKS, *spec.policies}
    if isinstance(env, HasOracle):
        offered.add("oracle")
    return [name for name in dict.fromkeys((*SCRIPTED, *spec.policies, *TRICKS)) if name in offered]


def check_offered(name: str, spec: EnvSpec, env: Environment) -> None:
    if name not in (offered := policies_of(spec, env)):
        raise UsageError(f"{spec.id} has no {name} policy: choose from {', '.join(offered)} or model")


def make_player(name: str, study: Study) -> Player:
    """Junk that is learned plays episodes here, and raises `HungTrialError` if one of them hangs."""
    check_offered(name, study.spec, study.trials.env)
    if name not in study.spec.policies:
        if name == "constant":
            return constant_player(study)
        if name in TRICKS:
            return trick_player(name, study)
    return basic_player(name, study.spec)
