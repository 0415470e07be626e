"""A value for each episode becomes an estimate for each checkpoint, or for each method and step."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.cells import CellSums, cell_sums, unit_sums, units_of
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.methods import Side, method_side, methods_of, step_order
from rollout_core.analysis.metrics import Metric, refined, source_of, sums_of
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.slices import Slices
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, positions_by_code
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats.seeds import across_seeds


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
    checkpoint: Checkpoint  # a method's point has its label for a run
    env: str | None
    episodes: int
    unknown: int
    estimate: stats.Estimate | None
    errors: int = 0
    partial: bool = False
    side: Side | None = None  # of a method's point

    @property
    def members(self) -> tuple[Checkpoint, ...]:
        return self.side.members if self.side else (self.checkpoint,)

    @property
    def lacking(self) -> tuple[str, ...]:
        return self.side.lacking if self.side else ()

    @property
    def is_incomplete(self) -> bool:
        return self.partial or bool(self.lacking)


class Curve(NamedTuple):
    label: str
    is_rate: bool
    by_env: bool
    points: list[Point]
    seed_points: Sequence[Point] = ()  # of the runs behind methods with several seeds
    caveat: str = ""  # such as "model-labelled, unchecked", which must show wherever the curve does
    choices: str = ""  # the user's, which a page has in view and a download has not
    mix: str = ""  # how two points differ in their shares of the environments
    changed_problems: str = ""  # how the two ends of a line differ in their problems


def tallies(
    catalog: Catalog,
    values: Floats,
    scope: Scope = EVERYTHING,
    *,
    by_env: bool = False,
    weights: Floats | None = None,
) -> Iterator[Tally]:
    """`values` has one number for each episode, NaN where unknown. `weights` are as in `unit_sums`."""
    slices = Slices(catalog, scope, by_env=by_env)
    parts, first_cell = [], 0
    for stretch, own in units_of(catalog, None):
        sums = unit_sums(own, values[stretch.span], None if weights is None else weights[stretch.span])
        lacking = np.bincount(own.unit, np.isnan(values[stretch.span]))
        parts.append((*sums, lacking, first_cell + own.cell))
        first_cell += len(own.cells.episodes)
    if not parts:
        return
    totals, counts, unknown, cell = map(np.concatenate, zip(*parts, strict=True))
    episodes = slices.counts(slices.cells.episodes)
    for position, units in positions_by_code(slices.of_cells()[cell]):
        if position >= 0:
            where = slices.checkpoints[position], slices.parts[position].env
            yield Tally(*where, episodes[position], int(unknown[units].sum()), totals[units], counts[units])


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
    sums = cell_sums(catalog, values, weights)
    return Curve(label, rate, by_env, _points(Slices(catalog, scope, by_env=by_env), sums, rate=rate))


def metric_curve(
    catalog: Catalog, metric: Metric, scope: Scope = EVERYTHING, by_env: bool = False, by_method: bool = False
) -> Curve:
    build = _metric_curve if catalog.provided.offers(metric.name) else _kept_curve  # see `source_of`
    return build(catalog, metric, scope, by_env, by_method)


def _metric_curve(catalog: Catalog, metric: Metric, scope: Scope, by_env: bool, by_method: bool) -> Curve:
    if metric.source == "recorded":
        curve = _recorded_curve(catalog, metric, scope)
        return means_of_seeds(catalog, curve, scope) if by_method else curve
    rate, slices = refined(catalog, metric).is_rate, Slices(catalog, scope, by_env=by_env)
    points = _points(slices, sums_of(catalog, metric, None), rate=rate)
    if not by_method:
        return Curve(metric.label, rate, by_env, points)
    estimates, source = [point.estimate for point in points], source_of(catalog, metric)
    pooled, seeds = [], []
    for pool in slices.pools([estimate is not None for estimate in estimates]):
        members = [points[position] for position in pool.positions]
        if len(pool.method.runs) == 1:
            pooled.append(members[0]._replace(checkpoint=pool.side.name, side=pool.side))
            continue
        estimate = slices.pooled(pool, estimates, source, rate=rate)
        pooled.append(_joined(pool.side, members, estimate))
        seeds += members
    return Curve(metric.label, rate, by_env, pooled, seeds)


_kept_curve = per_catalog(kept=4)(_metric_curve)


def means_of_seeds(catalog: Catalog, curve: Curve, scope: Scope) -> Curve:
    """By method, for a curve whose points have no episodes behind them to pool."""
    of_run = defaultdict(list)
    for point in curve.points:
        of_run[point.checkpoint.run].append(point)
    pooled, seeds = [], []
    for method in methods_of(catalog, scope):
        at_step = defaultdict(list)
        for point in (point for run in method.runs for point in of_run[run] if point.estimate):
            at_step[point.checkpoint.step].append(point)
        for step in sorted(at_step, key=step_order):
            partial = {point.checkpoint for point in at_step[step] if point.partial}
            side = method_side(method, [point.checkpoint for point in at_step[step]], partial)
            members = [point for point in at_step[step] if point.checkpoint in side.members]
            values = [point.estimate.value for point in members if point.estimate]
            pooled.append(_joined(side, members, across_seeds(values, None, rate=curve.is_rate)))
            seeds += members if len(method.runs) > 1 else []
    return curve._replace(points=pooled, seed_points=seeds)


def seed_lines(curve: Curve) -> dict[tuple[str | None, str], list[list[Point]]]:
    """By environment and method, each seed's points."""
    methods = {member.run: point.checkpoint.run for point in curve.points for member in point.members}
    runs = defaultdict(list)
    for point in curve.seed_points:
        runs[point.env, point.checkpoint.run].append(point)
    lines = defaultdict(list)
    for (env, run), points in runs.items():
        lines[env, methods[run]].append(points)
    return lines


def _points(slices: Slices, sums: CellSums, *, rate: bool) -> list[Point]:
    columns = (
        slices.checkpoints,
        [part.env for part in slices.parts],
        slices.counts(slices.cells.episodes),
        slices.counts(sums.unknown),
        slices.estimates(sums, rate=rate),
        slices.counts(slices.cells.errors),
        [checkpoint in slices.catalog.partial for checkpoint in slices.checkpoints],
    )
    return [Point(*row) for row in zip(*columns, strict=True)]


def _joined(side: Side, members: list[Point], estimate: stats.Estimate | None) -> Point:
    return Point(
        checkpoint=side.name,
        env=members[0].env,
        episodes=sum(point.episodes for point in members),
        unknown=sum(point.unknown for point in members),
        estimate=estimate,
        errors=sum(point.errors for point in members),
        partial=side.partial,
        side=side,
    )


def _recorded_curve(catalog: Catalog, metric: Metric, scope: Scope) -> Curve:
    """The trainer's own means, which have no interval. Several dumps are weighted by their episodes."""
    points = []
    for checkpoint in scope.checkpoints(catalog):
        dumps = [dump.info for dump in catalog.dumps_at(checkpoint) if metric.name in dump.info.metrics]
        if dumps:
            sizes = [info.episodes for info in dumps]
            value = float(np.average([info.metrics[metric.name] for info in dumps], weights=sizes))
            estimate = stats.Estimate(value, None, None, None, 0)
            points.append(
                Point(checkpoint, None, sum(sizes), 0, estimate, partial=checkpoint in catalog.partial)
            )
    return Curve(metric.label, metric.name.endswith("/success"), False, points)
