"""The page's URL, and HTML that changes it when clicked. docs/episodes.md lists the parameters."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import streamlit as st

from rollout_core.analysis.opened import pinned
from rollout_core.transcript.html import stylesheet
from rollout_core.ui.episodes import keys
from rollout_core.ui.streamlit_hooks import with_hooks
from rollout_core.ui.view import current_view

Changes = Mapping[str, str | Sequence[str]]

FILTERS = (
    *("run", "step", "env", "split", "outcome", "dump", "problem", "fate", "where", "signal"),
    *("q", "regex", "nocase", "role"),
)
PLACE = ("episode", "key", "versus", "message")  # where the reader is, which a new filter or order gives up
_OWN = (*FILTERS, *PLACE, "sort", "tab", "colour", "view", "scan", "name")
_HERE = Path(__file__).parent
_CLICKS = "episode_clicks"


def prepare_page() -> None:
    """Send the styles, and the script that reports clicks and keys and fits the panes to the window."""
    st.html(f"<style>{stylesheet()}{with_hooks(_HERE / 'style.css')}</style>")
    script = st.components.v2.component(_CLICKS, js=with_hooks(_HERE / "page.js"))
    script(key=_CLICKS, on_go_change=_follow_click, on_press_change=_follow_presses)
    keys.show_outcome()


def change(changes: Changes) -> None:
    """Set parameters, and remove the empty ones, as one step in the browser's history."""
    wanted = {name: [value] if isinstance(value, str) else list(value) for name, value in changes.items()}
    for name in wanted.keys() & {"episode", "versus"}:
        wanted[name] = [pinned(current_view().catalog, value) for value in wanted[name]]
    st.query_params.update({name: list(filter(None, values)) for name, values in wanted.items()})


def from_the_top(changes: Changes) -> Changes:
    return dict.fromkeys(PLACE, "") | dict(changes)


def opening(name: str) -> Changes:
    return from_the_top({"episode": name})


def go(changes: Changes, *, tab_stop: bool = True) -> str:
    """The attributes of an element that makes these changes when clicked."""
    query = urlencode({name: value or "" for name, value in changes.items()}, doseq=True)
    return f'data-go="{escape(query)}" tabindex="{0 if tab_stop else -1}"'


def link(
    content: str, changes: Changes, css_class: str = "ep-link", title: str = "", *, tab_stop: bool = True
) -> str:
    """`content` and `title` are HTML already."""
    attributes = f'class="{css_class}" role="link" title="{title}" {go(changes, tab_stop=tab_stop)}'
    return f"<span {attributes}>{content}</span>"


def _follow_presses() -> None:
    keys.take(st.session_state[_CLICKS].get("press"))


def _follow_click() -> None:
    query = parse_qs(str(st.session_state[_CLICKS].get("go") or ""), keep_blank_values=True)
    change({name: values for name, values in query.items() if name in _OWN})
