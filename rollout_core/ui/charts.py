"""Charts whose points lead to their episodes."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.catalog.columns import Checkpoint
from rollout_core.figures.curves import curve_figures
from rollout_core.figures.style import PLOT_CONFIG
from rollout_core.ui import links, notices
from rollout_core.ui.view import View


def show_figure(figure: go.Figure, key: str) -> list[Any] | None:
    """Returns the `customdata` of a point that was clicked, else None."""
    event = st.plotly_chart(figure, key=key, on_select="rerun", selection_mode="points", config=PLOT_CONFIG)
    data = next((point["customdata"] for point in event.selection.points if "customdata" in point), None)
    if isinstance(data, dict):  # Streamlit may hand the list back as a mapping from positions
        return [data[position] for position in sorted(filter(str.isdecimal, data), key=int)]
    return None if data is None else list(data)


def show_curve(
    view: View,
    curve: Curve,
    scope: Scope,
    key: str,
    *,
    height: int = 380,
    legend: bool = True,
    parameters: links.Parameters | None = None,
    adjust: Callable[[go.Figure], None] = lambda figure: None,
) -> None:
    """A click opens the point's episodes, with `parameters` added to the link."""
    figures = curve_figures(curve, view.pens, height=height, legend=legend)
    if not figures:
        notices.caption(f"{curve.label}: these episodes have no such value.")
    for number, figure in enumerate(figures):
        adjust(figure)
        if clicked := show_figure(figure, f"chart_{key}_{number}"):
            run, step, env = clicked
            checkpoint = Checkpoint(run, int(step) if step else None)
            links.open_checkpoint(view, checkpoint, scope_of_point(curve, env or None, scope), parameters)


def scope_of_point(curve: Curve, env: str | None, scope: Scope) -> Scope:
    return scope._replace(envs=(env_label(env),)) if curve.by_env else scope
