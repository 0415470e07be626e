"""Widgets whose value lives in the URL, so that every view has a link and Back works.

Streamlit's own binding drops a value that is not among the options, without a word. That would turn a
stale link, or one opened while indexing is under way, into another view.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

from rollout_core.ui import notices
from rollout_core.ui.view import current_view

Option = TypeVar("Option")


def write(name: str, value: str | Sequence[str] | None, resets: Sequence[str] = ()) -> None:
    """Set a parameter, or remove it if `value` is empty. `resets` names those that depend on it."""
    for stale in (name, *resets):
        if stale in st.query_params and (stale != name or not value):
            del st.query_params[stale]
    if value:
        st.query_params[name] = value


def select(
    label: str,
    name: str,
    options: Sequence[Option],
    *,
    default: int = 0,
    spell: Callable[[Option], str] = str,
    resets: Sequence[str] = (),
    **settings: Any,
) -> Option:
    """A select box. `spell` gives both the label and the URL's value, so it must be unique and stable."""
    by_text = {spell(option): option for option in options}
    key = _seed(name, _chosen(label, name, list(by_text), default))
    st.selectbox(label, list(by_text), key=key, on_change=_saver(name, resets), **settings)
    return by_text[st.session_state[key]]


def sections(name: str, options: Sequence[str], *, resets: Sequence[str] = ()) -> str:
    """Tabs of which only the chosen one is computed. The options are our own words, never a dump's."""
    key = _seed(name, _chosen("Section", name, options, 0))
    st.segmented_control(
        "Section",
        options,
        key=key,
        required=True,
        on_change=_saver(name, resets),
        label_visibility="collapsed",
    )
    return str(st.session_state[key])


def several(
    label: str, name: str, options: Sequence[str], *, resets: Sequence[str] = (), **settings: Any
) -> tuple[str, ...]:
    """A multiple choice. Values in the URL that are not options stay chosen, and so match nothing."""
    chosen = list(dict.fromkeys(st.query_params.get_all(name)))
    key = _seed(name, chosen)
    choices = list(dict.fromkeys([*options, *chosen]))
    st.multiselect(label, choices, key=key, on_change=_saver(name, resets), select_all=False, **settings)
    return tuple(chosen)


def text(label: str, name: str, *, resets: Sequence[str] = (), **settings: Any) -> str:
    key = _seed(name, st.query_params.get(name, ""))
    st.text_input(label, key=key, on_change=_saver(name, resets), **settings)
    return str(st.session_state[key])


def toggle(label: str, name: str, *, resets: Sequence[str] = (), **settings: Any) -> bool:
    key = _seed(name, st.query_params.get(name) == "1")
    st.toggle(label, key=key, on_change=_saver(name, resets), **settings)
    return bool(st.session_state[key])


def _chosen(label: str, name: str, options: Sequence[str], default: int) -> str:
    wanted = st.query_params.get(name)
    if wanted is not None and wanted in options:
        return wanted
    if wanted is not None and not current_view().partial:
        notices.warning(
            f"{label}: the link asks for “{wanted}”, which is not here. This is {options[default]}."
        )
    return options[default]


def _seed(name: str, value: object) -> str:
    st.session_state[f"url_{name}"] = value
    return f"url_{name}"


def _saver(name: str, resets: Sequence[str]) -> Callable[[], None]:
    def save() -> None:
        value = st.session_state[f"url_{name}"]
        write(name, "1" if value is True else value or None, resets)

    return save
