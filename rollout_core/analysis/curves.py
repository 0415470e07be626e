"""A value for each episode becomes an estimate for each checkpoint."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.metrics import Metric, refined, values_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint, Floats, positions_by_code


class Tally(NamedTuple):
    """The clusters of one checkpoint, or of one environment at it. Arrays have shape [clusters]."""

    checkpoint: Checkpoint
    env: str | None  # None also where the tally is not by environment
    episodes: int
    unknown: int
    totals: Floats
    counts: Floats

    def estimate(self, *, rate: bool) -> stats.Estimate | None:
        return (stats.clustered_rate if rate else stats.clustered_mean)(self.totals, self.counts)


class Point(NamedTuple):
    checkpoint: Checkpoint
    env: str | None
    episodes: int
    unknown: int
    estimate: stats.Estimate | None


class Curve(NamedTuple):
    label: str
    is_rate: bool
    by_env: bool
    points: list[Point]


def tallies(
    catalog: Catalog,
    values: Floats,
    scope: Scope = EVERYTHING,
    *,
    by_env: bool = False,
    weights: Floats | None = None,
) -> Iterator[Tally]:
    """`values` has one number for each episode, NaN where unknown.

    With `weights`, an episode counts that many times, as when its value is a share of its turns.
    """
    columns, chosen = catalog.columns, scope.mask(catalog)
    cluster, values = columns.cluster[chosen], values[chosen]
    known = ~np.isnan(values)
    weight = known if weights is None else np.where(known, weights[chosen], 0)
    sizes = np.bincount(cluster)
    unknown = np.bincount(cluster, ~known)
    counts = np.bincount(cluster, weight).astype(float)
    totals = np.bincount(cluster, np.where(known, values, 0) * weight).astype(float)
    cell = np.zeros(len(sizes), np.int64)
    cell[cluster] = columns.checkpoint[chosen] * len(catalog.envs) + columns.env[chosen] * by_env
    occupied = np.flatnonzero(sizes)
    for code, positions in positions_by_code(cell[occupied]):
        members = occupied[positions]
        checkpoint, env = divmod(code, len(catalog.envs))
        yield Tally(
            catalog.checkpoints[checkpoint],
            catalog.envs[env] if by_env else None,
            int(sizes[members].sum()),
            int(unknown[members].sum()),
            totals[members],
            counts[members],
        )


def curve_of(
    catalog: Catalog,
    label: str,
    values: Floats,
    scope: Scope = EVERYTHING,
    *,
    rate: bool,
    by_env: bool = False,
    weights: Floats | None = None,
) -> Curve:
    points = [
        Point(tally.checkpoint, tally.env, tally.episodes, tally.unknown, tally.estimate(rate=rate))
        for tally in tallies(catalog, values, scope, by_env=by_env, weights=weights)
    ]
    return Curve(label, rate, by_env, points)


def metric_curve(catalog: Catalog, metric: Metric, scope: Scope = EVERYTHING, by_env: bool = False) -> Curve:
    if metric.source == "recorded":
        return _recorded_curve(catalog, metric, scope)
    rate = refined(catalog, metric).is_rate
    return curve_of(catalog, metric.label, values_of(catalog, metric), scope, rate=rate, by_env=by_env)


def _recorded_curve(catalog: Catalog, metric: Metric, scope: Scope) -> Curve:
    """The trainer's own means, which have no interval. Several dumps are weighted by their episodes."""
    points = []
    for checkpoint in scope.checkpoints(catalog):
        dumps = [dump.info for dump in catalog.dumps_at(checkpoint) if metric.name in dump.info.metrics]
        if dumps:
            sizes = [facts.episodes for facts in dumps]
            value = float(np.average([facts.metrics[metric.name] for facts in dumps], weights=sizes))
            points.append(Point(checkpoint, None, sum(sizes), 0, stats.Estimate(value, None, None, None, 0)))
    return Curve(metric.label, metric.name.endswith("/success"), False, points)
