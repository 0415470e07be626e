"""Eight shop environments on one synthetic catalog and one scale of difficulty. See docs/shop.md."""

from rollout_core.envs.shop.axes import AXES
from rollout_core.envs.shop.specs import COLLECTIONS, SPECS

__all__ = ["AXES", "COLLECTIONS", "SPECS"]
