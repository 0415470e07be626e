"""The tabs that show an episode's own content: transcript, replay, fields and raw text."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any

import streamlit as st

from rollout_core.analysis.opened import Opened
from rollout_core.dataproto import plain
from rollout_core.dump import COLUMNS
from rollout_core.episode import Episode
from rollout_core.text import count_of
from rollout_core.transcript.entries import Highlight, entries_of, pages_of
from rollout_core.transcript.header import explanation_html
from rollout_core.transcript.html import Options, messages_html
from rollout_core.transcript.markup import element
from rollout_core.transcript.raw import page_holding, raw_html, raw_pages, whole_record
from rollout_core.transcript.replay import has_states, move_html, moves_of
from rollout_core.ui import notices
from rollout_core.ui.episodes.address import change, link, opening
from rollout_core.ui.episodes.decoding import readable
from rollout_core.ui.episodes.panes import choose_page, pager_html, revealing
from rollout_core.ui.episodes.remarks import note_tool, remarks_on
from rollout_core.ui.view import View
from rollout_core.values import as_step, digest

_MOST_FIELD_VALUES = 5000
_MOST_MATCH_LINKS = 20
_LONGEST_TREE = 500_000  # characters
_LONGEST_BLIND_TEXT = 1_000_000  # characters; there is no Raw tab to read the rest in
_LARGEST_EXACT = 2**53  # a browser rounds whole numbers beyond it
_SHOWN_ELSEWHERE = ("messages", "turn_rewards", "final_state", "length")
_TURNS_GUESSED = (
    "This file holds the conversation as one text, split here at lines such as “user”. It cannot show "
    "whether the model wrote such a line, or a tool's reply, itself."
)


def show_transcript(view: View, opened: Opened, highlight: Highlight | None, *, blind: bool = False) -> None:
    """`blind` leaves out all that people and scans have said of the episode."""
    episode = readable(view, opened)
    entries = entries_of(episode)
    is_split = opened.dump.info.traits.guesses_turns and _has_turns_after_reply(episode)
    notices.caption(*opened.dump.info.remarks, _TURNS_GUESSED * is_split)
    matching = [entry.number for entry in entries if highlight and highlight.finds(entry.message)]
    pages, asked = pages_of(entries), asked_message(len(entries))
    page = show_pages(pages, (asked or next(iter(matching), 1)) - 1)
    content, options = [_matches_html(matching)], Options(longest=_LONGEST_BLIND_TEXT)
    if not blind:
        remarks = remarks_on(episode.key, len(entries))
        content.append(remarks.on_whole)
        options = options_for(opened, highlight)._replace(
            remarks=remarks.on_messages, cited=remarks.cited, tools=note_tool
        )
    content.append(explanation_html(episode) * (page.start == 0))
    content.append(messages_html(entries[page.start : page.stop], options))
    if page.stop < len(entries):
        content.append(link(f"Continue with message {page.stop + 1:,}", {"message": str(page.stop + 1)}))
    target = f'[data-message="{asked}"]' if asked else "mark"
    if asked == page.start + 1:  # stay at the top, where the goal and the matches are
        target = ""
    st.html(revealing(element("ep-episode", *content), target))


def _has_turns_after_reply(episode: Episode) -> bool:
    roles = [message.role for message in episode.messages]
    return "assistant" in roles[:-1]


def asked_message(messages: int) -> int | None:
    asked = st.query_params.get("message")
    number = as_step(asked)
    if number is not None and 1 <= number <= messages:
        return number
    if asked:
        notices.warning(f"There is no message {asked}: the last is {messages:,}.")
    return None


def show_pages(pages: Sequence[range], position: int) -> range:
    """The page that holds a message, with a way to the others."""
    chosen = next((number for number, page in enumerate(pages) if position in page), 0)
    if pager := pager_html(chosen, len(pages), lambda page: {"message": str(pages[page].start + 1)}):
        span = f"Messages {pages[chosen].start + 1:,}–{pages[chosen].stop:,} of {pages[-1].stop:,}"
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(element("ep-bar-row", element("lens-caption", span), pager))
            st.text_input(
                "Go to message",
                key="jump",
                on_change=_jump,
                placeholder="Go to…",
                label_visibility="collapsed",
                width=80,
            )
    return pages[chosen]


def options_for(opened: Opened, highlight: Highlight | None) -> Options:
    def link_to_rest(number: int) -> str:
        return link("Read all of it", {**opening(opened.name), "tab": "Raw", "message": str(number)})

    return Options(highlight, link_to_rest=link_to_rest)


def show_replay(opened: Opened) -> None:
    entries = entries_of(opened.episode)
    if not has_states(entries):
        notices.info("This episode's states are neither grids nor images.")
        return
    moves = moves_of(entries)
    title = "Turn" if moves[0].reply.turn else "Reply"
    turn = st.slider(title, 1, len(moves), key=f"turn_{digest(opened.name)}") if len(moves) > 1 else 1
    st.html(move_html(moves[turn - 1]))


def show_fields(view: View, opened: Opened) -> None:
    episode = opened.episode
    _show_download(readable(view, opened))
    notices.caption(f"Format: {opened.dump.info.format}. Success is {opened.dump.rule.words}.")
    names = dict.fromkeys(name for name in ("fields", *COLUMNS) if name not in _SHOWN_ELSEWHERE)
    record = plain({name: getattr(episode, name) for name in names}, max_items=_MOST_FIELD_VALUES)
    shown = _with_long_numbers_as_text(record)
    tree = json.dumps(shown)
    if len(tree) > _LONGEST_TREE:
        notices.info("The fields are too large to show. The download has them.")
        return
    if shown != record:
        notices.caption("Very long whole numbers are in quotes, so that every digit shows.")
    st.json(tree, expanded=3)


def show_raw(view: View, opened: Opened, highlight: Highlight | None) -> None:
    episode = readable(view, opened)
    entries = entries_of(episode)
    pages, asked = raw_pages(entries), asked_message(len(entries))
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        _show_download(episode)
        first = page_holding(pages, asked, highlight)
        page = choose_page(f"raw {opened.name} {asked} {first}", len(pages), first)
    message = f'[data-message="{asked}"]'
    targets = (f"{message} .ep-rest mark", f"{message} .ep-rest", f"{message} mark", message)
    st.html(revealing(raw_html(pages[page], highlight), "|".join(targets) if asked else "mark"))


def _with_long_numbers_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_long_numbers_as_text(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_long_numbers_as_text, value))
    return str(value) if isinstance(value, int) and abs(value) >= _LARGEST_EXACT else value


def _jump() -> None:
    change({"message": st.session_state.jump.replace(",", "").strip()})
    st.session_state.jump = ""


def _matches_html(numbers: Sequence[int]) -> str:
    if len(numbers) < 2:
        return ""
    links = [link(f"{number:,}", {"message": str(number)}) for number in numbers[:_MOST_MATCH_LINKS]]
    more = " …" * (len(numbers) > _MOST_MATCH_LINKS)
    return element("ep-note", f"{count_of(len(numbers), 'message')} match: {', '.join(links)}{more}")


def _show_download(episode: Episode) -> None:
    stem = re.sub(r"[^\w.-]+", "_", episode.dump, flags=re.ASCII)[-100:]
    st.download_button(
        "Download as JSON",
        functools.partial(_as_json, episode),
        f"{stem}-{episode.index}.json",
        "application/json",
        on_click="ignore",
        icon=":material/download:",
        type="tertiary",
    )


def _as_json(episode: Episode) -> str:
    return json.dumps(whole_record(episode), ensure_ascii=False, indent=2)
