"""A signal's curve, fitted to a grid of small charts."""

import plotly.graph_objects as go

from rollout_core.analysis.health.signal import Signal

_LARGEST_MARKER = 7  # pixels


def fit_to_grid(signal: Signal, figure: go.Figure) -> None:
    figure.update_layout(margin_t=10)
    if figure.data[0].type == "bar":
        figure.update_xaxes(title_text=None).update_yaxes(tickfont_size=11)
        return
    figure.update_xaxes(title_font_size=12)
    for line in figure.select_traces({"mode": "lines+markers"}):
        line.update(marker_size=min(line.marker.size, _LARGEST_MARKER), cliponaxis=False)
    if signal.topic == "Dead groups":  # the parts can be read against their sum only on one scale
        figure.update_yaxes(range=[-0.02, 1.02])
