"""The top changes between two sides, as a part of another page."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from rollout_core.analysis.behaviour.question import Period, Question
from rollout_core.analysis.behaviour.ranking import find_changes
from rollout_core.analysis.behaviour.rows import HACK_CAVEAT
from rollout_core.analysis.behaviour.top import no_change_words, top_of
from rollout_core.analysis.methods import methods_of
from rollout_core.analysis.scope import Scope
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import count_of
from rollout_core.ui import links, notices
from rollout_core.ui.behaviour.choices import address_of
from rollout_core.ui.behaviour.rows import send_style, show_row
from rollout_core.ui.progress import DumpProgress
from rollout_core.ui.view import View


def show_top_changes(view: View, a: Sequence[Checkpoint], b: Sequence[Checkpoint], scope: Scope) -> None:
    if set(a).isdisjoint(b):
        notices.heading("How the behaviour differs")
        show_top_of(view, Question(_period(view, a), _period(view, b), scope.envs), "pair")


def show_top_of(view: View, question: Question, key: str) -> None:
    send_style()
    progress = DumpProgress("Reading text, once")
    ranking = view.snapshot.compute(find_changes, question, progress, history=False)
    progress.clear()
    top = top_of(ranking)
    with st.container(gap="xsmall"):
        notices.warning(*ranking.cautions)
        for place, change in enumerate(top):
            show_row(view, change, f"{key}_{place}", brief=True)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            rewarded = any(change.is_rising_and_rewarded for change in top)
            notices.caption(no_change_words(ranking) * (not top), HACK_CAVEAT * rewarded, *ranking.sampling)
            words = (
                f"All {count_of(len(ranking.changes), 'change')}"
                if len(ranking.changes) > len(top)
                else "Behaviour"
            )
            if st.button(words, key=f"behaviour_of_{key}", type="tertiary", icon=":material/troubleshoot:"):
                open_behaviour(view, question)


def open_behaviour(view: View, question: Question) -> NoReturn:
    links.go_to(view, "behaviour", address_of(view.catalog, question))


def _period(view: View, checkpoints: Sequence[Checkpoint]) -> Period:
    """Several seeds go by their method's name."""
    period = Period(tuple(checkpoints))
    methods = methods_of(view.catalog, Scope(period.runs))
    return period._replace(label=methods[0].label) if len(methods) == 1 < len(period.runs) else period
