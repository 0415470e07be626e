"""Giving labels and notes, and taking them back."""

from typing import NamedTuple

import streamlit as st

from rollout_core.analysis.opened import Opened
from rollout_core.annotations import labels
from rollout_core.annotations.labels import Label, Slot
from rollout_core.annotations.names import checked_name
from rollout_core.annotations.store import AnnotationStoreError
from rollout_core.errors import LensError
from rollout_core.text import shorten
from rollout_core.transcript.entries import entries_of
from rollout_core.ui import notices, url
from rollout_core.ui.episodes import keys
from rollout_core.ui.opened_folders import hash_in
from rollout_core.ui.server import may_write

READ_ONLY = (
    "This server can be reached from other machines and has no token, so nobody can write labels or start "
    "scans here. Start it with --token to allow that."
)
_DONE, _NOTING, _AUTHOR = "labels_done", "labels_noting", "labels_author"
_ANSWERS = {"Yes": True, "No": False}


class Done(NamedTuple):
    change: int
    episode: str  # its name
    words: str


def require_writing() -> None:
    if not may_write():
        raise LensError(READ_ONLY)


def save(label: Label, episode: str, words: str) -> None:
    """`episode` is the name of the label's episode, and `words` say what was done."""
    require_writing()
    signed = label._replace(author=st.session_state.get(_AUTHOR))
    change = labels.save([labels.credited(signed, labels.labels_on([label.key]))])
    _done_here().append(Done(change, episode, words))


def give(key: str, name: str, value: bool, episode: str) -> None:
    """A note that the label already has stays."""
    name = labels.spelled(name)
    save(Label(key, name, value, _note_in((key, name, None))), episode, "yes" if value else "no")


def _note_in(slot: Slot) -> str | None:
    return next((label.note for label in labels.labels_on([slot[0]]) if label.slot == slot), None)


def undo() -> Done | None:
    """This browser's own last change, whatever others have done since."""
    require_writing()
    if not (done := _done_here()):
        return None
    labels.undo(done[-1].change)
    return done.pop()


def _done_here() -> list[Done]:
    """In the folder that is open: a change to an episode that cannot be shown must not be undone."""
    by_folder: dict[str, list[Done]] = st.session_state.setdefault(_DONE, {})
    return by_folder.setdefault(hash_in(st.session_state.folder), [])


def begin_note(episode: str, message: int | None) -> None:
    require_writing()
    st.session_state[_NOTING] = episode, message


def show_bar(opened: Opened) -> None:
    if not may_write():
        notices.caption("Labels are read-only here. Start the server with --token to write them.")
        return
    try:
        names = labels.label_names()
    except AnnotationStoreError:
        return  # the transcript says why
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center", key="label_bar"):
        name = _choose_name(names)
        if name:
            for title in _ANSWERS:
                key_button(title, title[0], about="Label this episode, and move on")
        st.button(
            "Note", key="episode_note", icon=":material/edit_note:", on_click=keys.press, args=("note",)
        )
        show_undo()
    episode, message = st.session_state.get(_NOTING, (None, None))
    if episode == opened.name:
        _edit_note(opened, name, message)


def key_button(title: str, key: str, about: str | None = None, *, disabled: bool = False) -> None:
    """A button that does what a key does. `title` is our own."""
    st.button(
        f"{title} `{key}`",
        key=f"episode_key_{key.lower()}",
        help=about,
        disabled=disabled,
        on_click=keys.press,
        args=(key.lower(),),
    )


def show_undo() -> None:
    if done := _done_here():
        key_button("Undo", "U")
        index = done[-1].episode.rpartition(":")[2].partition("~")[0]
        notices.caption(f"Saved: {done[-1].words}{f' on #{index}' * bool(index)}.")


def _choose_name(names: list[str]) -> str | None:
    asked = st.query_params.get("label") or None
    st.selectbox(
        "Label",
        list(dict.fromkeys([*names, *filter(None, [asked])])),
        None,
        placeholder="Label as… type a name",
        accept_new_options=True,
        label_visibility="collapsed",
        width=200,
        **url.bind_clearable("label", asked, lambda chosen: url.write("label", chosen)),
    )
    try:
        return asked and checked_name(asked)
    except LensError as fault:
        notices.error(f"{fault}.")
        return None


def _end_note() -> None:
    st.session_state.pop(_NOTING, None)


@st.dialog("Note", on_dismiss=_end_note)
def _edit_note(opened: Opened, name: str | None, first: int | None) -> None:
    titles = {entry.number: shorten(entry.title, 30) for entry in entries_of(opened.episode)}
    places = [0, *titles]
    place = st.selectbox(
        "On",
        places,
        first if first in titles else 0,
        format_func=lambda number: f"Message {number}, {titles[number]}" if number else "The whole episode",
    )
    key, message = opened.episode.key, place or None
    standing = _note_in((key, None, message))
    with st.container(key="episode_dialog").form("note", border=False):
        note = st.text_area("Note", standing or "", key=f"note_{key}_{message}")
        answer = None
        if name:
            notices.caption(f"The note may come with the label “{name}”:")
            answer = st.segmented_control("Label", list(_ANSWERS), label_visibility="collapsed")
        author = st.text_input(
            "Your name, kept with your labels and notes", st.session_state.get(_AUTHOR, "")
        )
        if st.form_submit_button("Save", type="primary"):
            st.session_state[_AUTHOR] = author
            try:
                if answer:
                    kept = note if note.strip() else _note_in((key, labels.spelled(name or ""), message))
                    save(Label(key, name, _ANSWERS[answer], kept, message), opened.name, answer.lower())
                elif note.strip() or standing:
                    save(Label(key, None, None, note, message), opened.name, "a note")
            except LensError as fault:
                notices.error(f"{fault}.")
            else:
                _end_note()
                st.rerun()
