"""Charts whose points lead to their episodes."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import plotly.graph_objects as go
import streamlit as st

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.curves import curve_figures
from rollout_core.figures.style import PLOT_CONFIG, pens_of
from rollout_core.runs.plan import Checkpoint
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
    figures = curve_figures(curve, pens_of(view.catalog), height=height, legend=legend)
    for figure in figures:
        adjust(figure)
    show_curve_figures(view, curve, figures, scope, key, parameters)


def show_curve_figures(
    view: View,
    curve: Curve,
    figures: Sequence[go.Figure],
    scope: Scope,
    key: str,
    parameters: links.Parameters | None = None,
) -> None:
    """`show_curve`, for figures that are already drawn."""
    if not figures:
        notices.caption(f"{curve.label}: these episodes have no such value.")
    for number, figure in enumerate(figures):
        if clicked := show_figure(figure, f"chart_{key}_{number}"):
            run, step, env = clicked
            where = Checkpoint(run, int(step) if step else None), env or None
            if point := next((each for each in curve.points if (each.checkpoint, each.env) == where), None):
                open_checkpoints(view, point.members, scope_of_point(curve, point.env, scope), parameters)


def open_checkpoints(
    view: View, checkpoints: Sequence[Checkpoint], scope: Scope, narrower: links.Parameters | None = None
) -> NoReturn:
    """List the episodes of a method's seeds, or of any checkpoints that `can_list_together`."""
    if len(checkpoints) == 1:
        links.open_checkpoint(view, checkpoints[0], scope, narrower)
    place: links.Parameters = {
        "run": list(dict.fromkeys(checkpoint.run for checkpoint in checkpoints)),
        "step": list(dict.fromkeys(str(checkpoint.step) for checkpoint in checkpoints)),
        "env": scope.envs,
    }
    links.go_to(view, "episodes", place | (narrower or {}))


def can_list_together(catalog: Catalog, checkpoints: Sequence[Checkpoint]) -> bool:
    """Episodes takes runs and steps apart, and lists each of the runs at each of the steps."""
    steps, runs = {each.step for each in checkpoints}, {each.run for each in checkpoints}
    return {each for each in catalog.checkpoints_of(runs) if each.step in steps} == set(checkpoints)


def scope_of_point(curve: Curve, env: str | None, scope: Scope) -> Scope:
    return scope._replace(envs=(env_label(env),)) if curve.by_env else scope
