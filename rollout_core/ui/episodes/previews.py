"""A line of text for each episode of a table: its match in a search, else its last words."""

import contextlib
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import streamlit as st

from rollout_core.analysis.readable import Readable, readable_episodes
from rollout_core.catalog.search import Query
from rollout_core.errors import ReadError
from rollout_core.transcript.entries import Highlight, searched_texts, texts_of
from rollout_core.transcript.markup import element, label, match_spans
from rollout_core.ui.episodes.decoding import quiet_tokenizer
from rollout_core.ui.view import View

_LENGTH = 160  # characters
_BEFORE_MATCH = 14
_MOST_REMEMBERED = 5000


def previews(view: View, ids: Sequence[int], query: Query | None = None) -> Iterator[dict[int, str]]:
    """HTML by id: first what is remembered, then more with each dump, since some take long to open."""
    catalog, remembered = view.catalog, _remembered()
    if len(remembered) > _MOST_REMEMBERED:
        remembered.clear()
    keys = {at: (catalog.key_of(at), query, view.launch.tokenizer) for at in ids}
    lines = {at: line for at, key in keys.items() if (line := remembered.get(key)) is not None}
    missing = np.array([at for at in ids if at not in lines], dtype=np.int64)
    yield lines
    highlight = Highlight(query.pattern(), query.role) if query else None
    for code in dict.fromkeys(catalog.columns.dump[missing].tolist()):
        members = missing[catalog.columns.dump[missing] == code]
        with contextlib.suppress(ReadError):  # opening one of them gives the cause
            readables = readable_episodes(catalog, members, quiet_tokenizer(view))
            for at, readable in zip(members.tolist(), readables, strict=True):
                lines[at] = remembered[keys[at]] = _line_html(readable, highlight)
        yield lines


@st.cache_resource
def _remembered() -> dict[Hashable, str]:
    return {}


def _line_html(readable: Readable, highlight: Highlight | None) -> str:
    episode, has_reply = readable
    for message in [*episode.messages, *filter(None, [episode.final_state])] if highlight else ():
        for text in searched_texts(message):
            if spans := match_spans(highlight and highlight.pattern_for(message), text):
                return _match_html(text, *spans[0])
    messages = [message for message in episode.messages if message.role == "assistant" or not has_reply]
    said = (" ".join(part[-_LENGTH:] for part in texts_of(message)).split() for message in reversed(messages))
    text = " ".join(next(filter(None, said), []))[-_LENGTH:]
    return element("ep-line ep-ending", f"<bdi>{label(text)}</bdi>", tag="span", title=text)


def _match_html(text: str, start: int, stop: int) -> str:
    pieces = (
        text[max(start - _BEFORE_MATCH, 0) : start],
        text[start:stop][:_LENGTH],
        text[stop : stop + _LENGTH],
    )
    before, match, after = (label(piece.replace("\n", " ")) for piece in pieces)
    return element(
        "ep-line", "…" * (start > _BEFORE_MATCH), before, f"<mark>{match}</mark>", after, tag="span"
    )
