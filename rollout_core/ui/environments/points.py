"""Clicks on the figures of `figures.probe`."""

import plotly.graph_objects as go

from rollout_core.ui.charts import show_figure


def clicked_position(figure: go.Figure, key: str) -> int | None:
    data = show_figure(figure, key)
    return None if data is None else int(data[0])
