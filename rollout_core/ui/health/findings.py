"""The findings: a few in words, and all of them as a table."""

import streamlit as st

from rollout_core.analysis.health.absences import silences
from rollout_core.analysis.health.diagnosis import Diagnosis
from rollout_core.analysis.health.finding_table import findings_table
from rollout_core.analysis.health.signal import Finding
from rollout_core.analysis.scope import Scope
from rollout_core.text import count_of
from rollout_core.transcript.markup import label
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
        (notices.caption if findings else notices.info)(*silences(diagnosis))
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
            f"<b>{label(finding.run)}</b> · {label(finding.text)}</div>"
        )
        if st.button("Episodes", key=f"open_{key}", type="tertiary", icon=":material/forum:"):
            _open(view, finding, scope)


def _open(view: View, finding: Finding, scope: Scope) -> None:
    links.open_checkpoint(view, finding.checkpoint, scope, {"signal": finding.key})
