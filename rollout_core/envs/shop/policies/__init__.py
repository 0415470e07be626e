"""Scripted policies. Each is a function of the visible messages alone."""

from collections.abc import Mapping
from types import MappingProxyType

from rollout_core.envs.protocol import Policy
from rollout_core.envs.shop.policies.heuristic import heuristic
from rollout_core.envs.shop.policies.junk import dummy, empty

POLICIES: Mapping[str, Policy] = MappingProxyType({"empty": empty, "random": dummy, "heuristic": heuristic})
