"""Key presses, which page.js sends in batches, and the list of keys."""

import json
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import streamlit as st

from rollout_core.errors import LensError
from rollout_core.transcript.markup import element
from rollout_core.ui import notices
from rollout_core.values import as_list, as_mapping

# Is given a key, or the name of an action and then its arguments.
Handler = Callable[..., None]

_HANDLER, _TAKEN, _HELP, _FAULT = "keys_handler", "keys_taken", "keys_help", "keys_fault"
_KEYS = (
    ("J, K", "the next and the previous episode"),
    ("Y, N", "label the open episode yes or no, and move on"),
    ("S", "while checking a judge: you cannot tell"),
    ("U", "undo your last label or note"),
    ("Space, PageDown", "scroll the open episode"),
    ("Tab, ↑, ↓, Enter", "reach the list, move in it, and open a row"),
    ("Esc", "leave the side-by-side view"),
    ("?", "this list"),
)


def listen(handler: Handler | None) -> None:
    """The handler acts on the page as it was last drawn, before the next run."""
    st.session_state[_HANDLER] = handler


def press(key: str, *arguments: Any) -> None:
    if key == "?":
        st.session_state[_HELP] = True
    elif (handler := st.session_state.get(_HANDLER)) and _FAULT not in st.session_state:
        try:
            handler(key, *arguments)
        except LensError as fault:  # the presses after it were meant for the episodes after it
            st.session_state[_FAULT] = str(fault)


def take(batch: Any) -> None:
    batch = as_mapping(batch)
    if batch.get("id") and batch["id"] != st.session_state.get(_TAKEN):
        st.session_state[_TAKEN] = batch["id"]
        for words in as_list(batch.get("presses")):
            if as_list(words):
                press(*words)


def show_outcome() -> None:
    """Tell page.js which batch was taken, and the user what went wrong with it."""
    with st.container(key="keys_receipt"):
        st.html(f'<div data-taken="{escape(str(st.session_state.get(_TAKEN)))}"></div>')
    with st.container():
        notices.error(st.session_state.pop(_FAULT, ""))
        if st.session_state.pop(_HELP, False):
            _show_keys()


def action(content: str, words: Sequence[Any], css_class: str, title: str) -> str:
    """An element whose click reaches the handler as `words`. `content` and `title` are HTML already."""
    attributes = f'role="button" title="{title}" data-press="{escape(json.dumps(words))}"'
    return f'<span class="{css_class}" {attributes}>{content}</span>'


@st.dialog("Keys")
def _show_keys() -> None:
    rows = (f"<dt>{keys}</dt><dd>{effect}</dd>" for keys, effect in _KEYS)
    st.container(key="episode_dialog").html(element("ep-explanation ep-keys", *rows, tag="dl"))
