"""The button that gives the report."""

import streamlit as st

from rollout_core.analysis.scope import Scope
from rollout_core.ui.view import View


def show_report_button(view: View, scope: Scope) -> None:
    def build() -> str:
        from rollout_core.report import report_html

        return report_html(view.catalog, scope, view.title)

    st.download_button(
        "Report",
        build,
        "rollout-lens-report.html",
        "text/html",
        on_click="ignore",
        icon=":material/download:",
        help="One HTML file that opens offline, with curves, leaderboard, findings and examples.",
    )
