"""The eight environments as the registry sees them."""

from collections.abc import Mapping
from types import MappingProxyType

from rollout_core.envs.protocol import EnvSpec

SPECS: tuple[EnvSpec, ...] = ()

_IDS = ("PD", "SUB", "CART", "RETURN", "STATUS", "POLICY", "BUNDLE", "JOURNEY")
COLLECTIONS: Mapping[str, tuple[str, ...]] = MappingProxyType({f"C{n}": _IDS[:n] for n in (1, 2, 4, 8)})
