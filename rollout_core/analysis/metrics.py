"""The quantities that can be averaged over episodes."""

import difflib
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.cells import (
    CellSums,
    Units,
    cell_sums,
    cells_of,
    joined_sums,
    runs_beyond_unit_scale,
    stretch_sums,
    units_in,
    units_of,
)
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.stretches import CatalogStretch, stretches_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints
from rollout_core.errors import UsageError


class Metric(NamedTuple):
    label: str  # unique and stable, since links hold it
    source: str  # "column", "field", "annotation", or "recorded" for a mean that the trainer wrote down
    name: str
    is_rate: bool = False


SUCCESS = Metric("Success rate", "column", "success", is_rate=True)
REWARD = Metric("Mean reward", "column", "reward")
SCORE = Metric("Mean score", "column", "score")
TURNS = Metric("Mean turns", "column", "turns")
LENGTH = Metric("Response length (characters)", "column", "length")
ERRORS = Metric("Episodes with an error", "column", "error", is_rate=True)
TRUNCATED = Metric("Episodes cut short", "column", "truncated", is_rate=True)
SKEWED = (REWARD, SCORE)  # their values often crowd at one end

ValueSource = Metric | Floats  # or a number for each of the catalog's episodes

_ANNOTATIONS = ("label.", "scan.")
# Numbers that name something, or that a metric above already shows.
_NOT_MEASURES = frozenset(
    {"step", "seed", "trial", "rollout", "index", "uid", "id", "score", "reward", "success"}
)


def values_of(catalog: Catalog, metric: Metric) -> Floats:
    """One value for each episode, NaN where unknown."""
    if metric.source == "field":
        return catalog.field(metric.name)
    return catalog.column(metric.name)


def source_of(catalog: Catalog, metric: Metric) -> ValueSource:
    """Labels and scans change while a catalog lasts, so nothing that rests on them may be remembered."""
    return values_of(catalog, metric) if catalog.provided.offers(metric.name) else metric


def values_in(stretch: CatalogStretch, source: ValueSource, positions: Ints | slice) -> Floats:
    if not isinstance(source, Metric):
        return source[stretch.span][positions]
    if source.source == "field":
        return stretch.field(source.name)[positions]
    return stretch.column(source.name, positions)


def sums_of(catalog: Catalog, metric: Metric, field: str | None) -> CellSums:
    source = source_of(catalog, metric)
    return (
        _sums_of(catalog, source, field)
        if isinstance(source, Metric)
        else cell_sums(catalog, source, None, field)
    )


@per_catalog(kept=2)
def unbounded_runs(catalog: Catalog, metric: Metric) -> frozenset[str]:
    return runs_beyond_unit_scale(catalog, cells_of(catalog, None), sums_of(catalog, metric, None))


def refined(catalog: Catalog, metric: Metric) -> Metric:
    """A field turns out to be a rate once it is seen to hold only 0 and 1."""
    if metric.source == "annotation":
        return metric._replace(is_rate=catalog.column_kinds.get(metric.name) == "flag")
    if metric.source != "field" or catalog.fields.get(metric.name) != "flag":
        return metric
    signed = any(stretch.remembered(_has_negatives, metric.name) for stretch in stretches_of(catalog))
    return metric._replace(is_rate=not signed)


def available_metrics(catalog: Catalog, scope: Scope) -> list[Metric]:
    """The metrics that the scope has values for, beginning with the one to lead with."""
    runs, cells = set(scope.runs or catalog.runs), scope.among(catalog, cells_of(catalog, None))
    dumps = [dump.info for dump in catalog.dumps if dump.run in runs]
    columns = [
        metric
        for metric in (SUCCESS, REWARD, SCORE, TURNS, LENGTH)
        if sums_of(catalog, metric, None).moments.size[cells].any()
    ]
    columns += [m for m in (ERRORS, TRUNCATED) if np.any(sums_of(catalog, m, None).moments.total[cells])]
    annotations = [
        Metric(name[0].upper() + name[1:].replace(".", ": ", 1), "annotation", name)
        for name, kind in catalog.column_kinds.items()
        if name.startswith(_ANNOTATIONS) and kind != "text" and name not in catalog.fields
    ]
    fields = [
        Metric(f"Field: {name}", "field", name)
        for name in sorted({name for info in dumps for name in info.fields})
        if catalog.fields[name] != "text" and name not in _NOT_MEASURES and not name.endswith(("_id", "_ids"))
    ]
    recorded = [
        Metric(f"Recorded: {name}", "recorded", name)
        for name in sorted({name for info in dumps for name in info.metrics})
    ]
    return columns + annotations + fields + recorded


def metric_named(catalog: Catalog, scope: Scope, name: str | None) -> Metric:
    """By its name, its label on the page or its key in `summary`. Without a name, the one to lead with."""
    metrics = available_metrics(catalog, scope)
    if not metrics:
        raise UsageError("these dumps hold nothing to measure")
    if name is None:
        return metrics[0]
    wanted = name.casefold().replace("_", " ")
    for matches in (lambda m: m.name == name, lambda m: m.label.casefold().replace("_", " ") == wanted):
        if metric := next(filter(matches, metrics), None):
            return metric
    if catalog.fields.get(name, "text") != "text":
        return Metric(f"Field: {name}", "field", name)
    names = [metric.name for metric in metrics]
    offered = difflib.get_close_matches(name, names) or names[:12]
    raise UsageError(f"these runs have no metric named {name!r}; try {', '.join(offered)}")


@per_catalog(kept=64)
def _sums_of(catalog: Catalog, metric: Metric, field: str | None) -> CellSums:
    return joined_sums(
        [
            _sums_in(stretch, metric, units) if field else stretch.remembered(_sums_in, metric)
            for stretch, units in units_of(catalog, field)
        ]
    )


def _sums_in(stretch: CatalogStretch, metric: Metric, units: Units | None = None) -> CellSums:
    return stretch_sums(
        units or stretch.remembered(units_in), values_in(stretch, metric, slice(None)), ends=metric in SKEWED
    )


def _has_negatives(stretch: CatalogStretch, name: str) -> bool:
    return bool((stretch.field(name) < 0).any())
