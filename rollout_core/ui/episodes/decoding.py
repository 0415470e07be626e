"""The tokenizer that the server was started with, and the text that it gives to token ids."""

from typing import Any

import streamlit as st

from rollout_core.analysis.opened import Opened
from rollout_core.episode import Episode
from rollout_core.errors import LensError
from rollout_core.formats.tokens import contradicts_text, lacks_response, load_tokenizer, with_decoded_text
from rollout_core.ui import notices
from rollout_core.ui.view import View

_RETRY_AFTER = 3600  # seconds


def tokenizer_for(view: View, opened: Opened) -> Any:
    """None where there is none to use. The page is told why, and what to do."""
    if view.launch.tokenizer is None:
        notices.info(
            "To read the token ids as text, start again with --tokenizer and the model's hub name or folder."
        )
        return None
    tokenizer = _load(view.launch.tokenizer)
    if isinstance(tokenizer, LensError):
        notices.error(f"The ids are not decoded: {tokenizer}.")
        return None
    if opened.batch and contradicts_text(opened.episode, opened.batch, tokenizer):
        notices.warning(
            f"With {view.launch.tokenizer} the ids do not spell this dump's own text. "
            "It is probably another model's tokenizer, and what it decodes is wrong."
        )
    return tokenizer


def quiet_tokenizer(view: View) -> Any:
    """None where there is none to use. The open episode says why."""
    tokenizer = _load(view.launch.tokenizer) if view.launch.tokenizer else None
    return None if isinstance(tokenizer, LensError) else tokenizer


def readable(view: View, opened: Opened) -> Episode:
    """The episode, with its response decoded where the dump holds that only as ids."""
    if not lacks_response(opened.episode, opened.batch):
        return opened.episode
    tokenizer = tokenizer_for(view, opened)
    if tokenizer is None:
        return opened.episode
    notices.caption(f"The response is decoded from token ids with {view.launch.tokenizer}.")
    return with_decoded_text(opened.episode, opened.batch, tokenizer)


@st.cache_resource(max_entries=1, ttl=_RETRY_AFTER, show_spinner="Loading the tokenizer…")
def _load(name: str) -> Any:
    """A failure is remembered too, or every click would wait for the hub."""
    try:
        return load_tokenizer(name)
    except LensError as fault:
        return fault
