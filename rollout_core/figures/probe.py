"""Figures of probes. A point's `customdata` is its position among the summaries handed in."""

import math
from collections.abc import Sequence
from itertools import cycle, pairwise, product
from typing import Any

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from rollout_core.figures.style import BAD, COLOURS, GOOD, NEUTRAL, finish, literal, translucent
from rollout_core.probe.band import LIKELY, band
from rollout_core.probe.curriculum import Lesson
from rollout_core.probe.players import SCRIPTED
from rollout_core.probe.summary import ProbeSummary
from rollout_core.text import UNKNOWN, count_of, number, percent

_BLUE, _ORANGE = COLOURS[:2]
_PANELS_ACROSS = 5
_ROW_HEIGHT = 30  # pixels
_MAP_MARGINS = 64  # pixels


def success_map(summaries: Sequence[ProbeSummary], policy: str, group_size: int) -> go.Figure:
    """Environment by difficulty for one policy, with the cells in the learning band outlined."""
    envs = list(dict.fromkeys(summary.env_id for summary in summaries))
    levels = sorted({summary.difficulty for summary in summaries})
    own = {position: summary for position, summary in enumerate(summaries) if summary.policy == policy}
    columns = [levels.index(summary.difficulty) for summary in own.values()]
    rows = [envs.index(summary.env_id) for summary in own.values()]
    tiles = [_tile(*cell, group_size) for cell in zip(own.values(), columns, rows, strict=True)]
    # Streamlit reports no clicks on shapes or heat maps, so an unseen marker lies on each tile.
    markers = go.Scatter(
        x=columns,
        y=rows,
        mode="markers+text",
        text=[_cell_text(summary) for summary in own.values()],
        textfont={"size": 12},
        marker={"symbol": "square", "size": _ROW_HEIGHT - 4, "color": "rgba(0,0,0,0)"},
        **_hover(own),
    )
    # A click goes to the nearest marker, so a cell that was not played needs one too.
    gaps = sorted(set(product(range(len(levels)), range(len(envs)))) - set(zip(columns, rows, strict=True)))
    blanks = go.Scatter(x=[x for x, _ in gaps], y=[y for _, y in gaps], mode="markers", marker=markers.marker)
    blanks.update(hovertext="Not played", hoverinfo="text")
    figure = finish(
        go.Figure([markers, blanks]), _MAP_MARGINS + _ROW_HEIGHT * len(envs), showlegend=False, shapes=tiles
    )
    fixed = {"showgrid": False, "zeroline": False, "fixedrange": True}
    figure.update_xaxes(
        _ticks([str(level) for level in levels]), title_text="Difficulty", title_standoff=12, **fixed
    )
    figure.update_yaxes(_ticks([_short(env) for env in envs]), **fixed)
    # Plotly's own margin leaves a low chart too little room, and the axis's title then covers its labels.
    figure.update_xaxes(automargin=False)
    margin = {"t": 4, "b": _MAP_MARGINS - 8}
    return figure.update_layout(yaxis_range=[len(envs) - 0.5, -0.5], margin=margin, hoverdistance=-1)


