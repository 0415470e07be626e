"""The signals as small charts by topic, and one signal's numbers."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.analysis.frames import curve_table
from rollout_core.analysis.health.absences import absences
from rollout_core.analysis.health.diagnosis import Diagnosis
from rollout_core.analysis.health.signal import SignalCurve, Topic
from rollout_core.analysis.plotting import MOST_BANDS
from rollout_core.analysis.scope import Scope
from rollout_core.figures.health import fit_to_grid
from rollout_core.figures.style import pens_of
from rollout_core.transcript.markup import element, label
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_curve
from rollout_core.ui.tables import CLICK_A_ROW, show_results
from rollout_core.ui.view import View
from rollout_core.values import digest

_ALL = "All"
_ABOUT_GROUPS = ("Outcome", "Dead groups")
MOST_AT_ONCE = 600  # checkpoints; with more, all the charts take long to draw, so one topic opens first
_BORDERS = {"solid": "solid", "dash": "dashed", "dot": "dotted", "dashdot": "double"}


class SignalBoard:
    """Lays out a place for each topic, which charts join as their signals become known."""

    def __init__(self, view: View, scope: Scope) -> None:
        self._view, self._scope = view, scope
        checkpoints = scope.checkpoints(view.catalog)
        topics = get_args(Topic)
        chosen = url.sections(
            "topic", [_ALL, *topics] if len(checkpoints) <= MOST_AT_ONCE else [*topics, _ALL]
        )
        runs = list(
            dict.fromkeys(checkpoint.run for checkpoint in checkpoints if checkpoint.step is not None)
        )
        _show_legend(view, runs)
        # Bars carry their runs' names, and so need more room than lines.
        width = "wide" if chosen != _ALL or any(item.step is None for item in checkpoints) else "narrow"
        self._height = 210 if chosen == _ALL else 300
        self._places = {}
        self._cautions: list[DeltaGenerator] = []
        for number, topic in enumerate(topics):
            if chosen in (_ALL, topic):
                st.html(element("lens-topic", topic))
                self._cautions += [st.empty()] if topic in _ABOUT_GROUPS else []
                self._places[topic] = (
                    st.container(key=f"signals_{width}_{number}"),
                    st.container(gap="xsmall"),
                )

    def add(self, curves: Sequence[SignalCurve]) -> None:
        for signal, curve in curves:
            if signal.topic in self._places:
                with self._places[signal.topic][0].container(gap=None):
                    st.html(element("lens-signal", label(signal.title)))
                    notices.caption(signal.explanation)
                    show_curve(
                        self._view,
                        curve,
                        self._scope,
                        digest(signal.key),
                        height=self._height,
                        legend=False,
                        parameters={"signal": signal.key},
                        adjust=partial(fit_to_grid, signal),
                    )

    def finish(self, diagnosis: Diagnosis) -> None:
        for place in self._cautions if diagnosis.unlike_groups else ():
            with place:
                notices.info(diagnosis.unlike_groups)
        missing = absences(diagnosis.curves)
        for topic, (_, notes) in self._places.items():
            with notes:
                for line in diagnosis.formats if topic == "Text" else ():
                    notices.caption(line)
                if topic in missing:
                    notices.caption(missing[topic])


def show_numbers(view: View, diagnosis: Diagnosis, scope: Scope) -> None:
    if not diagnosis.curves:
        return
    st.html(element("lens-topic", "The numbers"))
    signal, curve = url.select(
        "Signal", "numbers", diagnosis.curves, spell=lambda item: item.signal.title, width=360
    )
    table = curve_table(curve)
    row = show_results(table, "health-signal", clickable=True, hint=CLICK_A_ROW)
    if row is not None:
        links.open_checkpoint(view, curve.points[row].checkpoint, scope, {"signal": signal.key})


def _show_legend(view: View, runs: Sequence[str]) -> None:
    pens = pens_of(view.catalog)
    entries = "".join(
        f'<span><i style="border-top: 3px {_BORDERS[pens[run].dash]} {pens[run].colour}"></i>'
        f"{label(run)}</span>"
        for run in runs
    )
    intervals = "Hover over a point for its" if len(runs) > MOST_BANDS else "Bands and whiskers show the"
    hint = f"{intervals} 95% interval. Click a point for the episodes behind it."
    st.html(f'<div class="lens-legend">{entries}<span class="lens-caption">{hint}</span></div>')
