"""The plain counts and means of one dump, for `inspect`, which must load nothing heavy."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints
from rollout_core.formats.ragen_inference import recorded_rates
from rollout_core.runs.plan import PlacedDump

# What RAGEN records for each environment, and whether it is a share.
_MEASURES = {
    "success": ("success", True),
    "num_actions": ("actions", False),
    "action_is_valid": ("valid actions", True),
    "response_length": ("response length", False),
}


class Mean(NamedTuple):
    value: float | None
    known: int  # the episodes that it covers
    lowest: float = math.nan
    highest: float = math.nan


class Glance(NamedTuple):
    episodes: int
    successes: int
    success: Mean
    reward: Mean
    score: Mean
    turns: Mean
    length: Mean  # characters that the model wrote


class Figure(NamedTuple):
    value: float
    is_rate: bool


def glance_at(catalog: Catalog, dump: PlacedDump) -> Glance:
    return _glance(catalog, _ids_in(catalog, dump))


def glance_by_env(catalog: Catalog, dump: PlacedDump) -> dict[str | None, Glance]:
    ids = _ids_in(catalog, dump)
    envs = catalog.columns.env[ids]
    return {catalog.envs[env]: _glance(catalog, ids[envs == env]) for env in dict.fromkeys(envs.tolist())}


def recorded_by_env(metrics: Mapping[str, float]) -> dict[str, dict[str, Figure]]:
    """The trainer's own main figures, by environment and then by label."""
    figures: dict[str, dict[str, Figure]] = {env: {} for env in recorded_rates(metrics)}
    for name, value in metrics.items():
        env, _, measure = name.rpartition("/")
        if env in figures and (measure in _MEASURES or measure.startswith("pass@")):
            label, is_rate = _MEASURES.get(measure, (measure, True))
            figures[env][label] = Figure(value, is_rate)
    return figures


def _ids_in(catalog: Catalog, dump: PlacedDump) -> Ints:
    ids = catalog.ids_in(dump.file.name)
    return np.arange(ids.start, ids.stop)


def _glance(catalog: Catalog, ids: Ints) -> Glance:
    columns = catalog.columns
    values = (columns.success, columns.reward, columns.score, columns.turns, columns.length)
    return Glance(len(ids), int(np.nansum(columns.success[ids])), *(_mean(each[ids]) for each in values))


def _mean(values: Floats) -> Mean:
    known = values[~np.isnan(values)].tolist()
    if not known:
        return Mean(None, 0)
    return Mean(math.fsum(known) / len(known), len(known), min(known), max(known))
