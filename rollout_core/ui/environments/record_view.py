"""A played episode: its conversation, and how it came out."""

from collections.abc import Mapping

import streamlit as st

from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.probe import as_episode
from rollout_core.probe.record import Record
from rollout_core.probe.rows import to_row
from rollout_core.text import count_of, number, shorten
from rollout_core.transcript.entries import entries_of
from rollout_core.transcript.html import Options, messages_html
from rollout_core.transcript.markup import element, verbatim
from rollout_core.ui import notices
from rollout_core.ui.environments.markup import goal_html, text_html

_LONGEST_ACTION = 5000  # characters


def show_conversation(record: Record, *, with_system: bool = True) -> None:
    entries = entries_of(as_episode(to_row(record), ReaderNotes()))
    shown = [entry for entry in entries if with_system or entry.message.role != "system"]
    st.html(element("ep-episode", messages_html(shown, Options())))
    if (action := record.refused_action) is not None:
        notices.heading(f"Turn {len(record.turns) + 1}: the action that failed")
        # What crashes a step is often nothing that can be seen.
        visible = action if action.strip() and action.isprintable() else ascii(action)
        st.html(text_html(shorten(visible, _LONGEST_ACTION)))


def show_outcome(record: Record, *, over: bool = True) -> None:
    turns = count_of(len(record.turns), "turn")
    if record.error:
        notices.error(f"An error, so success and reward are unknown. {record.error}")
    else:
        outcome = f"{record.outcome[0].upper()}{record.outcome[1:]}" if over else "Not over"
        notices.sentence(f"{outcome} after {turns}")
        notices.heading(f"Reward {number(record.reward)}")
    cut = [str(turn) for turn, reply in enumerate(record.replies, 1) if reply.cut]
    dropped = [turn for turn, reply in enumerate(record.replies, 1) if reply.dropped_context]
    notices.warning(
        f"The reply was cut at the length limit in turn {', '.join(cut)}." if cut else "",
        f"The server seems to have dropped context in turn {dropped[0]}." if dropped else "",
    )


def show_parts(columns: Mapping[str, Mapping[str, float]]) -> None:
    """Each column has a title, and a value for some of the reward's parts."""
    names = list(dict.fromkeys(name for parts in columns.values() for name in parts))
    head = "".join(f"<th>{title}</th>" for title in ("", *columns)) if len(columns) > 1 else ""
    rows = [[verbatim(name), *(number(parts.get(name)) for parts in columns.values())] for name in names]
    body = "".join(f"<tr><td>{'</td><td>'.join(cells)}</td></tr>" for cells in rows)
    if names:
        st.html(f'<table class="lens-parts"><tr>{head}</tr>{body}</table>')


def show_goal(record: Record) -> None:
    if record.goal:
        notices.heading("Hidden goal")
        st.html(goal_html(record.goal))
