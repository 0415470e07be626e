"""What all figures share. They set no text or background colour, so that they suit both themes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

import plotly.graph_objects as go

from rollout_core.analysis.methods import methods_of
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.names import short_names
from rollout_core.stats import Estimate
from rollout_core.text import one_line

# Ordered so that the first few differ most, also to colour-blind readers.
COLOURS = (
    *("#3b82f6", "#f28e2b", "#17a589", "#d6479b", "#8b6fe0"),
    *("#a9744f", "#29b6d8", "#e5484d", "#c9a400", "#8a949e"),
)
GOOD, BAD, NEUTRAL = "#17a589", "#e5484d", "#8a949e"
PLOT_CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["toImage", "zoom2d", "resetScale2d"]],
    "showSendToCloud": False,
}
DASHES = ("solid", "dash", "dot", "dashdot")


class Pen(NamedTuple):
    colour: str
    dash: str = "solid"


def pens_of(catalog: Catalog) -> dict[str, Pen]:
    """For every run and method's label. A method's seeds and splits share its colour, but not dashes."""
    methods = methods_of(catalog, EVERYTHING)
    families = {m.label: m.name if catalog.run_info[m.runs[0]].seed is not None else m.label for m in methods}
    of_family = run_pens(list(dict.fromkeys(families.values())))
    pens, lines, runs = {}, Counter[str](), Counter[str]()
    for method in sorted(methods, key=lambda method: method.split == "train"):
        family = families[method.label]
        pens[method.label] = _with_later_dash(of_family[family], lines[family])
        lines[family] += 1
        for run in method.runs:
            pens[run] = _with_later_dash(of_family[family], runs[family])
            runs[family] += 1
    return pens


def _with_later_dash(pen: Pen, places: int) -> Pen:
    return pen._replace(dash=DASHES[(DASHES.index(pen.dash) + places) % len(DASHES)])


def run_pens(runs: Sequence[str]) -> dict[str, Pen]:
    return {
        run: Pen(COLOURS[position % len(COLOURS)], DASHES[position // len(COLOURS) % len(DASHES)])
        for position, run in enumerate(runs)
    }


def literal(text: str, limit: int = 60) -> str:
    """Text for a label or a hover, where Plotly would obey tags and %{…}. A long name keeps both ends."""
    text = one_line(text)
    if len(text) > limit:
        text = f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"
    return escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def legend_names(names: Iterable[str], limit: int = 44) -> dict[str, str]:
    """Literal text for each name, short but still unlike the others."""
    return {name: literal(short, len(one_line(short))) for name, short in short_names(names, limit).items()}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def whiskers(estimates: Sequence[Estimate]) -> dict[str, Any]:
    """Plotly would draw None as a whisker of no length, which reads as certainty."""
    return {
        "array": ["NaN" if each.high is None else each.high - each.value for each in estimates],
        "arrayminus": ["NaN" if each.low is None else each.value - each.low for each in estimates],
        "thickness": 1.6,
    }


def finish(figure: go.Figure, height: int, **layout: Any) -> go.Figure:
    figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 28, "b": 8},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "title": None},
        hovermode="closest",
        hoverlabel={"namelength": 0},
        uirevision="kept",  # zoom and hidden runs outlast new data
    )
    figure.update_layout(**layout)
    return figure.update_xaxes(automargin=True).update_yaxes(automargin=True)
