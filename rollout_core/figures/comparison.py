"""The Compare page's other figures: differences, pass@k, the problem map and distributions."""

from collections.abc import Container, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.distributions import Distribution
from rollout_core.analysis.fates import FATE_TITLES, FATES, ProblemMap
from rollout_core.analysis.passes import PassPoint
from rollout_core.analysis.wording import interval_text, value_text
from rollout_core.figures.style import (
    BAD,
    COLOURS,
    DASHES,
    GOOD,
    NEUTRAL,
    Pen,
    finish,
    legend_names,
    literal,
    translucent,
    whiskers,
)
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import percent

_MOST_CLICKABLE_CELLS = 2000
_MOST_CLICKABLE_ROWS, _MOST_CLICKABLE_COLUMNS = 200, 50
_MOST_MAP_CELLS = 100_000
_MOST_MAP_ROWS, _MOST_MAP_COLUMNS = 800, 500
_LEAST_SHARE_OF_MAP = 0.07  # of its height, for each fate, so that a rare one can be seen
_SHADES = ((0, translucent(NEUTRAL, 0.16)), (1, COLOURS[0]))


def differences_figure(comparisons: Mapping[str, Comparison]) -> go.Figure:
    changes = [comparison.difference.estimate for comparison in comparisons.values()]
    rate = all(comparison.metric.is_rate for comparison in comparisons.values())
    colours = [
        NEUTRAL if not comparison.significant else GOOD if change.value > 0 else BAD
        for comparison, change in zip(comparisons.values(), changes, strict=True)
    ]
    figure = go.Figure(
        go.Scatter(
            x=[change.value for change in changes],
            y=list(range(len(changes))),
            mode="markers",
            marker={"color": colours, "size": 11},
            error_x=whiskers(changes) | {"color": NEUTRAL},
            hovertext=[f"{value_text(c.value, rate=rate)} ({interval_text(c, rate=rate)})" for c in changes],
            hoverinfo="text",
            customdata=[[row] for row in range(len(changes))],
        )
    )
    figure.add_vline(0, line={"color": NEUTRAL, "width": 1})
    names = list(legend_names(comparisons, 30).values())
    figure.update_yaxes(
        tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.5], zeroline=False
    )
    figure.update_xaxes(
        title_text="B − A", tickformat=".1~%" if rate else None, rangemode="tozero", showgrid=True
    )
    return finish(figure, 80 + 32 * len(names), margin_t=4)


def passes_figure(points: Sequence[PassPoint], pens: Mapping[str, Pen]) -> go.Figure:
    """A run or method keeps its colour, and its steps differ by dashes."""
    measures = list(dict.fromkeys(point.measure for point in points))
    sides = list(dict.fromkeys(point.side for point in points))
    names = legend_names(map(str, sides))
    figure = make_subplots(
        1, len(measures), shared_yaxes=True, subplot_titles=measures, horizontal_spacing=0.03
    )
    for position, side in enumerate(sides):
        later = sum(other.name.run == side.name.run for other in sides[position + 1 :])
        colour, dash = pens[side.name.run]
        marks = " (partial)" * side.partial + f" ({side.seeds_text} seeds)" * bool(side.lacking)
        for column, measure in enumerate(measures, 1):
            own = [point for point in points if (point.side, point.measure) == (side, measure)]
            trace = go.Scatter(
                x=[point.k for point in own],
                y=[point.estimate.value for point in own],
                name=names[str(side)] + marks,
                mode="lines+markers",
                line={"color": colour, "dash": DASHES[(DASHES.index(dash) + later) % len(DASHES)]},
                error_y=whiskers([p.estimate for p in own])
                | {"color": translucent(colour, 0.35), "width": 0},
                hovertext=[
                    f"{literal(str(side))}<br>k = {point.k}: <b>{percent(point.estimate.value)}</b> "
                    f"({interval_text(point.estimate, rate=True)})"
                    for point in own
                ],
                hoverinfo="text",
                customdata=[[position]] * len(own),
                legendgroup=str(position),
                showlegend=column == 1,
            )
            figure.add_trace(trace, 1, column)
    figure.update_annotations(font_size=13)
    figure.update_xaxes(
        title_text="k", title_standoff=14, dtick=1 if max(point.k for point in points) <= 10 else None
    )
    figure.update_yaxes(tickformat=".0%", range=[-0.02, 1.02])
    return finish(figure, 380, legend_y=1.1, margin_t=60, legend_tracegroupgap=0)


