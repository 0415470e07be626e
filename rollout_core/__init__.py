"""Rollout Lens: right numbers, with error bars, from rollout dumps.

The names in `__all__` and the protocol in `rollout_core.envs` keep working in every later release.
Everything else is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rollout_core.api.checkpoints import compare, plot, summarize
    from rollout_core.api.diagnosis import changes, health
    from rollout_core.api.loading import load
    from rollout_core.api.trainer_logs import logs
    from rollout_core.dump import Dump
    from rollout_core.episode import Episode, Message
    from rollout_core.errors import LensError

__version__ = "0.2.0"
__all__ = [
    "Dump",
    "Episode",
    "LensError",
    "Message",
    "changes",
    "compare",
    "health",
    "load",
    "logs",
    "plot",
    "summarize",
]

_HOMES = {
    "Dump": "dump",
    "Episode": "episode",
    "Message": "episode",
    "LensError": "errors",
    "changes": "api.diagnosis",
    "health": "api.diagnosis",
    "compare": "api.checkpoints",
    "load": "api.loading",
    "logs": "api.trainer_logs",
    "plot": "api.checkpoints",
    "summarize": "api.checkpoints",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
