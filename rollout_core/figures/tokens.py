"""A value for each token against its position."""

import textwrap
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from rollout_core.analysis.tokens import Series
from rollout_core.figures.style import COLOURS, finish, literal

_MOST_MARKERS = 150


def token_figure(series: Series, positions: range, texts: Sequence[str]) -> go.Figure:
    """`texts` has one for each of `positions`."""
    values = series.values[positions.start : positions.stop]
    first = int(np.argmax(~np.isnan(values)))  # a prompt has no values, and would only squeeze the rest
    trace = go.Scatter(
        name=literal(series.label),
        x=list(positions[first:]),
        y=values[first:].tolist(),
        mode="lines+markers" if len(positions) - first <= _MOST_MARKERS else "lines",
        line={"color": COLOURS[0], "width": 1.4, "shape": "hvh"},
        marker={"size": 4},
        text=[literal(text) for text in texts[first:]],
        hovertemplate="%{text}<br>position %{x}: <b>%{y:.4g}</b><extra></extra>",
    )
    figure = go.Figure(trace).update_xaxes(title_text="Position", title_standoff=4)
    title = "<br>".join(map(literal, textwrap.wrap(series.label, 16, max_lines=2, placeholder="…")))
    figure.update_yaxes(title_text=title, rangemode="tozero")
    return finish(figure, 170, showlegend=False, margin_t=8, uirevision=None)
