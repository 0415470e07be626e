"""The trainer's own curves, as a section of Compare and Health."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import numpy as np
import streamlit as st

from rollout_core.analysis.logged_steps import nearest_checkpoint
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.figures.style import Pen
from rollout_core.figures.trainer_logs import MOST_POINTS, LogLine, log_figure, matched_lines, unmatched_lines
from rollout_core.text import count_of, one_line
from rollout_core.trainer_logs.curves import names_in
from rollout_core.trainer_logs.quantities import QUANTITIES, title_of
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_figure
from rollout_core.ui.view import View
from rollout_core.values import digest

_ONE_ROW = 4  # charts
_MOST_UNMATCHED = 10  # lines drawn before the user chooses
_FILES_NAMED = 4
_BORDERS = {"solid": "solid", "dash": "dashed", "dot": "dotted", "dashdot": "double"}


def show_trainer_curves(
    view: View,
    runs: Sequence[str] = (),
    pens: Mapping[str, Pen] | None = None,
    *,
    every_quantity: bool = False,
) -> None:
    """Draws nothing where there are no logs. No `runs` means all."""
    curves = view.logs
    matched = matched_lines(curves, runs, pens or view.pens)
    alone = unmatched_lines(curves, view.pens)
    if not matched and not alone:
        notices.warning(*curves.faults)
        return
    st.html(Path(__file__).with_suffix(".css"))
    chosen = _choose_names([*matched, *alone])
    most = len(QUANTITIES) if every_quantity else _ONE_ROW
    notices.warning(*curves.faults)
    if matched:
        _show_matched(view, matched, runs, chosen or _usual_names(matched)[:most])
    if alone and matched:
        label = f"{count_of(len(alone), 'log')} that cannot be matched to a run"
        fold = st.expander(label, key="trainer_logs_unmatched", on_change="rerun")
        if fold.open:
            with fold:
                _show_unmatched(alone, chosen, most)
    elif alone:
        _show_unmatched(alone, chosen, most)


def show_logs_without_dumps(view: View) -> None:
    """Where a folder holds logs but no episodes, show the logs, and stop the page."""
    if len(view.catalog) or not view.logs.trainings:
        return
    show_trainer_curves(view, every_quantity=True)
    if not view.partial:
        notices.info(
            f"{view.title} holds a trainer's logs, but no episodes yet.",
            "verl writes them when trainer.validation_data_dir or trainer.rollout_data_dir is set.",
        )
        notices.warning(*view.catalog.plan.warnings())
    st.stop()


def _choose_names(lines: Sequence[LogLine]) -> list[str]:
    names = names_in([line.training for line in lines])
    keys = {key for line in lines for key in line.training.series}
    with st.container(
        key="trainer_logs_head",
        horizontal=True,
        horizontal_alignment="distribute",
        vertical_alignment="bottom",
    ):
        st.html('<div class="lens-logs-title">The trainer\'s own curves</div>', width="content")
        picker = st.container(width=480)
    with picker:
        return url.subset(
            "Logged curves",
            "logged",
            names,
            spell=title_of,
            placeholder=f"Choose among {count_of(len(keys), 'logged key')}",
            label_visibility="collapsed",
        )


def _usual_names(lines: Sequence[LogLine]) -> list[str]:
    """The quantities that we know, or failing those the first keys."""
    names = names_in([line.training for line in lines])
    return [name for name in names if name in QUANTITIES] or names


def _show_matched(view: View, lines: Sequence[LogLine], runs: Sequence[str], names: Sequence[str]) -> None:
    _show_legend(lines, "Click a point for the episodes of the nearest checkpoint.")
    checkpoints = view.catalog.checkpoints_of(runs or view.catalog.runs)
    steps = [checkpoint.step for checkpoint in checkpoints if checkpoint.step is not None]
    if clicked := _show_grid(lines, names, "matched", steps):
        line, position = clicked
        own = [run for run in line.training.runs if not runs or run in runs]
        if checkpoint := nearest_checkpoint(view.catalog, own, position):
            links.open_checkpoint(view, checkpoint, EVERYTHING)


def _show_unmatched(lines: Sequence[LogLine], names: Sequence[str], most: int) -> None:
    if len(lines) > _MOST_UNMATCHED:
        hint = f"The first {_MOST_UNMATCHED} of {len(lines):,}"
        by_name = {line.training.name: line for line in lines}
        picked = url.subset("Logs", "log", list(by_name), placeholder=hint)
        lines = [by_name[name] for name in picked] or lines[:_MOST_UNMATCHED]
    reasons = [
        f"{line.training.name} is shown by itself: {line.training.why_unmatched}."
        for line in lines
        if line.training.why_unmatched
    ]
    if reasons:
        notices.info(*reasons, "To attach a log, put it in its run's folder, or name it after the run.")
    _show_legend(lines)
    _show_grid(lines, names or _usual_names(lines)[:most], "unmatched")


def _show_legend(lines: Sequence[LogLine], hint: str = "") -> None:
    entries = "".join(
        f'<span><i style="border-top: 3px {_BORDERS[pen.dash]} {pen.colour}"></i>'
        f"{_text(training.name)}</span>"
        for training, pen in lines
    )
    st.html(f'<div class="lens-logs-legend">{entries}<span class="lens-caption">{hint}</span></div>')


def _show_grid(
    lines: Sequence[LogLine], names: Sequence[str], key: str, steps: Sequence[int] = ()
) -> tuple[LogLine, float] | None:
    """Returns the line that was clicked, and the step."""
    clicked, drawn, absent = None, [], []
    # A click outlasts a change of data, and then must not be read against other lines.
    identity = digest(key, *(line.training.name for line in lines))
    grid = st.container(key=f"trainer_logs_grid_{key}")
    for name in names:
        found = [series for line in lines if (series := line.training.get(name))]
        if not found:
            absent.append(title_of(name))
            continue
        drawn += found
        keys = ", ".join(dict.fromkeys(series.key for series in found)) if name in QUANTITIES else "as logged"
        with grid.container(gap=None):
            st.html(
                f'<div class="lens-logs-name" title="{_text(title_of(name))}: {_text(keys)}">'
                f"<b>{_text(title_of(name))}</b><div>{_text(keys)}</div></div>"
            )
            figure = log_figure(lines, name, steps=steps, height=190 if len(names) > 2 else 280)
            if point := show_figure(figure, f"logged_{digest(identity, name)}"):
                clicked = lines[int(point[0])], float(point[1])
    notices.warning(*(f"{each.name}: {' '.join(each.notes)}" for each, _ in lines if each.notes))
    notices.caption(
        _origin(lines),
        f"Not in these logs: {', '.join(absent)}." if absent else "",
        "A cross marks a value that was NaN or infinite."
        if any(not np.isfinite(series.values).all() for series in drawn)
        else "",
        f"Beyond {MOST_POINTS:,} steps, a line keeps the lowest and highest value of each stretch."
        if any(len(series.values) > MOST_POINTS for series in drawn)
        else "",
    )
    return clicked


def _origin(lines: Sequence[LogLine]) -> str:
    files = list(dict.fromkeys(file for line in lines if line.training.runs for file in line.training.files))
    if not files:
        return ""
    more = f" and {len(files) - _FILES_NAMED:,} more" if len(files) > _FILES_NAMED else ""
    return (
        f"From {', '.join(files[:_FILES_NAMED])}{more}. "
        "The values are the trainer's own, over all environments, and no filter or rule here changes them."
    )


def _text(text: str) -> str:
    return escape(one_line(text))
