"""The findings: a few in words, run by run and in the order of their onsets, and all of them as a table."""

from collections.abc import Sequence

import streamlit as st

from rollout_core.analysis.behaviour.top import question_behind
from rollout_core.analysis.health.absences import omissions, silences
from rollout_core.analysis.health.diagnosis import Diagnosis
from rollout_core.analysis.health.finding import Finding, by_run, urgency
from rollout_core.analysis.health.finding_table import findings_table
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import listed
from rollout_core.text import count_of
from rollout_core.transcript.markup import element, label
from rollout_core.ui import links, notices
from rollout_core.ui.behaviour.top import open_behaviour, show_top_of
from rollout_core.ui.tables import show_results
from rollout_core.ui.view import View

_SHOWN_FIRST = 5
_RUNS_SHOWN_FIRST = 3
_SHOWN_FOLDED = 20


def show_findings(view: View, diagnosis: Diagnosis, scope: Scope, *, complete: bool) -> None:
    runs, stage = by_run(diagnosis.findings), "all" if complete else "early"
    findings = [finding for own in runs.values() for finding in own]
    warnings = [finding for finding in findings if finding.severity != "note"]
    leading = list(by_run(warnings or findings).values())[:_RUNS_SHOWN_FIRST]
    first = [finding for own in leading for finding in _foremost(own, max(_SHOWN_FIRST // len(leading), 2))]
    rest = [finding for finding in findings if finding not in first]
    movers = [mover for own in runs.values() for mover in _first_to_move(own)]
    with st.container(gap="xsmall"):
        for place, finding in enumerate(first):
            _show_finding(view, finding, scope, f"{stage}_{place}", is_first=finding in movers)
            question = question_behind(view.catalog, finding, scope)
            if complete and question and finding.severity == "collapse":
                with st.container(key=f"behind_{place}", gap="xsmall"):
                    notices.caption(f"{question}:")
                    show_top_of(view, question, f"collapse_{place}")
        shown = {finding.run for finding in first}
        if others := [run for run in by_run(warnings) if run not in shown]:
            notices.warning(f"There are warnings below for {listed(others)} too, and they may be as grave.")
        if not complete:
            notices.caption("Findings from text and tokens are still to come.")
            return
        if findings:
            with st.expander(
                f"{count_of(len(rest), 'more finding')}, and the table" if rest else "As a table"
            ):
                for place, finding in enumerate(rest[:_SHOWN_FOLDED], len(first)):
                    _show_finding(view, finding, scope, f"{stage}_{place}", is_first=finding in movers)
                if len(rest) > _SHOWN_FOLDED:
                    notices.caption(f"The table has {count_of(len(rest) - _SHOWN_FOLDED, 'more finding')}.")
                hint = "p is corrected for the signals and checkpoints tried in each run."
                row = show_results(findings_table(findings), "findings", clickable=True, hint=hint)
                if row is not None:
                    _open(view, findings[row], scope)
                # Beside warnings, what was checked in the other runs can wait to be asked for.
                checked = [line for line in silences(diagnosis) if line not in omissions(diagnosis)]
                for line in checked[:_SHOWN_FOLDED] if warnings else ():
                    notices.caption(line)
            for line in omissions(diagnosis) if warnings else silences(diagnosis):
                notices.caption(line)
        else:
            notices.info(*silences(diagnosis))


def _foremost(findings: Sequence[Finding], count: int) -> list[Finding]:
    """The gravest, the first to move, and then others by gravity; in the order of their onsets."""
    gravest = sorted(findings, key=urgency)
    chosen = list(dict.fromkeys([gravest[0], *_first_to_move(findings), *gravest]))[:count]
    return [finding for finding in findings if finding in chosen]


def _first_to_move(findings: Sequence[Finding]) -> list[Finding]:
    """Among one run's warnings, those that surely began before some other, and after none."""
    moves = [finding for finding in findings if finding.severity != "note" and finding.kind != "stuck"]
    earliest = [finding for finding in moves if finding.onset == moves[0].onset]
    next_onset = min((finding.onset or 0 for finding in moves if finding not in earliest), default=None)
    if next_onset is None:
        return []
    return [finding for finding in earliest if (finding.latest_onset or 0) < next_onset]


def _show_finding(view: View, finding: Finding, scope: Scope, key: str, *, is_first: bool) -> None:
    since = {"spike": "at", "trend": "from about"}.get(finding.kind, "from")
    when = f"{finding.kind}, {since} step {finding.onset}"
    head = [
        element("lens-severity", finding.severity, tag="span"),
        f"<b>{label(finding.run)}</b>",
        element("lens-onset", when, tag="span"),
        element("lens-onset lens-first", "earliest warning", tag="span") * is_first,
    ]
    with st.container(
        key=f"finding_{finding.severity}_{key}", horizontal=True, vertical_alignment="center", wrap=False
    ):
        st.html(element("lens-finding", element("", " ".join(head)), label(finding.text)))
        if finding.checkpoint is None:
            return
        with st.container(gap=None, width="content"):
            if st.button("Episodes", key=f"open_{key}", type="tertiary", icon=":material/forum:"):
                _open(view, finding, scope)
            question = question_behind(view.catalog, finding, scope)
            if question and st.button(
                "What changed", key=f"why_{key}", type="tertiary", icon=":material/troubleshoot:"
            ):
                open_behaviour(view, question)


def _open(view: View, finding: Finding, scope: Scope) -> None:
    if finding.checkpoint:
        links.open_checkpoint(view, finding.checkpoint, finding.within(scope), {"signal": finding.key or ""})
