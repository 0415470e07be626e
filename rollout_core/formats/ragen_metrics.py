"""RAGEN's metrics of one episode, whose names all begin with the environment's tag."""

import functools
from collections.abc import Mapping
from typing import Any

_SUCCESS = "/success"


def untagged(metrics: Mapping[Any, Any]) -> tuple[str | None, dict[str, Any]]:
    """The tag, and the metrics without it, so that they line up across environments."""
    tag, names = _renaming(tuple(metrics))
    return tag, {new: metrics[old] for old, new in names}


@functools.lru_cache(maxsize=64)
def _renaming(keys: tuple[Any, ...]) -> tuple[str | None, list[tuple[str, str]]]:
    names = [key for key in keys if type(key) is str]
    tagged = next((name for name in names if name.lower().endswith(_SUCCESS)), None)
    if tagged is None:
        return None, [(name, name) for name in names]
    tag = tagged[: -len(_SUCCESS)]
    # The tagged success comes last, so that it wins over the exporter's faulty one.
    return tag, [
        *((name, name.removeprefix(f"{tag}/")) for name in names if name != tagged),
        (tagged, "success"),
    ]
