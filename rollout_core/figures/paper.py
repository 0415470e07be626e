"""A curve as a Matplotlib figure, sized and coloured for print."""

import io
import math
import textwrap
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rollout_core.analysis.curves import Curve, Point, seed_lines
from rollout_core.analysis.plotting import MOST_BANDS
from rollout_core.analysis.scope import env_label
from rollout_core.analysis.wording import qualified
from rollout_core.errors import LensError, UsageError
from rollout_core.figures.names import bar_name, short_names
from rollout_core.text import one_line

COLUMN_WIDTH = 3.25  # inches
FILE_TYPES = ("pdf", "svg", "png")

# Okabe and Ito's colours. Lines also differ by marker and dashes, for print in grey.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00")
_MARKERS = "os^Dv<>P"
_DASHES = ("-", "--", "-.", ":")
_MOST_MARKERS = 20  # on one line
_MOST_PANELS = 24
_NARROWEST, _WIDEST = 1.5, 20  # inches
_PANEL_WIDTH = 1.55  # inches, at least
_LETTERS_PER_INCH = 17  # in the legend
_REGULAR = 400  # a font's weight
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "text.parse_math": False,  # names are text, whatever signs they hold
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "rollout-lens",
}


_STYLING = threading.RLock()  # Matplotlib's settings are shared by every thread


class PaperFigure(Figure):
    """Keeps its style wherever it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return figure_bytes(self, "png"), {"width": round(150 * self.get_figwidth())}


def check_width(width: float) -> None:
    if not _NARROWEST <= width <= _WIDEST:
        raise UsageError(f"the width is in inches, from {_NARROWEST} to {_WIDEST}, not {width:g}")


def paper_figure(curve: Curve, width: float = COLUMN_WIDTH) -> Figure:
    """Lines with bands, or dots with whiskers where there is only one step. `width` is in inches."""
    points = [point for point in curve.points if point.estimate]
    if not points:
        raise LensError(f"{curve.label}: these episodes have no such value, so there is nothing to draw")
    steps = {point.checkpoint.step for point in points} - {None}
    names = {
        curve.label + curve.choices,
        *(p.checkpoint.run for p in points),
        *(env_label(p.env) for p in points),
    }
    with _styled(), matplotlib.rc_context({"font.family": _font_families("".join(names))}):
        figure = PaperFigure(layout="constrained", dpi=300)
        (_draw_lines if len(steps) > 1 else _draw_dots)(figure, curve._replace(points=points), width)
    return figure


def figure_bytes(figure: Figure, file_type: str) -> bytes:
    """The same figure gives the same bytes, since no date is written."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(file_type)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_type, metadata=undated)
    return buffer.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with _STYLING, matplotlib.rc_context(_STYLE):
        yield


def _font_families(text: str) -> list[str]:
    """The usual font, then any installed ones that have letters which it lacks, such as Chinese ones."""
    families = list(matplotlib.rcParams["font.family"])
    if text.isascii():
        return families
    lacking = set(map(ord, text)) - _letters_in(font_manager.findfont(font_manager.FontProperties()))
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        # A last-resort font has a box for every letter.
        is_plain = font.style == "normal" and font.weight == _REGULAR and "Last" not in font.name
        if lacking and is_plain and (found := lacking & _letters_in(font.fname)):
            families.append(font.name)
            lacking -= found
    return families


def _letters_in(font_file: str) -> set[int]:
    try:
        return set(font_manager.get_font(font_file).get_charmap())
    except (OSError, RuntimeError):  # removed or damaged since Matplotlib listed it
        return set()


