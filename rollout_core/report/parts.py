"""Pieces of HTML. Every text that enters them is escaped here."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from rollout_core.analysis.frames import Table
from rollout_core.analysis.wording import p_text
from rollout_core.figures.style import NEUTRAL, PLOT_CONFIG, translucent
from rollout_core.text import UNKNOWN, number, percent, printable

_SPELLINGS: Mapping[str, Callable[[Any], str]] = {"percent": percent, "number": number, "p": p_text}


def escaped(tag: str, text: str, kind: str = "") -> str:
    return f'<{tag} class="{kind}">{escape(printable(text))}</{tag}>'


def bullets(lines: Iterable[str], kind: str = "") -> str:
    items = "".join(escaped("li", line) for line in lines)
    return f'<ul class="{kind}">{items}</ul>' if items else ""


def table_html(table: Table, most_rows: int) -> str:
    frame = table.frame
    kinds = ["figure" if pd.api.types.is_numeric_dtype(frame[name]) else "" for name in frame]
    spellings = [_SPELLINGS.get(table.styles.get(str(name), ""), str) for name in frame]
    head = "".join(escaped("th", str(name), kind) for name, kind in zip(frame, kinds, strict=True))
    rows = [
        "".join(
            escaped("td", UNKNOWN if pd.isna(cell) else spell(cell), kind)
            for cell, spell, kind in zip(row, spellings, kinds, strict=True)
        )
        for row in frame.head(most_rows).itertuples(index=False)
    ]
    is_cut = len(frame) > most_rows
    rest = escaped("p", f"These are the first {most_rows} of {len(frame):,}.", "note") if is_cut else ""
    return f'<div class="scroll"><table><tr>{head}</tr><tr>{"</tr><tr>".join(rows)}</tr></table></div>{rest}'


def figure_html(figure: go.Figure) -> str:
    """Transparent and grey, so that it suits the reader's light or dark page."""
    clear, grid = "rgba(0,0,0,0)", translucent(NEUTRAL, 0.22)
    figure.update_layout(template="none", paper_bgcolor=clear, plot_bgcolor=clear, font_color=NEUTRAL)
    figure.update_xaxes(gridcolor=grid, zeroline=False).update_yaxes(gridcolor=grid, zeroline=False)
    html: str = figure.to_html(
        full_html=False,
        include_plotlyjs=False,
        config=PLOT_CONFIG,
        default_height=f"{figure.layout.height}px",
    )
    return html
