"""The page: the ranked changes, the labels and scans, and the tools."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from rollout_core.analysis.behaviour.habits import Habit
from rollout_core.analysis.behaviour.question import Question
from rollout_core.analysis.behaviour.ranking import Ranking, annotation_rows, find_changes
from rollout_core.analysis.behaviour.rows import HACK_CAVEAT, HabitChange
from rollout_core.analysis.behaviour.top import no_change_words
from rollout_core.analysis.scope import Scope
from rollout_core.errors import UsageError
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.behaviour.choices import choose_question
from rollout_core.ui.behaviour.rows import KIND_NAMES, send_style, show_row
from rollout_core.ui.behaviour.tools import show_tools
from rollout_core.ui.progress import DumpProgress
from rollout_core.ui.scope import require_match, show_gaps
from rollout_core.ui.tables import as_csv
from rollout_core.ui.view import View

_SHOWN_FIRST = 12
_FEW_FILES = 20  # left to index, as when Follow finds a new dump
_ALL, _REWARDED, _TOOLS = "All changes", "Rising and rewarded", "Tools table"


def show(view: View) -> None:
    send_style()
    done, total = view.workspace.indexing or (0, 0)
    if view.partial and total - done > _FEW_FILES:
        notices.info("The changes appear once indexing has finished. Compare fills in meanwhile.")
        return
    question, reason = choose_question(view)
    scope = Scope(tuple(dict.fromkeys(question.a.runs + question.b.runs)), question.envs)
    require_match(view, scope)
    show_gaps(view, scope)
    progress = DumpProgress("Reading text, once")
    try:
        with st.spinner("Comparing…"):
            ranking = view.snapshot.compute(find_changes, question, progress)
    except UsageError as fault:
        notices.info(f"{fault}.")
        return
    finally:
        progress.clear()
    with st.container(gap="xxsmall"):
        notices.heading(str(question))
        notices.caption(ranking.coverage[0], *ranking.sampling, reason)
    notices.warning(*ranking.cautions)
    section = _choose_section(ranking)
    if section == _TOOLS:
        show_tools(view, question)
        return
    _show_changes(view, [change for change in ranking.changes if _belongs(change, section)], ranking)
    if section == _ALL and view.catalog.provided.kinds():
        _show_annotations(view, question, ranking)


def _choose_section(ranking: Ranking) -> str:
    kinds = {change.kind for change in ranking.changes}
    sections = [_ALL] + [_REWARDED] * any(change.is_rising_and_rewarded for change in ranking.changes)
    sections += [name for kind, name in KIND_NAMES.items() if kind in kinds and len(kinds) > 1]
    sections += [_TOOLS] * ranking.has_tools
    return url.sections("kind", sections, resets=("all",)) if len(sections) > 1 else _ALL


def _belongs(change: HabitChange, section: str) -> bool:
    return section in (_ALL, KIND_NAMES[change.kind]) or (
        section == _REWARDED and change.is_rising_and_rewarded
    )


def _show_changes(view: View, changes: Sequence[HabitChange], ranking: Ranking) -> None:
    if not changes:
        notices.info(no_change_words(ranking), " ".join(ranking.coverage[1:]))
        return
    shown = changes if st.query_params.get("all") == "1" else changes[:_SHOWN_FIRST]
    with st.container(gap="xsmall"):
        if any(change.is_rising_and_rewarded for change in shown):
            notices.caption(HACK_CAVEAT)
        for place, change in enumerate(shown):
            show_row(view, change, str(place))
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        if len(changes) > _SHOWN_FIRST:
            url.toggle(f"Show all {len(changes)}", "all")
        st.download_button(
            "CSV",
            lambda: as_csv(pd.DataFrame([change.record() for change in changes])),
            "changes.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
            type="tertiary",
        )
    notices.caption(
        "The strongest comes first. Intervals are clustered by problem; tests allow for all that was tried.",
        *ranking.coverage[1:],
    )


def _show_annotations(view: View, question: Question, ranking: Ranking) -> None:
    """Those that the ranked list lacks."""
    listed = {change.name for change in ranking.changes if change.kind in ("label", "scan")}
    rows = [row for row in view.snapshot.compute(annotation_rows, question) if row.name not in listed]
    if not rows:
        return
    notices.heading(f"{'Other l' if listed else 'L'}abels and scans")
    with st.container(gap="xsmall"):
        notices.caption("These did not change by enough to be ranked above.")
        for place, row in enumerate(rows):
            if isinstance(row, Habit):
                known = count_of(int(pd.notna(row.values).sum()), "episode")
                notices.caption(f"{row.name} has a value for {known}, but one side has too few, or none.")
            else:
                show_row(view, row, f"annotation_{place}")