def _draw_lines(figure: Figure, curve: Curve, width: float) -> None:
    lines: dict[str | None, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in curve.points:
        lines[point.env][point.checkpoint.run].append(point)
    if len(lines) > _MOST_PANELS:
        raise LensError(f"{len(lines):,} environments are too many to draw; choose up to {_MOST_PANELS}")
    names = list(dict.fromkeys(point.checkpoint.run for point in curve.points))
    pens = {name: _pen(position) for position, name in enumerate(names)}
    across = max(1, min(len(lines), int(width / _PANEL_WIDTH)))
    down = math.ceil(len(lines) / across)
    height = min(0.62 * width / across + 0.3 * curve.by_env, 3)  # of a panel
    grid = figure.subplots(down, across, sharex=True, sharey=curve.is_rate, squeeze=False).ravel()
    titles = short_names([env_label(env) for env in lines], int(14 * width / across))
    seeds = seed_lines(curve)
    for axes, env in zip(grid, sorted(lines, key=env_label), strict=False):
        for name, points in lines[env].items():
            _draw_line(axes, points, seeds.get((env, name), []), pens[name], band=len(names) <= MOST_BANDS)
        axes.set_title(one_line(titles[env_label(env)]) if curve.by_env else "")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        if curve.is_rate:
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    for axes in grid[len(lines) :]:
        axes.remove()
    for axes in grid[max(len(lines) - across, 0) : len(lines)]:
        axes.set_xlabel("Step")
        axes.tick_params(labelbottom=True)
    for axes in grid[::across]:
        axes.set_ylabel(_axis_label(curve, height * _LETTERS_PER_INCH))
    legend_rows = _draw_legend(figure, curve, pens, width)
    figure.set_size_inches(width, down * height + 0.15 * legend_rows + 0.1)


def _draw_line(
    axes: Axes, points: Sequence[Point], seeds: Sequence[Sequence[Point]], pen: dict[str, Any], *, band: bool
) -> None:
    colour = pen["color"]
    for point in points:
        if point.checkpoint.step is None and point.estimate:  # a baseline, which holds at every step
            axes.axhline(point.estimate.value, color=colour, linestyle=":", linewidth=1.1)
    points = [point for point in points if point.checkpoint.step is not None]
    steps, values, lows, highs = _columns(points)
    if band:
        axes.fill_between(steps, lows, highs, color=colour, alpha=0.16, linewidth=0)
    for seed in seeds:
        axes.plot(*_columns(seed)[:2], color=colour, alpha=0.45, linewidth=0.45)
    axes.plot(steps, values, markevery=math.ceil(len(points) / _MOST_MARKERS) or 1, **pen)
    if incomplete := [point for point in points if point.is_incomplete]:
        axes.plot(
            *_columns(incomplete)[:2], markevery=math.ceil(len(incomplete) / _MOST_MARKERS), **_ring(colour)
        )


def _draw_legend(figure: Figure, curve: Curve, pens: dict[str, dict[str, Any]], width: float) -> int:
    """Returns its number of rows."""
    room = int(_LETTERS_PER_INCH * width)
    labels = [one_line(text) for text in short_names(pens, room - 8).values()]
    stepped = {point.checkpoint.run for point in curve.points if point.checkpoint.step is not None}
    handles = [
        Line2D([], [], **(pen if name in stepped else pen | {"linestyle": ":", "marker": ""}))
        for name, pen in pens.items()
    ]
    gaps = {"partial" if point.partial else "a seed missing" for point in curve.points if point.is_incomplete}
    if gaps:
        labels.append(", or ".join(sorted(gaps, reverse=True)))
        handles.append(Line2D([], [], **_ring("#555555")))
    columns = max(1, min(len(labels), room // (max(map(len, labels)) + 7)))
    rows = math.ceil(len(labels) / columns)
    legend = figure.legend(
        handles,
        [""] * len(labels),
        loc="outside upper center",
        ncols=math.ceil(len(labels) / rows),
        columnspacing=1.2,
        borderaxespad=0.1,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # afterwards, since some versions drop a label that begins with _
    return rows


def _draw_dots(figure: Figure, curve: Curve, width: float) -> None:
    points = sorted(curve.points, key=lambda point: env_label(point.env))
    alone = len({point.checkpoint for point in points}) == 1
    names = [bar_name(point, by_env=curve.by_env, alone=alone) for point in points]
    short = short_names(names, int(_LETTERS_PER_INCH * width / 2))
    lines = list(dict.fromkeys(point.checkpoint.run for point in points))
    seeds = {(seed.env, seed.checkpoint): seed.estimate.value for seed in curve.seed_points if seed.estimate}
    axes = figure.subplots()
    for row, (point, _, value, low, high) in enumerate(zip(points, *_columns(points), strict=True)):
        colour = _pen(lines.index(point.checkpoint.run))["color"]
        axes.plot([low, high], [row, row], color=colour, linewidth=1.2)
        own = [seeds[point.env, member] for member in point.members if (point.env, member) in seeds]
        axes.plot(own, [row] * len(own), "|", color=colour, alpha=0.6, markersize=6)
        axes.plot(
            value,
            row,
            **(_ring(colour) if point.is_incomplete else {"marker": "o", "color": colour, "markersize": 4}),
        )
    axes.set_yticks(range(len(points)), [one_line(short[name]) for name in names])
    axes.set_ylim(len(points) - 0.5, -0.5)
    axes.set_xlabel(_axis_label(curve, width * _LETTERS_PER_INCH / 2))
    axes.grid(axis="x")
    if curve.is_rate:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    figure.set_size_inches(width, min(0.6 + 0.2 * len(points), 100))


def _axis_label(curve: Curve, letters: float) -> str:
    return textwrap.fill(one_line(qualified(curve.label, curve.choices, curve.caveat)), max(int(letters), 16))


def _columns(points: Sequence[Point]) -> list[list[float]]:
    """Steps, values, lows and highs, with NaN for what is unknown."""
    rows = [
        (p.checkpoint.step, p.estimate.value, p.estimate.low, p.estimate.high) for p in points if p.estimate
    ]
    return [[math.nan if row[at] is None else float(row[at] or 0) for row in rows] for at in range(4)]


def _pen(position: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[position % len(_COLOURS)],
        "marker": _MARKERS[position % len(_MARKERS)],
        "linestyle": _DASHES[position // len(_COLOURS) % len(_DASHES)],
        "markersize": 2.8,
        "linewidth": 1.2,
    }


def _ring(colour: str) -> dict[str, Any]:
    return {"color": colour, "linestyle": "", "marker": "o", "markersize": 5, "markerfacecolor": "white"}
