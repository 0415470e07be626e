"""Several curves at once: pass@k against k, and metrics as small multiples."""

import streamlit as st

from rollout_core.analysis.curves import metric_curve
from rollout_core.analysis.frames import passes_table
from rollout_core.analysis.metrics import Metric
from rollout_core.analysis.passes import pass_curves
from rollout_core.analysis.scope import Scope
from rollout_core.figures.comparison import passes_figure
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_curve, show_figure
from rollout_core.ui.tables import CLICK_A_ROW, show_results
from rollout_core.ui.view import View

_ACROSS = 3
_SHOWN_AT_FIRST = 6


def show_passes(view: View, scope: Scope) -> None:
    checkpoints = scope.checkpoints(view.catalog)
    lasts = list({checkpoint.run: checkpoint for checkpoint in checkpoints}.values())[:_SHOWN_AT_FIRST]
    usual = dict.fromkeys([checkpoints[0], *lasts] if len(lasts) == 1 else lasts)
    hint = "The first and the last" if len(lasts) == 1 else "The last of each run"
    chosen = tuple(url.subset("Checkpoints", "at", checkpoints, placeholder=hint) or usual)
    points = view.snapshot.compute(pass_curves, chosen, scope)
    if not any(point.k > 1 for point in points):
        notices.info(
            "pass@k needs several rollouts of each problem, with known success.",
            "In verl, raise actor_rollout_ref.rollout.val_kwargs.n; in RAGEN, es_manager.val.group_size.",
            "If a field tells which episodes share a problem, give it as Group by in the sidebar.",
        )
        return
    if clicked := show_figure(passes_figure(points, view.pens), "passes"):
        checkpoint = list(dict.fromkeys(point.checkpoint for point in points))[clicked[0]]
        links.open_checkpoint(view, checkpoint, scope)
    notices.caption(
        "pass@k: at least one of k tries succeeds. pass^k: all k do.",
        "best@k is verl's estimate, which draws with replacement and so runs below pass@k.",
        "Use it to match your training logs.",
    )
    row = show_results(passes_table(points), "pass-at-k", clickable=True, hint=CLICK_A_ROW)
    if row is not None:
        checkpoint, _ = list(dict.fromkeys((point.checkpoint, point.k) for point in points))[row]
        links.open_checkpoint(view, checkpoint, scope)


def show_metrics(view: View, scope: Scope, metrics: list[Metric]) -> None:
    chosen = url.subset(
        "Metrics", "metrics", metrics, spell=lambda metric: metric.label, placeholder="The first six"
    )
    chosen = chosen or metrics[:_SHOWN_AT_FIRST]
    for start in range(0, len(chosen), _ACROSS):
        for offset, (column, metric) in enumerate(zip(st.columns(_ACROSS), chosen[start:], strict=False)):
            with column.container(gap=None):
                notices.heading(metric.label)
                curve = view.snapshot.compute(metric_curve, metric, scope, False)
                show_curve(view, curve, scope, f"multiple_{start + offset}", height=230, legend=False)
