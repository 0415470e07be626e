"""The curve that `plot` is asked for, and what its caption should say."""

from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.analysis.curves import Curve, metric_curve
from rollout_core.analysis.methods import has_seeds
from rollout_core.analysis.metrics import metric_named
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split, leading_split, split_title
from rollout_core.analysis.verdicts import curve_cautions, curve_notes
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import UsageError

PLOT_BY = ("run", "method", "env")


class Plot(NamedTuple):
    curve: Curve
    notes: list[str]
    cautions: list[str]


def curve_to_plot(
    catalog: Catalog, scope: Scope, metric_name: str | None, by: Sequence[str], split: str | None
) -> Plot:
    if set(by) - set(PLOT_BY) or {"run", "method"} <= set(by):
        raise UsageError(f"a plot can be by run or by method, and by env, not by {' and '.join(by)}")
    drawn, *others = by_split(catalog, scope)
    scope = leading_split(catalog, scope, split)
    by_method = "method" in by or ("run" not in by and has_seeds(catalog, scope))
    metric = metric_named(catalog, scope, metric_name)
    curve = metric_curve(catalog, metric, scope, "env" in by, by_method)
    notes = curve_notes(curve, metric)
    if others and split is None:
        notes.append(f"{split_title(drawn)} is drawn; the split can also be {' or '.join(others)}.")
    return Plot(curve, notes, curve_cautions(curve))
