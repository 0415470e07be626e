"""What trainers logged, against step: one small chart for each quantity or key."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import plotly.graph_objects as go

from rollout_core.figures.style import Pen, finish, literal, run_pens
from rollout_core.trainer_logs.curves import TrainerCurves, TrainingCurves
from rollout_core.trainer_logs.quantities import QUANTITIES, title_of
from rollout_core.trainer_logs.series import LogSeries

MOST_POINTS = 4000  # of one line; a chart is only a few hundred pixels wide
_MOST_MARKERS = 30
_TINY_MARKERS_DRAWN = 1  # more cost a browser seconds, and all stay clickable
_SPIKE = 50  # times the median; beyond it a linear axis would flatten all else


class LogLine(NamedTuple):
    training: TrainingCurves
    pen: Pen


def matched_lines(curves: TrainerCurves, runs: Sequence[str], pens: Mapping[str, Pen]) -> list[LogLine]:
    """Each training is drawn once, as the first of its runs that is among `runs`. No runs means all."""
    lines = []
    for training in curves.matched(runs):
        if drawn := [run for run in training.runs if run in pens and (not runs or run in runs)]:
            lines.append(LogLine(training, pens[drawn[0]]))
    return lines


def unmatched_lines(curves: TrainerCurves, pens: Mapping[str, Pen]) -> list[LogLine]:
    """In the colours that follow the runs', so that none passes for a run."""
    alone, taken = curves.unmatched(), len({pen.colour for pen in pens.values()})
    spare = list(run_pens([str(number) for number in range(taken + len(alone))]).values())[taken:]
    return [LogLine(training, pen) for training, pen in zip(alone, spare, strict=True)]


def overview_figures(
    curves: TrainerCurves, runs: Sequence[str], pens: Mapping[str, Pen]
) -> list[tuple[str, go.Figure]]:
    """A title and a figure for each quantity: first for the runs, then for the logs that belong to none."""
    groups = {"": matched_lines(curves, runs, pens), " (logs of no run)": unmatched_lines(curves, pens)}
    return [
        (title_of(name) + suffix, log_figure(lines, name, height=280, legend=True))
        for suffix, lines in groups.items()
        for name in QUANTITIES
        if any(line.training.get(name) for line in lines)
    ]


def log_figure(
    lines: Sequence[LogLine], name: str, *, steps: Sequence[int] = (), height: int = 190, legend: bool = False
) -> go.Figure:
    """Each point's `customdata` is its line's place in `lines`, and its step on the axis.

    The axis spans every line, and `steps` too, so that all charts of these lines have the same one.
    """
    drawn = [
        (number, line, series) for number, line in enumerate(lines) if (series := line.training.get(name))
    ]
    every = np.concatenate([series.values for _, _, series in drawn])
    finite = every[np.isfinite(every)]
    is_share = name in QUANTITIES and QUANTITIES[name].is_share
    traces = []
    for number, line, series in drawn:
        traces.append(_line(number, line, series, is_share=is_share, crowded=len(drawn) > 4))
        if not np.isfinite(series.values).all():
            traces.append(_crosses(number, line, series, float(finite.max()) if len(finite) else 0.0))
    figure = go.Figure(traces)
    figure.update_xaxes(title={"text": "Step", "standoff": 8, "font_size": 12}, range=_span(lines, steps))
    figure.update_yaxes(exponentformat="e", nticks=6, showticklabels=bool(len(finite)))
    if is_share:
        figure.update_yaxes(tickformat=".3~%", rangemode="tozero")
    elif len(finite) and finite.min() > 0 and finite.max() > _SPIKE * np.median(finite):
        figure.update_yaxes(type="log", dtick=_decades(finite), title={"text": "log scale", "font_size": 11})
    return finish(figure, height, showlegend=legend, **({} if legend else {"margin_t": 10}))


def _line(number: int, line: LogLine, series: LogSeries, *, is_share: bool, crowded: bool) -> dict[str, Any]:
    rows = _thinned(series.values)
    values, few = series.values[rows], len(rows) <= _MOST_MARKERS
    return {
        **_points(number, line, series, rows, "%{y:.3~%}" if is_share else "%{y:.4~g}"),
        "name": literal(line.training.name, 44),
        "y": np.where(np.isfinite(values), values, np.array(None)).tolist(),
        "mode": "lines+markers",  # only a marker can be clicked
        "line": {"color": line.pen.colour, "dash": line.pen.dash, "width": 1.1 if crowded else 1.6},
        "marker": {"size": 5} if few else {"size": 2, "maxdisplayed": _TINY_MARKERS_DRAWN},
    }


def _crosses(number: int, line: LogLine, series: LogSeries, top: float) -> dict[str, Any]:
    """A gap alone would hide a gradient that was NaN."""
    rows = np.flatnonzero(~np.isfinite(series.values))
    rows = rows[:: len(rows) // MOST_POINTS + 1]
    return {
        **_points(number, line, series, rows, "NaN or infinite"),
        "y": [top] * len(rows),
        "mode": "markers",
        "marker": {"symbol": "x", "size": 8, "color": line.pen.colour},
        "showlegend": False,
    }


def _points(
    number: int, line: LogLine, series: LogSeries, rows: npt.NDArray[np.intp], value: str
) -> dict[str, Any]:
    positions = series.positions[rows].tolist()
    step = "step %{x:d}" if series.dump_steps is None else "optimiser step %{text}"
    return {
        "type": "scatter",
        "x": positions,
        "text": None if series.dump_steps is None else series.steps[rows].tolist(),
        "customdata": [[number, position] for position in positions],
        "hovertemplate": f"{literal(line.training.name, 36)}<br>{step}: <b>{value}</b><extra></extra>",
        "legendgroup": str(number),
    }


def _thinned(values: npt.NDArray[np.float64]) -> npt.NDArray[np.intp]:
    """All of a short series. Of a long one, its ends and the lowest and highest of each stretch."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    width = -(-2 * len(values) // MOST_POINTS)
    stretches = np.append(values, np.full(-len(values) % width, np.nan)).reshape(-1, width)
    starts, known = np.arange(len(stretches)) * width, np.isfinite(stretches)
    lowest = np.where(known, stretches, np.inf).argmin(axis=1)
    highest = np.where(known, stretches, -np.inf).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + lowest, starts + highest]))


def _span(lines: Sequence[LogLine], steps: Sequence[int]) -> list[float]:
    ends = [float(step) for step in steps]
    for line in lines:
        ends += [float(series.positions[end]) for series in line.training.series.values() for end in (0, -1)]
    margin = 0.03 * (max(ends) - min(ends)) or 1
    return [min(ends) - margin, max(ends) + margin]


def _decades(values: npt.NDArray[np.float64]) -> int:
    """Between ticks, so that there are at most about five."""
    return int(np.log10(values.max()) - np.log10(values.min())) // 5 + 1
