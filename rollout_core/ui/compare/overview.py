"""The controls and the main chart."""

from typing import NamedTuple

import streamlit as st

from rollout_core.analysis.curves import Curve, metric_curve
from rollout_core.analysis.metrics import SUCCESS, Metric, available_metrics
from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import SEEDS_CAVEAT, method_notes
from rollout_core.figures.curves import MOST_BANDS, MOST_PANELS, SMOOTHING, smooth_lines
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.charts import show_curve
from rollout_core.ui.scope import choose_envs, choose_runs, require_match, show_gaps
from rollout_core.ui.view import View

_CHOICES_WITHIN = ("a", "b", "of", "at")


class Overview(NamedTuple):
    scope: Scope
    metrics: list[Metric]
    curve: Curve


def show(view: View) -> Overview:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    first = controls.container(width=270)
    with controls:
        scope = Scope(choose_runs(view, _CHOICES_WITHIN), choose_envs(view))
        by_env = len(view.catalog.envs) > 1 and url.toggle("By environment", "by_env")
    require_match(view, scope)
    metrics = view.snapshot.compute(available_metrics, scope)
    with first:
        metric = url.select("Metric", "metric", metrics or [SUCCESS], spell=lambda option: option.label)
    curve = view.snapshot.compute(metric_curve, metric, scope, by_env)
    runs = scope.runs or view.catalog.runs
    with controls:
        long = max(map(len, scope.series(view.catalog).values())) > 3 * SMOOTHING
        smooth = long and url.toggle("Smooth", "smooth")
    height = 360 if len(runs) <= 2 * MOST_BANDS else 640  # room for the legend
    behind = scope._replace(envs=()) if metric.source == "recorded" else scope  # a whole dump's figure
    adjust = smooth_lines if smooth else lambda figure: None
    show_curve(view, curve, behind, "main", height=height, adjust=adjust)
    notices.caption(
        *view.snapshot.compute(method_notes, tuple(runs)),
        *_reading_notes(curve, metric),
        f"Lines are moving averages over {SMOOTHING} checkpoints; hover for each one's own value." * smooth,
        "Click a point to read its episodes.",
    )
    if any(view.catalog.rules[run].kind == "unknown" for run in runs):
        _offer_a_rule(view, runs)
    show_gaps(view, scope)
    notices.warning(*view.snapshot.compute(disagreements, scope))
    return Overview(scope, metrics, curve)


def _reading_notes(curve: Curve, metric: Metric) -> list[str]:
    if metric.source == "recorded":
        return ["This is the trainer's own figure for each whole dump, which has no interval."]
    notes = [SEEDS_CAVEAT]
    if unknown := sum(point.unknown for point in curve.points):
        notes.append(f"The value is unknown for {count_of(unknown, 'episode')}, which are left out.")
    lines = {
        point.checkpoint.run for point in curve.points if point.estimate and point.checkpoint.step is not None
    }
    if len(lines) > MOST_BANDS:
        notes.append(f"Bands are drawn for up to {MOST_BANDS} runs; hover over a point for its interval.")
    if len({point.env for point in curve.points}) > MOST_PANELS:
        notes.append(f"The first {MOST_PANELS} environments are drawn; choose others above.")
    return notes


def _offer_a_rule(view: View, runs: list[str] | tuple[str, ...]) -> None:
    def apply() -> None:
        st.session_state.success = st.session_state.offered_rule

    unjudged = [dump.info for dump in view.catalog.dumps if dump.run in runs and dump.rule.kind == "unknown"]
    flags = sorted({name for facts in unjudged for name, kind in facts.fields.items() if kind == "flag"})
    st.selectbox(
        "Success is unknown here. Say what counts as one",
        [
            *(name for name in flags if view.catalog.fields[name] == "flag"),
            "score > 0",
            "score >= 0.5",
            "score >= 1",
        ],
        index=None,
        key="offered_rule",
        on_change=apply,
        accept_new_options=True,
        placeholder="Pick a rule, or type your own",
        width=420,
    )
