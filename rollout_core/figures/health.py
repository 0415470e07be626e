"""A signal's curve, fitted to a grid of small charts."""

import plotly.graph_objects as go

from rollout_core.analysis.health.signal import Signal

_MARKER = 7  # pixels
_MARKERS_DRAWN = 4  # of those too small to see, which cost a browser seconds; all stay clickable


def fit_to_grid(signal: Signal, figure: go.Figure) -> None:
    figure.update_layout(margin_t=10)
    if figure.data[0].type == "bar":
        figure.update_xaxes(title_text=None).update_yaxes(tickfont_size=11)
        return
    figure.update_xaxes(title_font_size=12)
    for line in figure.select_traces({"mode": "lines+markers"}):
        tiny = line.marker.size < _MARKER
        line.update(marker={"maxdisplayed": _MARKERS_DRAWN} if tiny else {"size": _MARKER}, cliponaxis=False)
    if signal.topic == "Dead groups":  # the parts can be read against their sum only on one scale
        figure.update_yaxes(range=[-0.02, 1.02])
