"""The open episode: its header, the keys that label it and move on, and the tabs."""

import streamlit as st

from rollout_core.analysis.listing import EpisodeList
from rollout_core.analysis.opened import Opened
from rollout_core.formats.tokens import has_tokens
from rollout_core.transcript.entries import Highlight, entries_of
from rollout_core.transcript.replay import has_states
from rollout_core.ui import notices, url
from rollout_core.ui.episodes import keys, labelling, messages, related, tokens
from rollout_core.ui.episodes.bookmark import ReadingPlace, open_or_explain, show_header
from rollout_core.ui.episodes.panes import pane
from rollout_core.ui.episodes.walking import ListWalker
from rollout_core.ui.view import View

_MOVES = (("Previous", "↑", "K", -1), ("Next", "↓", "J", 1))


def show(
    view: View, listing: EpisodeList, bookmark: ReadingPlace, highlight: Highlight | None
) -> Opened | None:
    walker = ListWalker(view.catalog, listing, bookmark)
    keys.listen(walker)
    if not bookmark.name:
        return None
    with st.container(horizontal=True, gap="xsmall", wrap=False, key="episode_header"):
        with st.container(gap="xsmall"):
            opened = open_or_explain(view, "episode", bookmark.name)
            if opened:
                show_header(view, opened)
        for title, arrow, key, direction in _MOVES:
            st.button(
                f"{arrow} `{key}`",
                key=f"episode_{title.lower()}",
                help=f"{title} episode. `?` lists the keys",
                disabled=not walker.neighbour(direction),
                on_click=keys.press,
                args=(key.lower(),),
            )
    if opened is None:
        return None
    with st.container(gap="xsmall"):
        labelling.show_bar(opened)
    tab = url.sections("tab", _tabs(opened))
    with pane(tab):
        if not bookmark.listed:
            notices.caption("The filters leave this episode out of the list.")
        match tab:
            case "Transcript":
                messages.show_transcript(view, opened, highlight)
            case "Replay":
                messages.show_replay(opened)
            case "Group":
                related.show_group(view, opened)
            case "Checkpoints":
                related.show_checkpoints(view, opened)
            case "Tokens":
                tokens.show(view, opened)
            case "Fields":
                messages.show_fields(view, opened)
            case "Raw":
                messages.show_raw(view, opened, highlight)
    return opened


def _tabs(opened: Opened) -> list[str]:
    """A tab stays while it is chosen, so that stepping through mixed episodes does not lose it."""
    fitting = {
        "Replay": has_states(entries_of(opened.episode)),
        "Tokens": opened.episode.tokens is not None or has_tokens(opened.batch),
    }
    tabs = ("Transcript", "Replay", "Group", "Checkpoints", "Tokens", "Fields", "Raw")
    return [tab for tab in tabs if fitting.get(tab, True) or tab == st.query_params.get("tab")]
