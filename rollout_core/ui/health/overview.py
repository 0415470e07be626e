"""The page in two stages, so that what the index knows does not wait for the dumps' text."""

from pathlib import Path

import streamlit as st

from rollout_core.analysis.health.diagnosis import diagnose_dumps, diagnose_index, diagnose_logs
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import SEEDS_CAVEAT, method_notes
from rollout_core.ui import notices
from rollout_core.ui.health.findings import show_findings
from rollout_core.ui.health.signals import MOST_AT_ONCE, SignalBoard, show_numbers
from rollout_core.ui.progress import DumpProgress
from rollout_core.ui.scope import choose_envs, choose_runs, require_match, show_gaps, without_probes
from rollout_core.ui.streamlit_hooks import use_style_sheet
from rollout_core.ui.trainer_logs import show_trainer_curves
from rollout_core.ui.view import View

_FEW_FILES = 20  # left to index, as when Follow finds a new dump
_MOST_WHILE_INDEXING = 100_000  # episodes; working on more every second would hold the indexing up


def show(view: View) -> None:
    use_style_sheet(Path(__file__).with_name("style.css"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = Scope(choose_runs(view), choose_envs(view))
    require_match(view, chosen)
    scope = chosen if chosen.runs else without_probes(view, chosen)
    if scope != chosen:
        notices.caption("Saved probes are left out, unless chosen as runs.")
    done, total = view.workspace.indexing or (0, 0)
    indexing = view.partial and total - done > _FEW_FILES
    if indexing and (total > MOST_AT_ONCE or len(view.catalog) > _MOST_WHILE_INDEXING):
        notices.info("The signals appear once indexing has finished. Compare fills in meanwhile.")
        return
    # Two places, since what is drawn over a longer list leaves its end standing.
    early, findings = st.empty(), st.empty()
    progress = DumpProgress("Reading text and tokens, once")
    show_gaps(view, scope)
    faults = st.container()
    diagnosis = view.snapshot.compute(diagnose_index, scope)
    diagnosis = diagnosis.joined(view.snapshot.compute(diagnose_logs, chosen, view.logs))
    # Where the whole is already known, drawing a part of it first would only flicker.
    showing = (id(view.snapshot), scope)
    if st.session_state.get("health_shown") != showing:
        with early.container():
            show_findings(view, diagnosis, scope, complete=False)
    show_trainer_curves(view, chosen.runs, every_quantity=True)
    board = SignalBoard(view, scope)
    board.add(diagnosis.curves)
    if not indexing:
        from_dumps = view.snapshot.compute(diagnose_dumps, scope, progress)
        progress.clear()
        diagnosis = diagnosis.joined(from_dumps)
        st.session_state.health_shown = showing
        early.empty()
        with findings.container():
            show_findings(view, diagnosis, scope, complete=True)
        board.add(from_dumps.curves)
        board.finish(diagnosis)
    with faults:
        notices.warning(*diagnosis.warnings)
    show_numbers(view, diagnosis, scope)
    notices.caption(
        *view.snapshot.compute(method_notes, scope.runs or tuple(view.catalog.runs)), SEEDS_CAVEAT
    )
