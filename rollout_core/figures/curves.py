"""Estimates against step as lines with bands, and as bars where there are no steps."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from rollout_core.analysis.curves import Curve, Point, seed_lines
from rollout_core.analysis.plotting import MOST_BANDS
from rollout_core.analysis.scope import env_label
from rollout_core.analysis.wording import PARTIAL, interval_text, value_text
from rollout_core.catalog.codes import Floats
from rollout_core.figures.names import bar_name
from rollout_core.figures.style import (
    COLOURS,
    NEUTRAL,
    Pen,
    finish,
    legend_names,
    literal,
    translucent,
    whiskers,
)
from rollout_core.stats import Estimate

MOST_PANELS = 24
SMOOTHING = 9  # checkpoints
_PANELS_ACROSS = 3
_LONGEST_ROW_LEGEND = 6
_MOST_MARKERS = 40
_MARKERS_IN_ALL = 600  # on one figure
_FEW_STEPS = 10
_RING = 15  # pixels

Known = list[tuple[Point, Estimate]]


def curve_figures(
    curve: Curve, pens: Mapping[str, Pen], *, height: int = 380, legend: bool = True
) -> list[go.Figure]:
    """Lines, bars, both or neither. Each point's `customdata` is its run, step and environment, as text."""
    known = [(point, point.estimate) for point in curve.points if point.estimate]
    seeds = [point for point in curve.seed_points if point.estimate and point.checkpoint.step is not None]
    stepped = [pair for pair in known if pair[0].checkpoint.step is not None]
    stepless = [pair for pair in known if pair[0].checkpoint.step is None]
    if len({point.checkpoint.step for point, _ in stepped}) == 1:  # one step makes no line
        stepped, stepless = [], known
    figures = [_lines(curve._replace(seed_points=seeds), stepped, pens, height, legend)] if stepped else []
    figures += [_bars(curve, stepless, pens)] if stepless else []
    for figure in figures if curve.caveat else ():
        corner = {"x": 1, "y": 1, "xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "top"}
        text = f"<b>{literal(curve.caveat, 120)}</b>"
        look = {"font": {"color": "black", "size": 11}, "bgcolor": COLOURS[1]}  # it may lie on a bar
        figure.add_annotation(text=text, showarrow=False, **look, **corner)
    return figures


def smooth_lines(figure: go.Figure) -> None:
    """Draw each run as its moving average. Bands and hovers keep each checkpoint's own values."""
    for line in figure.select_traces(
        lambda trace: trace.type != "bar" and trace.mode in ("lines+markers", "lines")
    ):
        line.y = _moving_average(np.array(line.y, dtype=float))


def _moving_average(values: Floats) -> list[float]:
    """The window narrows evenly towards the ends, or a late collapse would be averaged away."""
    reaches = (min(SMOOTHING // 2, at, len(values) - 1 - at) for at in range(len(values)))
    return [float(np.nanmean(values[at - reach : at + reach + 1])) for at, reach in enumerate(reaches)]


def _lines(curve: Curve, known: Known, pens: Mapping[str, Pen], height: int, legend: bool) -> go.Figure:
    series: dict[str | None, dict[str, Known]] = defaultdict(lambda: defaultdict(list))
    for point, estimate in known:
        series[point.env][point.checkpoint.run].append((point, estimate))
    envs = sorted(series, key=env_label)[:MOST_PANELS]
    runs = list(dict.fromkeys(point.checkpoint.run for point, _ in known))
    across = min(len(envs), _PANELS_ACROSS)
    down = math.ceil(len(envs) / across)
    height = height if down == 1 else 230 * down
    figure = make_subplots(
        down,
        across,
        shared_xaxes="all",
        shared_yaxes="all" if curve.is_rate else False,
        subplot_titles=[literal(env_label(env), 36) for env in envs] if curve.by_env else None,
        horizontal_spacing=0.04,
        vertical_spacing=60 / height,
    )
    bands, lines, marks, named, names = [], [], [], set(), legend_names(runs)
    most_markers = max(_MARKERS_IN_ALL // sum(len(series[env]) for env in envs), _MOST_MARKERS)
    seeds = seed_lines(curve)
    for panel, env in enumerate(envs):
        axes = {"xaxis": f"x{panel + 1}", "yaxis": f"y{panel + 1}"}
        for run, points in series[env].items():
            shared = axes | {"legendgroup": str(runs.index(run))}
            entry = {"name": names[run], "showlegend": run not in named, "legendrank": runs.index(run)}
            if len(points) > most_markers:
                line, markers = _long_line(curve, points, pens[run], most_markers)
                marks.append(markers | shared)
            else:
                line = _line(curve, points, pens[run], crowded=len(runs) > MOST_BANDS)
            lines.append(line | shared | entry)
            if incomplete := [pair for pair in points if pair[0].is_incomplete]:
                some = incomplete[:: math.ceil(len(incomplete) / _MOST_MARKERS)]
                marks.append(_rings(curve, some, pens[run]) | shared)
            named.add(run)
            if len(runs) <= MOST_BANDS and len(points) > 1:
                bands.append(_band(points, pens[run]) | shared)
            bands += [_thin_line(seed, pens[run]) | shared for seed in seeds.get((env, run), ())]
    figure.add_traces(bands + lines + marks)
    figure.update_annotations(font_size=13)
    figure.update_xaxes(title_text="Step", title_standoff=14, row=down)
    steps = [point.checkpoint.step or 0 for point, _ in known]
    if max(steps) - min(steps) < _FEW_STEPS:  # there is no step 1.5
        figure.update_xaxes(dtick=1)
    figure.update_yaxes(title_text=literal(curve.label, height // 9) if legend else None, col=1)
    if curve.is_rate:
        figure.update_yaxes(tickformat=".4~p", **_rate_range(known))
    finish(figure, height, showlegend=legend, legend_tracegroupgap=0)
    if len(runs) > _LONGEST_ROW_LEGEND:
        figure.update_layout(legend={"orientation": "v", "x": 1.01, "yanchor": "top", "font": {"size": 11}})
    elif curve.by_env:
        figure.update_layout(legend_y=1 + 34 / height, margin_t=56)
    return figure


def _line(curve: Curve, points: Known, pen: Pen, *, crowded: bool) -> dict[str, Any]:
    line = {
        "type": "scatter",
        "x": [point.checkpoint.step for point, _ in points],
        "y": [estimate.value for _, estimate in points],
        "mode": "lines+markers",  # only a marker can be clicked, so there is one even where it is tiny
        "line": {"color": pen.colour, "dash": pen.dash, "width": 1.3 if crowded else 2.2},
        "marker": {"size": 8 if len(points) <= _MOST_MARKERS and not crowded else 2},
        **_hover(curve, points),
    }
    return line | {"error_y": whiskers([estimate for _, estimate in points])} if len(points) == 1 else line


def _long_line(curve: Curve, points: Known, pen: Pen, most_markers: int) -> list[dict[str, Any]]:
    """Every value is drawn, but only some can be hovered over and clicked: markers slow a browser."""
    marked = points[:: -math.ceil(len(points) / most_markers)]
    line = {
        "type": "scatter",
        "x": np.array([point.checkpoint.step for point, _ in points], float),
        "y": np.array([estimate.value for _, estimate in points]),
        "mode": "lines",
        "line": {"color": pen.colour, "dash": pen.dash, "width": 1.3},
        "hoverinfo": "skip",
    }
    markers = _line(curve, marked, pen, crowded=True) | {"mode": "markers", "showlegend": False}
    return [line, markers | {"marker": {"size": 2, "color": pen.colour, "opacity": 0}}]


def _rings(curve: Curve, points: Known, pen: Pen) -> dict[str, Any]:
    """Around the points that rest on less than the others."""
    return {
        "type": "scatter",
        "x": [point.checkpoint.step for point, _ in points],
        "y": [estimate.value for _, estimate in points],
        "mode": "markers",
        "marker": {"size": _RING, "symbol": "circle-open", "color": pen.colour, "line": {"width": 2}},
        "showlegend": False,
        **_hover(curve, points),
    }


def _thin_line(points: Sequence[Point], pen: Pen) -> dict[str, Any]:
    return {
        "type": "scatter",
        "x": [point.checkpoint.step for point in points],
        "y": [point.estimate and point.estimate.value for point in points],
        "mode": "lines",
        "line": {"color": translucent(pen.colour, 0.55), "width": 1},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _band(points: Known, pen: Pen) -> dict[str, Any]:
    bounded = [(point.checkpoint.step, estimate) for point, estimate in points if estimate.low is not None]
    return {
        "type": "scatter",
        "x": np.array([step for step, _ in [*bounded, *reversed(bounded)]], float),
        "y": np.array(
            [each.high for _, each in bounded] + [each.low for _, each in reversed(bounded)], float
        ),
        "mode": "none",
        "fill": "toself",
        "fillcolor": translucent(pen.colour, 0.14),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _bars(curve: Curve, known: Known, pens: Mapping[str, Pen]) -> go.Figure:
    known = sorted(known, key=lambda pair: env_label(pair[0].env))
    alone = len({point.checkpoint for point in curve.points}) == 1
    names = [bar_name(point, by_env=curve.by_env, alone=alone) for point, _ in known]
    short = legend_names(names, 60)
    figure = go.Figure(
        go.Bar(
            x=[estimate.value for _, estimate in known],
            y=list(range(len(known))),
            orientation="h",
            width=0.62,
            marker_color=[translucent(pens[point.checkpoint.run].colour, 0.75) for point, _ in known],
            text=["no interval" * (estimate.low is None) for _, estimate in known],
            error_x=whiskers([estimate for _, estimate in known]) | {"color": NEUTRAL},
            **_hover(curve, known),
        )
    )
    figure.update_yaxes(
        tickvals=list(range(len(known))),
        ticktext=[short[name] for name in names],
        range=[len(known) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )
    figure.update_xaxes(title_text=literal(curve.label), title_standoff=14, showgrid=True)
    if curve.is_rate:
        figure.update_xaxes(tickformat=".0%", range=[0, 1.005])
    return finish(figure, 90 + (34 if len(known) < 20 else 20) * len(known), showlegend=False, margin_r=24)


def _hover(curve: Curve, points: Sequence[tuple[Point, Estimate]]) -> dict[str, Any]:
    def text(point: Point, estimate: Estimate) -> str:
        interval = "no interval" if estimate.low is None else interval_text(estimate, rate=curve.is_rate)
        unknown = f", {point.unknown:,} of them unknown" if point.unknown else ""
        errors = f", {point.errors:,} with an error" if point.errors else ""
        lines = [
            literal(str(point.checkpoint), 120),
            f"<b>{value_text(estimate.value, rate=curve.is_rate)}</b> ({literal(interval)})",
            f"{point.episodes:,} episodes{unknown}{errors}",
            f"Mean of {point.side.seeds_text} seeds"
            if point.side and len(point.members + point.lacking) > 1
            else "",
            f"Partial: it {PARTIAL}" if point.partial else "",
        ]
        return "<br>".join(filter(None, lines))

    return {
        "hovertext": [text(*pair) for pair in points],
        "hoverinfo": "text",
        "customdata": [
            [
                point.checkpoint.run,
                "" if point.checkpoint.step is None else str(point.checkpoint.step),
                point.env or "",
            ]
            for point, _ in points
        ],
    }


def _rate_range(known: Known) -> dict[str, Any]:
    """All of 0 to 100% where the data fill much of it; otherwise close enough to see them."""
    low = min(estimate.value if estimate.low is None else estimate.low for _, estimate in known)
    high = max(estimate.value if estimate.high is None else estimate.high for _, estimate in known)
    is_level = len({estimate.value for _, estimate in known}) == 1  # Plotly would go from −100% to 100%
    return {"range": [-0.02, 1.02]} if high - low > 0.5 or is_level else {}
