"""The controls and the main chart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from rollout_core.analysis.comparison import excludes_errors
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.metrics import LENGTH, SUCCESS, TURNS, Metric, available_metrics
from rollout_core.analysis.plotting import MOST_BANDS, captioned_curve
from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.scanned import CORRECTED, corrected_curve
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.verdicts import curve_notes, mix_notes, ring_notes
from rollout_core.analysis.wording import errors_fate, method_notes
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.curves import MOST_PANELS, SMOOTHING, curve_figures, smooth_lines
from rollout_core.figures.style import pens_of
from rollout_core.ui import notices, url
from rollout_core.ui.charts import show_curve_figures
from rollout_core.ui.compare import selection
from rollout_core.ui.compare.selection import PageScope
from rollout_core.ui.scope import require_match, show_gaps
from rollout_core.ui.view import View

_HEIGHT = 360  # pixels


class Overview(NamedTuple):
    page: PageScope
    metrics: list[Metric]
    metric: Metric
    by_env: bool
    curve: Curve


class MainChart(NamedTuple):
    curve: Curve
    figures: list[go.Figure]
    notes: list[str]
    cautions: list[str]


def show(view: View) -> Overview:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    first = controls.container(width=250)
    with controls:
        page = selection.choose(view)
        by_env = len(view.catalog.envs) > 1 and url.toggle("By environment", "by_env")
    scope, compute = page.scope, view.snapshot.compute
    require_match(view, scope)
    metrics = compute(available_metrics, scope)
    with first:
        metric = url.select("Metric", "metric", metrics or [SUCCESS], spell=lambda option: option.label)
    with controls:
        smooth = compute(_is_long, scope) and url.toggle("Smooth", "smooth")
    # Without rewards, turns and length are the two things that can be told of any episode.
    drawn = [metric, LENGTH] if metrics[:2] == [TURNS, LENGTH] and metric == TURNS else [metric]
    charts = [compute(_main_chart, each, scope, by_env, page.by_method, smooth) for each in drawn]
    if metric.source == "annotation" and (corrected := compute(_corrected_chart, metric, scope)):
        charts.append(corrected)
    behind = scope._replace(envs=()) if metric.source == "recorded" else scope  # a whole dump's figure
    places = st.columns(2) if len(charts) == 2 and not by_env else [st.container() for _ in charts]
    for place, chart, key in zip(places, charts, ("main", "second"), strict=False):
        with place:
            show_curve_figures(view, chart.curve, chart.figures, behind, key)
    runs = tuple(scope.runs or view.catalog.runs)
    notices.caption(
        *compute(method_notes, runs),
        *dict.fromkeys(note for chart in charts for note in chart.notes),
        f"Lines are moving averages over {SMOOTHING} checkpoints; hover for each one's own value." * smooth,
        "Click a point to read its episodes.",
    )
    notices.info(*charts[0].cautions)
    if any(view.catalog.rules[run].kind == "unknown" for run in runs):
        _offer_a_rule(compute(_likely_rules, runs))
    show_gaps(view, scope)
    notices.warning(*compute(disagreements, scope))
    return Overview(page, metrics, metric, by_env, charts[0].curve)


def _is_long(catalog: Catalog, scope: Scope) -> bool:
    return max(map(len, scope.series(catalog).values())) > 3 * SMOOTHING


def _main_chart(
    catalog: Catalog, metric: Metric, scope: Scope, by_env: bool, by_method: bool, smooth: bool
) -> MainChart:
    curve = captioned_curve(catalog, metric, scope, by_env, by_method)
    lines = {p.checkpoint.run for p in curve.points if p.estimate and p.checkpoint.step is not None}
    height = _HEIGHT if len(lines) <= 2 * MOST_BANDS else 640  # room for the legend
    figures = curve_figures(curve, pens_of(catalog), height=height)
    for figure in figures if smooth else ():
        smooth_lines(figure)
    notes = curve_notes(curve, metric)
    if curve.seed_points and lines:
        notes.append("Thin lines are single seeds.")
    if errors := sum(point.errors for point in curve.points):
        treated = errors_fate(excludes_errors(catalog))
        notes.append(f"Episodes with an error ({errors:,}) {treated}; the sidebar can change that.")
    if len(lines) > MOST_BANDS:
        notes.append(f"Bands are drawn for up to {MOST_BANDS} lines; hover over a point for its interval.")
    if len({point.env for point in curve.points}) > MOST_PANELS:
        notes.append(f"The first {MOST_PANELS} environments are drawn; choose others above.")
    drawn = curve._replace(points=[point for point in curve.points if point.estimate])
    cautions = [f"{caution} A ring marks it." if lines else caution for caution in ring_notes(drawn)]
    return MainChart(curve, figures, notes, [*cautions, *mix_notes(curve)])


def _corrected_chart(catalog: Catalog, metric: Metric, scope: Scope) -> MainChart | None:
    """A scan's curve, run by run, allowing for the errors that its judge made on checked episodes."""
    curve = corrected_curve(catalog, metric.name, scope)
    if curve is None or not curve.points:
        return None
    curve = curve._replace(label=f"{metric.label}, corrected")
    figures = curve_figures(curve, pens_of(catalog), height=_HEIGHT)
    return MainChart(curve, figures, [f"The second chart is {CORRECTED}."], [])


def _likely_rules(catalog: Catalog, runs: Sequence[str]) -> list[str]:
    unjudged = [dump.info for dump in catalog.dumps if dump.run in runs and dump.rule.kind == "unknown"]
    flags = sorted({name for info in unjudged for name in info.fields if catalog.fields[name] == "flag"})
    flags = [name for name in flags if np.any(catalog.field(name) == 1)]  # any column of zeros is a flag
    has_scores = any(info.scores for info in unjudged)
    return flags + ["score > 0", "score >= 0.5", "score >= 1"] * has_scores


def _offer_a_rule(rules: list[str]) -> None:
    def apply() -> None:
        st.session_state.success = st.session_state.offered_rule

    if rules:
        st.selectbox(
            "Some success is unknown. Say what counts as one",
            rules,
            index=None,
            key="offered_rule",
            on_change=apply,
            accept_new_options=True,
            placeholder="Pick a rule, or type your own",
            width=420,
        )
