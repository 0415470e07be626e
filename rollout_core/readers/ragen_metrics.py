"""RAGEN's metrics of one episode, whose names all begin with the environment's tag."""

from collections.abc import Mapping
from typing import Any


def untagged(metrics: Mapping[Any, Any]) -> tuple[str | None, dict[str, Any]]:
    """The tag, and the metrics without it, so that they line up across environments."""
    for name in metrics:
        if isinstance(name, str) and name[-8:].lower() == "/success":
            prefix = name[:-7]
            fields = {key.removeprefix(prefix): value for key, value in metrics.items() if type(key) is str}
            fields.pop(name[-7:])
            return name[:-8], fields | {"success": metrics[name]}
    return None, {key: value for key, value in metrics.items() if type(key) is str}
