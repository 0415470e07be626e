"""The curve that a chart or a figure is asked for, and what its caption should say."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rollout_core.analysis.comparison import excludes_errors
from rollout_core.analysis.curves import Curve, Point, means_of_seeds, metric_curve
from rollout_core.analysis.env_mix import Mix, mix_difference
from rollout_core.analysis.methods import has_seeds
from rollout_core.analysis.metrics import Metric, metric_named
from rollout_core.analysis.problem_sets import changed_problems
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split, leading_split, split_title
from rollout_core.analysis.verdicts import curve_cautions, curve_notes
from rollout_core.analysis.wording import choice_words, metric_caveat
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats import Estimate
from rollout_core.text import count_of
from rollout_core.trainer_logs.curves import TrainerCurves
from rollout_core.trainer_logs.quantities import title_of

PLOT_BY = ("run", "method", "env")
MOST_BANDS = 8  # more than this would hide the lines


class Plot(NamedTuple):
    curve: Curve
    notes: list[str]
    cautions: list[str]


def captioned_curve(catalog: Catalog, metric: Metric, scope: Scope, by_env: bool, by_method: bool) -> Curve:
    """`metric_curve`, with the words that it needs to be understood by itself."""
    curve = metric_curve(catalog, metric, scope, by_env, by_method)
    named = scope._replace(envs=()) if by_env or metric.source == "recorded" else scope
    changes = (words for _, words in changed_problems(catalog, curve, scope))
    errors = sum(point.errors for point in curve.points)
    kept = "left out unless scored" if any(p.errors and p.unknown for p in curve.points) else "kept in"
    fate = f"{count_of(errors, 'errored episode')} {'left out' if excludes_errors(catalog) else kept}"
    return curve._replace(
        caveat=metric_caveat(catalog, metric),
        choices="; ".join(filter(None, [choice_words(catalog, metric, named), fate * bool(errors)])),
        mix="" if by_env else _unlike_mix(catalog, curve, named),
        changed_problems="" if metric.source == "recorded" else next(changes, ""),
    )


def curve_to_plot(
    catalog: Catalog,
    scope: Scope,
    metric_name: str | None,
    by: Sequence[str],
    split: str | None,
    open_logs: Callable[[], TrainerCurves],
) -> Plot:
    """A name that the dumps lack is looked for in the trainer's logs."""
    if set(by) - set(PLOT_BY) or {"run", "method"} <= set(by):
        raise UsageError(f"a plot can be by run or by method, and by env, not by {' and '.join(by)}")
    drawn, *others = by_split(catalog, scope)
    scope = leading_split(catalog, scope, split)
    by_method = "method" in by or ("run" not in by and has_seeds(catalog, scope))
    try:
        metric = metric_named(catalog, scope, metric_name)
    except UsageError:
        logged = _logged_curve(catalog, open_logs(), metric_name or "", scope)
        if not logged.points:
            raise
        if "env" in by or scope.envs:
            raise UsageError(f"the trainer logged {metric_name} over all environments together") from None
        curve = means_of_seeds(catalog, logged, scope) if by_method else logged
        return Plot(curve, ["These are the values in the trainer's logs."], curve_cautions(curve))
    curve = captioned_curve(catalog, metric, scope, "env" in by, by_method)
    notes = curve_notes(curve, metric)
    lines = {point.checkpoint.run for point in curve.points if point.estimate}
    if len(lines) > MOST_BANDS and len({point.checkpoint.step for point in curve.points} - {None}) > 1:
        notes.append(f"Bands are drawn for up to {MOST_BANDS} lines, so there are none here.")
    if others and split is None:
        notes.append(f"{split_title(drawn)} is drawn; the split can also be {' or '.join(others)}.")
    return Plot(curve, notes, curve_cautions(curve))


def _unlike_mix(catalog: Catalog, curve: Curve, scope: Scope) -> str:
    mixes = [Mix(point.checkpoint, point.members) for point in curve.points if point.estimate]
    return mix_difference(catalog, mixes[0], mixes[1:], scope.envs) if mixes else ""


def _logged_curve(catalog: Catalog, logs: TrainerCurves, name: str, scope: Scope) -> Curve:
    points = []
    for run in scope.runs or catalog.runs:
        if (training := logs.of_run(run)) and (series := training.get(name)):
            points += [
                Point(Checkpoint(run, step), None, 0, 0, Estimate(value, None, None, None, 0))
                for step, value in zip(series.steps.tolist(), series.values.tolist(), strict=True)
                if math.isfinite(value)
            ]
    return Curve(title_of(name), False, False, points)
