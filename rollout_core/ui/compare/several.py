"""Several curves at once: pass@k against k, and metrics as small multiples."""

import plotly.graph_objects as go
import streamlit as st

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.frames import passes_table
from rollout_core.analysis.methods import Side, lasts_of, sides_of
from rollout_core.analysis.metrics import Metric
from rollout_core.analysis.passes import UNEQUAL_GROUPS, PassPoint, pass_curves
from rollout_core.analysis.plotting import captioned_curve
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.comparison import passes_figure
from rollout_core.figures.curves import curve_figures
from rollout_core.figures.style import pens_of
from rollout_core.ui import notices, url
from rollout_core.ui.charts import open_checkpoints, show_curve_figures, show_figure
from rollout_core.ui.compare.selection import PageScope
from rollout_core.ui.compare.sides import sides_by_name
from rollout_core.ui.tables import CLICK_A_ROW, show_results
from rollout_core.ui.view import View

_ACROSS = 3
_SHOWN_AT_FIRST = 6
_MOST_PASS_CURVES = 12


def show_passes(view: View, page: PageScope) -> None:
    scope = page.scope
    every = view.snapshot.compute(_usual_sides, scope, page.by_method)
    usual, line = every[:_MOST_PASS_CURVES], "method" if page.by_method else "run"
    hint = f"The last of each {line}" if len({s.name.run for s in usual}) > 1 else "The first and the last"
    options = list(view.snapshot.compute(sides_by_name, page).values())
    chosen = tuple(url.subset("Checkpoints", "at", options, placeholder=hint)) or usual
    points, figure = view.snapshot.compute(_passes, chosen, scope)
    if figure is None:
        notices.info(
            "pass@k needs several rollouts of each problem, with known success.",
            "If only some environments have several, choose one of those above.",
            "Or ask your trainer or harness for more tries at each: in verl, that is",
            "actor_rollout_ref.rollout.val_kwargs.n, and in RAGEN, es_manager.val.group_size.",
            "If a field tells which episodes share a problem, give it as Group by in the sidebar.",
        )
        return
    if chosen == usual != every:
        notices.info(f"These are the first {len(usual)} of {len(every):,} {line}s; choose others above.")
    if clicked := show_figure(figure, "passes"):
        side = list(dict.fromkeys(point.side for point in points))[clicked[0]]
        open_checkpoints(view, side.members, scope)
    notices.caption(
        "pass@k: at least one of k tries succeeds. pass^k: all k do.",
        "best@k is verl's estimate, which draws with replacement and so runs below pass@k.",
        "Use it to match your training logs.",
        "A method's value is the mean of its seeds, and its interval covers the luck of training too."
        * any(len(point.side.members) > 1 for point in points),
        UNEQUAL_GROUPS * any(point.short_groups for point in points),
    )
    row = show_results(passes_table(points), "pass-at-k", clickable=True, hint=CLICK_A_ROW)
    if row is not None:
        side, _ = list(dict.fromkeys((point.side, point.k) for point in points))[row]
        open_checkpoints(view, side.members, scope)


def show_metrics(view: View, page: PageScope, metrics: list[Metric]) -> None:
    chosen = url.subset(
        "Metrics", "metrics", metrics, spell=lambda metric: metric.label, placeholder="The first six"
    )
    chosen = chosen or metrics[:_SHOWN_AT_FIRST]
    for start in range(0, len(chosen), _ACROSS):
        for offset, (column, metric) in enumerate(zip(st.columns(_ACROSS), chosen[start:], strict=False)):
            with column.container(gap=None):
                notices.heading(metric.label)
                curve, figures = view.snapshot.compute(_small_chart, metric, page.scope, page.by_method)
                show_curve_figures(view, curve, figures, page.scope, f"multiple_{start + offset}")


def _passes(
    catalog: Catalog, sides: tuple[Side, ...], scope: Scope
) -> tuple[list[PassPoint], go.Figure | None]:
    points = pass_curves(catalog, sides, scope)
    has_tries = any(point.k > 1 for point in points)
    return points, passes_figure(points, pens_of(catalog)) if has_tries else None


def _usual_sides(catalog: Catalog, scope: Scope, by_method: bool) -> tuple[Side, ...]:
    sides = sides_of(catalog, scope, by_method=by_method)
    lasts = lasts_of(sides)
    first = [side for side in sides if not side.partial][:1] if len(lasts) == 1 else []
    return tuple(dict.fromkeys(first + lasts))


def _small_chart(
    catalog: Catalog, metric: Metric, scope: Scope, by_method: bool
) -> tuple[Curve, list[go.Figure]]:
    curve = captioned_curve(catalog, metric, scope, False, by_method)
    return curve, curve_figures(curve, pens_of(catalog), height=230, legend=False)
