"""The open episode: its header, the keys that move on, and the tabs."""

import streamlit as st

from rollout_core.analysis.opened import Opened
from rollout_core.formats.tokens import has_tokens
from rollout_core.transcript.entries import entries_of
from rollout_core.transcript.header import header_html
from rollout_core.transcript.replay import has_states
from rollout_core.ui import notices, url
from rollout_core.ui.episodes import messages, related, tokens
from rollout_core.ui.episodes.address import change, opening
from rollout_core.ui.episodes.bookmark import Bookmark, open_or_explain
from rollout_core.ui.episodes.panes import pane
from rollout_core.ui.episodes.results import Results
from rollout_core.ui.links import episode_name
from rollout_core.ui.view import View

_KEYS = (("Previous", "K", -1), ("Next", "J", 1))


def show(view: View, results: Results, bookmark: Bookmark) -> Opened | None:
    if not bookmark.name:
        return None
    with st.container(horizontal=True, gap="xsmall", wrap=False, key="episode_header"):
        with st.container(gap="xsmall"):
            opened = open_or_explain(view, "episode", bookmark.name)
            if opened:
                st.html(header_html(opened.episode, opened.dump.rule.words))
        _show_keys(view, results, bookmark)
    if opened is None:
        return None
    tab = url.sections("tab", _tabs(opened))
    with pane(tab):
        if not bookmark.listed:
            notices.caption("The filters leave this episode out of the list.")
        match tab:
            case "Transcript":
                messages.show_transcript(view, opened, results.highlight)
            case "Replay":
                messages.show_replay(opened)
            case "Group":
                related.show_group(view, opened)
            case "Checkpoints":
                related.show_checkpoints(view, opened)
            case "Tokens":
                tokens.show(view, opened)
            case "Fields":
                messages.show_fields(opened)
            case "Raw":
                messages.show_raw(view, opened, results.highlight)
    return opened


def _tabs(opened: Opened) -> list[str]:
    """A tab stays while it is chosen, so that stepping through mixed episodes does not lose it."""
    fitting = {"Replay": has_states(entries_of(opened.episode)), "Tokens": has_tokens(opened.batch)}
    tabs = ("Transcript", "Replay", "Group", "Checkpoints", "Tokens", "Fields", "Raw")
    return [tab for tab in tabs if fitting.get(tab, True) or tab == st.query_params.get("tab")]


def _show_keys(view: View, results: Results, bookmark: Bookmark) -> None:
    ids = results.listing.ids
    for title, key, direction in _KEYS:
        position = bookmark.position + direction * bookmark.listed
        name = episode_name(view.catalog, int(ids[position])) if 0 <= position < len(ids) else ""
        st.button(
            "↑" if direction < 0 else "↓",
            key=f"episode_{title.lower()}",
            help=f"{title} episode",
            shortcut=key,
            disabled=not name,
            on_click=change,
            args=(opening(name),),
        )