def success_curves(summaries: Sequence[ProbeSummary], group_size: int) -> go.Figure:
    """A panel for each environment and a line for each policy, over the learning band."""
    envs = list(dict.fromkeys(summary.env_id for summary in summaries))
    policies = list(dict.fromkeys(summary.policy for summary in summaries))
    ranks = list(dict.fromkeys(["heuristic", "oracle", "random", *SCRIPTED, *policies]))
    colours = dict(zip(ranks, cycle(colour for colour in COLOURS if colour != _ORANGE), strict=False))
    down = math.ceil(len(envs) / _PANELS_ACROSS)
    across, height = math.ceil(len(envs) / down), 100 + (260 if len(envs) < 3 else 175) * down
    figure = make_subplots(
        down,
        across,
        shared_yaxes="all",
        subplot_titles=[_short(env) for env in envs],
        horizontal_spacing=0.02,
        vertical_spacing=84 / height,
    )
    low, high = band(group_size)
    shapes, named = [], set()
    for panel, env in enumerate(envs):
        x, y = (f"{axis}{panel + 1 if panel else ''}" for axis in "xy")
        shapes.append(
            _rectangle(0, 1, low, high, translucent(_ORANGE, 0.1)) | {"xref": f"{x} domain", "yref": y}
        )
        for policy in policies:
            own = {
                position: summary
                for position, summary in enumerate(summaries)
                if (summary.env_id, summary.policy) == (env, policy) and summary.success_rate is not None
            }
            if own:
                line = _line(own, colours[policy], literal(policy))
                figure.add_trace(
                    line.update(xaxis=x, yaxis=y, legendgroup=policy, showlegend=policy not in named)
                )
                named.add(policy)
    levels = sorted({summary.difficulty for summary in summaries})
    figure.update_annotations(font_size=13)
    figure.update_xaxes(
        tickvals=levels[:: math.ceil(len(levels) / 7)], range=[levels[0] - 0.6, levels[-1] + 0.6]
    )
    figure.update_xaxes(title_text="Difficulty", title_standoff=12, row=down)
    figure.update_yaxes(tickformat=".0%", range=[-0.05, 1.05], tickvals=[0, 0.5, 1])
    finish(figure, height, shapes=shapes, showlegend=True)
    return figure.update_layout(legend_y=1 + 32 / height, margin_t=56)


def reward_histogram(summary: ProbeSummary) -> go.Figure:
    bins = list(pairwise(summary.reward_bin_edges))
    bars = go.Bar(
        x=[(low + high) / 2 for low, high in bins],
        y=summary.reward_histogram,
        marker_color=translucent(_BLUE, 0.75),
        hovertext=[
            f"{number(low)} to {number(high)}: {count_of(count, 'episode')}"
            for (low, high), count in zip(bins, summary.reward_histogram, strict=True)
        ],
        hoverinfo="text",
    )
    figure = finish(go.Figure(bars), 220, bargap=0.06)
    figure.update_xaxes(title_text="Reward", tickvals=summary.reward_bin_edges, title_standoff=12)
    return figure.update_yaxes(title_text="Episodes", tickformat=",d")


def curriculum_window(lessons: Sequence[Lesson]) -> go.Figure:
    """The window as a band, and each episode at its difficulty: successes just above, failures just below."""
    numbers = list(range(1, len(lessons) + 1))
    edge = {"mode": "lines", "line": {"shape": "hv", "width": 1, "color": _BLUE}, "hoverinfo": "skip"}
    figure = go.Figure(
        [
            go.Scatter(x=numbers, y=[lesson.low - 0.4 for lesson in lessons], showlegend=False, **edge),
            go.Scatter(
                x=numbers,
                y=[lesson.high + 0.4 for lesson in lessons],
                name="window",
                fill="tonexty",
                fillcolor=translucent(_BLUE, 0.12),
                **edge,
            ),
        ]
    )
    kinds = ((True, "success", GOOD, 0.15), (False, "failure", BAD, -0.15), (None, "unknown", NEUTRAL, 0))
    for success, name, colour, shift in kinds:
        own = {place: lesson for place, lesson in enumerate(lessons) if lesson.outcome.success is success}
        figure.add_scatter(
            x=[place + 1 for place in own],
            y=[lesson.difficulty + shift for lesson in own.values()],
            name=name,
            mode="markers",
            marker={"size": 5, "color": translucent(colour, 0.7)},
            customdata=[[place] for place in own],
            hovertext=[f"{name} at difficulty {x.difficulty}, seed {x.outcome.seed}" for x in own.values()],
            hoverinfo="text",
        )
    figure.update_xaxes(title_text="Episode", title_standoff=12)
    figure.update_yaxes(title_text="Difficulty", dtick=1, zeroline=False)
    return finish(figure, 440, legend_traceorder="normal")