def problem_map_figure(chart: ProblemMap, partial: Container[Checkpoint] = ()) -> go.Figure:
    """A cell's `customdata` is its row and column. Where cells are tiny, a click finds one near by."""
    counts = np.bincount(chart.fates, minlength=len(FATES))
    heights = np.where(counts > 0, np.maximum(counts / counts.sum(), _LEAST_SHARE_OF_MAP), 0)
    edges = np.concatenate([[0], np.cumsum((heights / np.maximum(counts, 1))[chart.fates])])
    firsts = (np.cumsum(counts) - counts)[counts > 0]

    def thinned(most: int) -> np.ndarray:
        """Evenly in height, and keeping a row of each fate."""
        if len(chart.problems) <= most:
            return np.arange(len(chart.problems))
        return np.unique([*firsts, *np.searchsorted(edges[:-1], np.linspace(0, edges[-2], most))])

    checkpoints = chart.histories.checkpoints
    joined = -(-len(checkpoints) // _MOST_MAP_COLUMNS)  # checkpoints that share a column
    across = -(-len(checkpoints) // joined)
    kept = thinned(min(_MOST_MAP_ROWS, _MOST_MAP_CELLS // across))
    rows, columns, rates = chart.cells(kept)
    totals, played = (
        np.bincount(rows * across + columns // joined, weights, len(kept) * across)
        for weights in (rates, None)
    )
    figure = go.Figure(
        go.Heatmap(
            z=(totals / np.where(played, played, np.nan)).reshape(len(kept), across).astype(np.float32),
            x0=(joined - 1) / 2,
            dx=joined,
            y=[*edges[kept], edges[-1]],
            zmin=0,
            zmax=1,
            colorscale=_SHADES,
            colorbar={"title": {"text": "Solved"}, "tickformat": ".0%", "thickness": 10, "len": 0.6},
            xgap=2 if len(checkpoints) <= 40 else 0,
            hoverinfo="skip",
        )
    )
    targets = _spread_out(rows, columns, (len(kept), len(checkpoints)))
    rows, middles = rows[targets], (edges[kept] + edges[[*kept[1:], -1]]) / 2
    labels = [f"{percent(rate)} of its rollouts" for rate in rates[targets].tolist()]
    markers = _click_targets(columns[targets], middles[rows], kept[rows], labels)
    figure.add_trace(markers.update(marker_maxdisplayed=1))  # drawing them is slow, and all stay clickable
    ends = np.cumsum(heights)[counts > 0]
    for end in ends[:-1]:
        figure.add_hline(end, line={"color": NEUTRAL, "width": 1.5})
    figure.update_yaxes(
        tickvals=ends - heights[counts > 0] / 2,
        ticktext=[f"{fate} ({count:,})" for fate, count in zip(FATE_TITLES, counts, strict=True) if count],
        range=[ends[-1], 0],
        showgrid=False,
        zeroline=False,
    )
    return finish(_with_checkpoint_axis(figure, checkpoints, partial), 440, margin_t=8, showlegend=False)


def distribution_figure(spread: Distribution, title: str, partial: Container[Checkpoint] = ()) -> go.Figure:
    """Each cell's `customdata` is its bin and its checkpoint's position."""
    few = len(spread.checkpoints) <= 10
    figure = go.Figure(
        go.Heatmap(
            z=np.where(spread.shares > 0, spread.shares, np.nan),
            zmin=0,
            zmax=float(spread.shares.max()),
            colorscale=((0, translucent(COLOURS[0], 0.1)), (1, translucent(COLOURS[0], 0.65))),
            showscale=not few,
            colorbar={"tickformat": ".0%", "thickness": 10},
            xgap=2 * few,
            ygap=2,
            hoverinfo="skip",
        )
    )
    rows, columns = np.nonzero(spread.shares)
    labels = [
        f"{spread.bins[row]}: {percent(spread.shares[row, at])} of episodes"
        for row, at in zip(rows, columns, strict=True)
    ]
    targets = _click_targets(columns, rows, rows, labels)
    if few:
        shares = [f"{share:.0%}" if share > 0.005 else "&lt;1%" for share in spread.shares[rows, columns]]
        targets.update(mode="markers+text", text=shares, textfont_size=12)
    figure.add_trace(targets)
    figure.update_yaxes(
        title_text=title,
        tickvals=list(range(len(spread.bins))),
        ticktext=spread.bins,
        range=[-0.5, len(spread.bins) - 0.5],
        showgrid=False,
        zeroline=False,
    )
    return finish(
        _with_checkpoint_axis(figure, spread.checkpoints, partial), 420, margin_t=8, showlegend=False
    )


def _spread_out(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The positions of the cells that can be clicked: all, or one in each block of a coarser grid."""
    if len(rows) <= _MOST_CLICKABLE_CELLS:
        return np.arange(len(rows))
    across = min(shape[1], _MOST_CLICKABLE_COLUMNS)
    down = min(_MOST_CLICKABLE_CELLS // across, _MOST_CLICKABLE_ROWS)
    return np.unique(rows * down // shape[0] * across + columns * across // shape[1], return_index=True)[1]


def _click_targets(
    columns: np.ndarray, heights: np.ndarray, rows: np.ndarray, labels: Sequence[str]
) -> go.Scatter:
    """Streamlit reports no click on a heatmap, so unseen markers lie over it."""
    return go.Scatter(
        x=columns,
        y=heights,
        mode="markers",
        marker={"opacity": 0, "size": 4, "color": COLOURS[0]},
        customdata=np.column_stack([rows, columns]).tolist(),
        hovertext=[literal(label) for label in labels],
        hoverinfo="text",
    )


def _with_checkpoint_axis(
    figure: go.Figure, checkpoints: Sequence[Checkpoint], partial: Container[Checkpoint]
) -> go.Figure:
    stepped = len({checkpoint.run for checkpoint in checkpoints}) == 1 and checkpoints[0].step is not None
    shown = range(0, len(checkpoints), -(-len(checkpoints) // 16))
    labels = [
        f"{c.step if stepped else c}{' (partial)' * (c in partial)}"
        for c in (checkpoints[at] for at in shown)
    ]
    short = legend_names(labels, 40)
    figure.update_layout(hoverdistance=120)
    return figure.update_xaxes(
        title_text="Step" if stepped else None,
        title_standoff=14,
        tickvals=list(shown),
        tickangle=None if stepped else -35,
        ticklabeloverflow="allow",
        ticktext=[short[label] for label in labels],
        range=[-0.5, len(checkpoints) - 0.5],
        showgrid=False,
        zeroline=False,
    )
