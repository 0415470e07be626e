"""Two episodes side by side, across the whole page."""

import streamlit as st

from rollout_core.transcript.difference import first_difference, pair_html
from rollout_core.transcript.entries import Highlight, entries_of, pages_of
from rollout_core.transcript.header import explanation_html
from rollout_core.transcript.markup import element
from rollout_core.ui import notices
from rollout_core.ui.episodes.address import change
from rollout_core.ui.episodes.bookmark import open_or_explain, show_header
from rollout_core.ui.episodes.decoding import readable
from rollout_core.ui.episodes.messages import asked_message, options_for, show_pages
from rollout_core.ui.episodes.panes import pane, revealing
from rollout_core.ui.view import View


def show(view: View, left: str, right: str, highlight: Highlight | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        closing = {"versus": "", "message": ""}
        st.button(
            "Back to the list", icon=":material/arrow_back:", shortcut="Esc", on_click=change, args=(closing,)
        )
        st.button(
            "Swap", icon=":material/swap_horiz:", on_click=change, args=({"episode": right, "versus": left},)
        )
        remark = st.container()
    sides = []
    for column, parameter, name in zip(st.columns(2), ("episode", "versus"), (left, right), strict=True):
        with column.container(gap="xsmall"):
            if opened := open_or_explain(view, parameter, name):
                show_header(view, opened)
                sides.append((opened, entries_of(readable(view, opened))))
    if len(sides) < 2:
        return
    (one, ours), (other, theirs) = sides
    difference = first_difference(ours, theirs)
    with remark:
        if (
            None not in (one.episode.problem, other.episode.problem)
            and one.episode.problem != other.episode.problem
        ):
            notices.caption("These are episodes of different problems.")
        elif difference is None:
            notices.caption("The messages shown are the same in both.")
    with pane("versus"):
        asked = asked_message(max(len(ours), len(theirs)))
        page = show_pages(
            pages_of(ours, theirs), asked - 1 if asked else difference.position if difference else 0
        )
        facts = element("ep-pair", *(element("", explanation_html(side.episode)) for side in (one, other)))
        pairs = pair_html(
            [(entries, options_for(side, highlight)) for side, entries in sides], page, difference
        )
        st.html(revealing(element("ep-episode", facts, pairs), ".ep-parting, .ep-divider"))
