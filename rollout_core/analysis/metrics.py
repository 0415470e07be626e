"""The quantities that can be averaged over episodes."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Floats


class Metric(NamedTuple):
    label: str  # unique and stable, since links hold it
    source: str  # "column", "field", or "recorded" for a mean that the trainer wrote down
    name: str
    is_rate: bool = False


SUCCESS = Metric("Success rate", "column", "success", is_rate=True)
REWARD = Metric("Mean reward", "column", "reward")
SCORE = Metric("Mean score", "column", "score")
TURNS = Metric("Mean turns", "column", "turns")
LENGTH = Metric("Response length (characters)", "column", "length")

_COLUMNS = (SUCCESS, REWARD, SCORE, TURNS, LENGTH)
# Numbers that name something, or that a metric above already shows.
_NOT_MEASURES = frozenset(
    {"step", "seed", "trial", "rollout", "index", "uid", "id", "score", "reward", "success"}
)


def values_of(catalog: Catalog, metric: Metric) -> Floats:
    """One value for each episode, NaN where unknown."""
    values: Floats = (
        catalog.field(metric.name) if metric.source == "field" else getattr(catalog.columns, metric.name)
    )
    return values


def refined(catalog: Catalog, metric: Metric) -> Metric:
    """A field turns out to be a rate once it is seen to hold only 0 and 1."""
    if metric.source != "field" or catalog.fields[metric.name] != "flag":
        return metric
    return metric._replace(is_rate=not (values_of(catalog, metric) < 0).any())


def available_metrics(catalog: Catalog, scope: Scope) -> list[Metric]:
    """The metrics that the scope has values for, beginning with the one to lead with."""
    mask, runs = scope.mask(catalog), set(scope.runs or catalog.runs)
    dumps = [dump.info for dump in catalog.dumps if dump.run in runs]
    columns = [metric for metric in _COLUMNS if not np.isnan(values_of(catalog, metric)[mask]).all()]
    fields = [
        Metric(f"Field: {name}", "field", name)
        for name in sorted({name for facts in dumps for name in facts.fields})
        if catalog.fields[name] != "text" and name not in _NOT_MEASURES and not name.endswith(("_id", "_ids"))
    ]
    recorded = [
        Metric(f"Recorded: {name}", "recorded", name)
        for name in sorted({name for facts in dumps for name in facts.metrics})
    ]
    return columns + fields + recorded
