"""Several curves at once: pass@k against k, and metrics as small multiples."""

import plotly.graph_objects as go
import streamlit as st

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.frames import passes_table
from rollout_core.analysis.methods import lasts_of, sides_of
from rollout_core.analysis.metrics import Metric
from rollout_core.analysis.passes import UNEQUAL_GROUPS, PassPoint, pass_curves
from rollout_core.analysis.plotting import captioned_curve
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.comparison import passes_figure
from rollout_core.figures.curves import curve_figures
from rollout_core.figures.style import pens_of
from rollout_core.runs.plan import Checkpoint
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_curve_figures, show_figure
from rollout_core.ui.compare.selection import PageScope
from rollout_core.ui.tables import CLICK_A_ROW, show_results
from rollout_core.ui.view import View

_ACROSS = 3
_SHOWN_AT_FIRST = 6
_MOST_PASS_CURVES = 12


def show_passes(view: View, page: PageScope) -> None:
    scope, partial = page.scope, view.catalog.partial
    every = view.snapshot.compute(_usual_checkpoints, scope)
    usual = every[:_MOST_PASS_CURVES]
    hint = "The last of each run" if len({each.run for each in usual}) > 1 else "The first and the last"
    options = page.chosen.checkpoints(view.catalog)
    chosen = tuple(url.subset("Checkpoints", "at", options, placeholder=hint)) or usual
    points, figure = view.snapshot.compute(_passes, chosen, scope)
    if figure is None:
        notices.info(
            "pass@k needs several rollouts of each problem, with known success.",
            "Ask your trainer or harness for more tries at each: in verl, that is",
            "actor_rollout_ref.rollout.val_kwargs.n, and in RAGEN, es_manager.val.group_size.",
            "If a field tells which episodes share a problem, give it as Group by in the sidebar.",
        )
        return
    if chosen == usual != every:
        notices.info(f"These are the first {len(usual)} of {len(every):,} runs; choose others above.")
    if clicked := show_figure(figure, "passes"):
        checkpoint = list(dict.fromkeys(point.checkpoint for point in points))[clicked[0]]
        links.open_checkpoint(view, checkpoint, scope)
    notices.caption(
        "pass@k: at least one of k tries succeeds. pass^k: all k do.",
        "best@k is verl's estimate, which draws with replacement and so runs below pass@k.",
        "Use it to match your training logs.",
        UNEQUAL_GROUPS * any(point.short_groups for point in points),
    )
    row = show_results(passes_table(points, partial), "pass-at-k", clickable=True, hint=CLICK_A_ROW)
    if row is not None:
        checkpoint, _ = list(dict.fromkeys((point.checkpoint, point.k) for point in points))[row]
        links.open_checkpoint(view, checkpoint, scope)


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
    catalog: Catalog, checkpoints: tuple[Checkpoint, ...], scope: Scope
) -> tuple[list[PassPoint], go.Figure | None]:
    points = pass_curves(catalog, checkpoints, scope)
    has_tries = any(point.k > 1 for point in points)
    return points, passes_figure(points, pens_of(catalog), catalog.partial) if has_tries else None


def _usual_checkpoints(catalog: Catalog, scope: Scope) -> tuple[Checkpoint, ...]:
    sides = sides_of(catalog, scope, by_method=False)
    lasts = lasts_of(sides)
    first = [side for side in sides if not side.partial][:1] if len(lasts) == 1 else []
    return tuple(dict.fromkeys(side.name for side in first + lasts))


def _small_chart(
    catalog: Catalog, metric: Metric, scope: Scope, by_method: bool
) -> tuple[Curve, list[go.Figure]]:
    curve = captioned_curve(catalog, metric, scope, False, by_method)
    return curve, curve_figures(curve, pens_of(catalog), height=230, legend=False)
