"""The findings: a few in words, and all of them as a table."""

from html import escape

import streamlit as st

from rollout_core.analysis.health.diagnosis import Diagnosis
from rollout_core.analysis.health.finding_table import findings_table
from rollout_core.analysis.health.signal import Finding
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import listed
from rollout_core.text import count_of, one_line, printable
from rollout_core.ui import links, notices
from rollout_core.ui.tables import show_results
from rollout_core.ui.view import View

_SHOWN_FIRST = 4
_SHOWN_FOLDED = 20


def show_findings(view: View, diagnosis: Diagnosis, scope: Scope, *, complete: bool) -> None:
    findings, stage = diagnosis.findings, "all" if complete else "early"
    with st.container(gap="xsmall"):
        for place, finding in enumerate(findings[:_SHOWN_FIRST]):
            _show_finding(view, finding, scope, f"{stage}_{place}")
        if not complete:
            notices.caption("Findings from text and tokens are still to come.")
            return
        _show_silences(view, diagnosis)
        if findings:
            rest = len(findings) - _SHOWN_FIRST
            with st.expander(
                f"{count_of(rest, 'more finding')}, and the table" if rest > 0 else "As a table"
            ):
                for place, finding in enumerate(findings[_SHOWN_FIRST:_SHOWN_FOLDED], _SHOWN_FIRST):
                    _show_finding(view, finding, scope, f"{stage}_{place}")
                hint = "p is corrected for the signals and checkpoints tried in each run."
                row = show_results(findings_table(findings), "findings", clickable=True, hint=hint)
                if row is not None:
                    _open(view, findings[row], scope)


def _show_finding(view: View, finding: Finding, scope: Scope, key: str) -> None:
    with st.container(
        key=f"finding_{finding.severity}_{key}", horizontal=True, vertical_alignment="center", wrap=False
    ):
        st.html(
            f'<div class="lens-finding"><span class="lens-severity">{finding.severity}</span> '
            f"<b>{escape(one_line(finding.run))}</b> · {escape(printable(finding.text))}</div>"
        )
        if st.button("Episodes", key=f"open_{key}", type="tertiary", icon=":material/forum:"):
            _open(view, finding, scope)


def _show_silences(view: View, diagnosis: Diagnosis) -> None:
    """Having no finding means one thing for a run that was tested, and another for one that could not be."""
    reported = {finding.run for finding in diagnosis.findings}
    present = {point.checkpoint.run for item in diagnosis.curves for point in item.curve.points}
    silent = [run for run in view.catalog.runs if run in present and run not in reported]
    lines = []
    if quiet := [run for run in silent if run in diagnosis.tested_runs]:
        lines.append(
            f"No finding for {listed(quiet)}: nothing got worse by more than chance and enough to matter."
        )
    if untested := [run for run in silent if run not in diagnosis.tested_runs]:
        lines.append(
            f"Not tested: {listed(untested)}. A finding needs two steps of a run, with two problems at each."
        )
    if lines:
        (notices.caption if reported else notices.info)(*lines)


def _open(view: View, finding: Finding, scope: Scope) -> None:
    links.go_to(view, "episodes", links.at_checkpoint(finding.checkpoint, scope) | {"signal": finding.key})