def axis_curve(levels: Sequence[int], values: Sequence[float], marked: int) -> str:
    """A small SVG, since a dozen Plotly charts would make a slider lag."""
    width, height, inset = 220, 44, 5
    low, span = min(values), max(values) - min(values)
    points = {
        level: (
            inset + (width - 2 * inset) * (level - levels[0]) / (levels[-1] - levels[0] or 1),
            height - inset - (height - 2 * inset) * ((value - low) / span if span else 0.5),
        )
        for level, value in zip(levels, values, strict=True)
    }
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points.values())
    x, y = points[marked]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">'
        f'<polyline points="{path}" fill="none" stroke="{_BLUE}" stroke-width="1.8"/>'
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{_ORANGE}"/></svg>'
    )


def _tile(summary: ProbeSummary, column: int, row: int, group_size: int) -> dict[str, Any]:
    rate = summary.success_rate
    fill = translucent(NEUTRAL, 0.25) if rate is None else translucent(_BLUE, round(0.06 + 0.54 * rate, 3))
    tile = _rectangle(column - 0.46, column + 0.46, row - 0.43, row + 0.43, fill)
    return (
        tile | {"line": {"color": _ORANGE, "width": 2}}
        if (summary.mixed_at(group_size) or 0) >= LIKELY
        else tile
    )


def _rectangle(x0: float, x1: float, y0: float, y1: float, fill: str) -> dict[str, Any]:
    corners = {"x0": x0, "x1": x1, "y0": y0, "y1": y1}
    return {"type": "rect", "fillcolor": fill, "line": {"width": 0}, "layer": "below", **corners}


def _cell_text(summary: ProbeSummary) -> str:
    rate = summary.success_rate
    flag = "*" * summary.is_incomplete
    flag += "†" * bool(summary.n_cut or summary.n_dropped_context)
    if rate is None:
        return UNKNOWN + flag
    return str(round(100 * rate) if rate in (0, 1) else min(max(round(100 * rate), 1), 99)) + flag


def _ticks(labels: Sequence[str]) -> dict[str, Any]:
    return {"tickvals": list(range(len(labels))), "ticktext": labels, "range": [-0.5, len(labels) - 0.5]}


def _short(env_id: str) -> str:
    return literal(env_id.removeprefix("reasoning_gym/"), 26)


def _line(own: dict[int, ProbeSummary], colour: str, name: str) -> go.Scatter:
    rates = [summary.success_rate or 0.0 for summary in own.values()]
    sides = list(zip(own.values(), rates, strict=True))
    return go.Scatter(
        x=[summary.difficulty for summary in own.values()],
        y=rates,
        name=name,
        mode="lines+markers",
        line={"color": colour, "width": 1.8},
        marker_symbol=["circle-open" if x.is_incomplete or x.ci_low is None else "circle" for x, _ in sides],
        error_y={
            "array": [None if x.ci_high is None else x.ci_high - rate for x, rate in sides],
            "arrayminus": [None if x.ci_low is None else rate - x.ci_low for x, rate in sides],
            "color": translucent(colour, 0.5),
            "thickness": 1.2,
            "width": 0,
        },
        **_hover(own),
    )


def _hover(own: dict[int, ProbeSummary]) -> dict[str, Any]:
    def text(summary: ProbeSummary) -> str:
        counts = {
            "left out as errors": summary.n_errors,
            "more not played": summary.n_missing,
            "with a reply cut": summary.n_cut,
            "with context dropped": summary.n_dropped_context,
        }
        errors = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return (
            f"{literal(summary.env_id)}, difficulty {summary.difficulty}, {literal(summary.policy)}<br>"
            f"<b>{literal(percent(summary.success_rate))}</b> ({literal(summary.interval_text)})<br>"
            f"{count_of(summary.n_episodes, 'episode')}{errors}"
        )

    return {
        "hovertext": list(map(text, own.values())),
        "hoverinfo": "text",
        "customdata": [[position] for position in own],
        # Plotly would dim every other point once one is clicked.
        "unselected": {"marker": {"opacity": 1}},
    }
