"""The buttons that give the report, and the chart as a figure for a paper."""

import functools

import streamlit as st

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.scope import Scope
from rollout_core.ui.view import View

_DEMO_TITLE = "Demo: made-up runs, played by scripted policies"
_FILE_TYPES = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}


def show_downloads(view: View, scope: Scope, curve: Curve) -> None:
    with st.container(horizontal=True, width="content", gap="xsmall"):
        if any(point.estimate for point in curve.points):
            _show_figure_menu(curve)
        st.download_button(
            "Report",
            functools.partial(_report, view, scope),
            "rollout-lens-report.html",
            "text/html",
            on_click="ignore",
            icon=":material/download:",
            help="One HTML file that opens offline, with curves, leaderboard, findings and examples.",
        )


def _show_figure_menu(curve: Curve) -> None:
    with st.popover("Figure", icon=":material/download:"):
        st.caption("The chart at a paper's column width, unsmoothed, as `rollout-lens plot` draws it.")
        with st.container(horizontal=True):
            for file_type, mime in _FILE_TYPES.items():
                build = functools.partial(_figure, curve, file_type)
                st.download_button(file_type.upper(), build, f"figure.{file_type}", mime, on_click="ignore")


def _figure(curve: Curve, file_type: str) -> bytes:
    from rollout_core.figures.paper import figure_bytes, paper_figure

    return figure_bytes(paper_figure(curve), file_type)


def _report(view: View, scope: Scope) -> str:
    from rollout_core.report import report_html

    return report_html(view.catalog, scope, _DEMO_TITLE if view.is_demo else view.title, view.logs)
