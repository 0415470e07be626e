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
    values = [value] if isinstance(value, str) else list(value or ())
    # One update is one step in the browser's history.
    st.query_params.update({**{stale: [] for stale in resets}, name: list(filter(None, values))})


def bind(name: str, value: Any, save: Callable[[Any], None]) -> dict[str, Any]:
    """The `key` and `on_change` for a widget that is given `value`, from the URL, as its default.

    When the URL changes by other means than the widget, the widget is replaced. Otherwise a browser that
    has not caught up would send its old value, which would pass for the user's choice.
    """
    known: dict[str, tuple[int, Any]] = st.session_state.setdefault("url_widgets", {})
    generation, shown = known.get(name, (0, value))
    generation += shown != value
    known[name] = generation, value
    key = f"url_{name}_{generation}"

    def on_change() -> None:
        # A timed rerun that was sent before a click reports unchanged widgets as changed, and brings the old
        # URL, which a write would put back.
        if known[name][0] == generation and known[name][1] != st.session_state[key]:
            known[name] = generation, st.session_state[key]
            save(st.session_state[key])

    return {"key": key, "on_change": on_change}


def bind_clearable(name: str, value: Any, save: Callable[[Any], None]) -> dict[str, Any]:
    """Like `bind`, for a widget whose default must be None for it to be cleared."""
    settings = bind(name, value, save)
    st.session_state[settings["key"]] = value
    return settings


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
    texts = list(by_text)
    chosen = _chosen(label, name, texts, default)
    st.selectbox(label, texts, texts.index(chosen), **_bound(name, chosen, resets), **settings)
    return by_text[chosen]


def sections(name: str, options: Sequence[str], *, resets: Sequence[str] = ()) -> str:
    """Tabs of which only the chosen one is computed. The options are our own words, never a dump's."""
    chosen = _chosen("Section", name, options, 0)
    st.segmented_control(
        "Section",
        options,
        default=chosen,
        required=True,
        label_visibility="collapsed",
        **_bound(name, chosen, resets),
    )
    return chosen


def several(
    label: str, name: str, options: Sequence[str], *, resets: Sequence[str] = (), **settings: Any
) -> tuple[str, ...]:
    """A multiple choice. Values in the URL that are not options stay chosen, and so match nothing."""
    chosen = list(dict.fromkeys(filter(None, st.query_params.get_all(name))))
    choices = list(dict.fromkeys([*options, *chosen]))
    st.multiselect(label, choices, chosen, select_all=False, **_bound(name, chosen, resets), **settings)
    return tuple(chosen)


def subset(
    label: str, name: str, options: Sequence[Option], *, spell: Callable[[Option], str] = str, **settings: Any
) -> list[Option]:
    """A multiple choice among fixed options, in their order. Any other value in the URL gets a warning."""
    by_text = {spell(option): option for option in options}
    chosen = several(label, name, list(by_text), **settings)
    if not current_view().partial:
        notices.warning(*(_absence(label, wanted) for wanted in chosen if wanted not in by_text))
    return [option for text, option in by_text.items() if text in chosen]


def text(label: str, name: str, *, resets: Sequence[str] = (), **settings: Any) -> str:
    value = st.query_params.get(name, "")
    st.text_input(label, value, **_bound(name, value, resets), **settings)
    return value


def toggle(label: str, name: str, *, resets: Sequence[str] = (), **settings: Any) -> bool:
    value = st.query_params.get(name) == "1"
    st.toggle(label, value, **bind(name, value, lambda on: write(name, "1" * on, resets)), **settings)
    return value


def _chosen(label: str, name: str, options: Sequence[str], default: int) -> str:
    wanted = st.query_params.get(name)
    if wanted is not None and wanted in options:
        return wanted
    if wanted and not current_view().partial:
        notices.warning(f"{_absence(label, wanted)} This is {options[default]}.")
    return options[default]


def _absence(label: str, wanted: str) -> str:
    return f"{label}: the link asks for “{wanted}”, which is not here."


def _bound(name: str, value: Any, resets: Sequence[str]) -> dict[str, Any]:
    return bind(name, value, lambda chosen: write(name, chosen, resets))
