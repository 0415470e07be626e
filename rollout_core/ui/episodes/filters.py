"""The row of filters above the list. All of them live in the URL."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.analysis.fates import FATES
from rollout_core.analysis.filters import Filters
from rollout_core.analysis.listing import OUTCOMES, OWN_COLUMNS, Selection, outcomes_of, steps_of
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.search import Query
from rollout_core.text import shorten
from rollout_core.transcript.markup import element, label
from rollout_core.ui import url
from rollout_core.ui.episodes.address import FILTERS, PLACE, change, from_the_top, link
from rollout_core.ui.episodes.decoding import quiet_tokenizer
from rollout_core.ui.scope import choose_envs, choose_runs
from rollout_core.ui.view import View
from rollout_core.values import as_number

_ROLES = ("assistant", "user", "tool", "system")


def row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", key="episode_filters")


def show(view: View) -> Filters:
    asked = st.query_params
    url.text("Search", "q", resets=PLACE, placeholder="Text in any message", icon=":material/search:")
    runs, steps = choose_checkpoints(view)
    scope = Scope(runs, choose_envs(view, PLACE))
    _choose_outcome(view)
    with st.popover("More", icon=":material/tune:"):
        _show_more(view)
    split = "" if asked.get("split") == "all" else asked.get("split", "")  # as Compare spells no limit
    return Filters(
        Selection(scope, steps, asked.get("dump", ""), asked.get("problem", ""), split),
        asked.get("outcome", ""),
        _conditions(),
        asked.get("signal", ""),
        asked.get("fate", ""),
        query_in_url(view),
        asked.get("sort", ""),
    )


def choose_checkpoints(view: View) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The chosen runs and steps."""
    runs = choose_runs(view, PLACE)
    if len(options := view.snapshot.compute(steps_of, runs)) > 1 or "step" in st.query_params:
        return runs, url.several("Steps", "step", options, resets=PLACE, placeholder="All")
    return runs, ()


def query_in_url(view: View) -> Query | None:
    asked = st.query_params
    if not asked.get("q"):
        return None
    return Query(
        asked["q"],
        asked.get("regex") == "1",
        asked.get("role", "").lower() or None,
        ignore_case=asked.get("nocase") == "1",
        tokenizer=view.launch.tokenizer if quiet_tokenizer(view) else None,
    )


def show_search_switches() -> None:
    url.toggle("Any letter case", "nocase", resets=PLACE)
    url.toggle("Regular expression", "regex", resets=PLACE, help="In the syntax of RE2.")


def show_chips(filters: Filters, signal_label: str | None) -> None:
    """Whatever narrows the list and cannot be seen in the row of filters."""
    query, conditions = filters.query or Query(""), filters.conditions
    sorted_by = filters.sort.removeprefix("-")
    single = {
        "signal": filters.signal and (signal_label or f"signal {filters.signal}"),
        "dump": filters.place.dump and f"dump {filters.place.dump}",
        "problem": filters.place.problem and f"problem {filters.place.problem[:8]}",
        "split": filters.place.split and f"split {filters.place.split}",
        "fate": filters.fate and f"problems whose fate is {filters.fate}",
        "outcome": filters.outcome not in ("", *OUTCOMES) and f"outcome {filters.outcome}",
        "regex": query.regex and "regular expression",
        "nocase": query.ignore_case and "any letter case",
        "role": query.role and f"in {query.role} messages",
        "sort": sorted_by not in ("", "signal", *OWN_COLUMNS) and f"sorted by {sorted_by}",
    }
    chips = [_chip(words, name, []) for name, words in single.items() if words]
    chips += (_chip(text, "where", [other for other in conditions if other != text]) for text in conditions)
    if chips:
        st.html(element("ep-filters", *chips, clearing_link()))


def clearing_link() -> str:
    return link("Clear all filters", from_the_top(dict.fromkeys((*FILTERS, "sort"), "")))


def _chip(words: str, name: str, remaining: list[str]) -> str:
    changes = from_the_top({name: remaining})
    return link(f"{label(shorten(words, 90))} ✕", changes, "ep-filter", "Remove this filter")


def _conditions() -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, st.query_params.get_all("where"))))


def _choose_outcome(view: View) -> None:
    asked, present = st.query_params.get("outcome"), view.snapshot.compute(outcomes_of)
    options = [outcome for outcome in OUTCOMES if outcome in (*present, asked)]
    if len(options) > 1 or asked in options:
        chosen = asked if asked in options else None
        st.segmented_control("Outcome", options, format_func=str.title, **_bound("outcome", chosen))


def _show_more(view: View) -> None:
    with st.container(horizontal=True):
        show_search_switches()
    with st.container(horizontal=True):
        _choose("Search only in", "role", list(_ROLES), "Every role")
        _choose("The problem's fate", "fate", list(FATES), "Any")
        splits = {info.split for info in view.catalog.run_info.values()}
        if len(splits) > 1:
            _choose("Split", "split", sorted(filter(None, splits)), "All")
    for column in ("reward", "turns"):
        with st.container(horizontal=True):
            _choose_bound(f"{column.title()}, at least", f"{column} >= ")
            _choose_bound(f"{column.title()}, at most", f"{column} <= ")
    st.text_input(
        "Add a condition on any field, label or scan",
        key="condition",
        on_change=_add_condition,
        placeholder="difficulty == 3",
    )
    names = dict.fromkeys([*OWN_COLUMNS, *sorted(view.catalog.column_kinds)])
    _choose(
        "Sort by (a minus puts the highest first)",
        "sort",
        [s + n for n in names for s in ("", "-")],
        "File order",
    )


def _choose(title: str, name: str, options: list[str], placeholder: str) -> None:
    asked = st.query_params.get(name) or None
    choices = options if asked is None or asked in options else [*options, asked]
    st.selectbox(title, choices, None, placeholder=placeholder, **_bound(name, asked))


def _choose_bound(title: str, prefix: str) -> None:
    def save(value: float | None) -> None:
        others = [text for text in _conditions() if not text.startswith(prefix)]
        change(from_the_top({"where": others if value is None else [*others, f"{prefix}{value:.15g}"]}))

    bounds = (as_number(text.removeprefix(prefix)) for text in _conditions() if text.startswith(prefix))
    bound = next(bounds, None)
    st.number_input(
        title, value=None, step=1.0, format="%g", placeholder="Any", **url.bind_clearable(prefix, bound, save)
    )


def _add_condition() -> None:
    text, st.session_state.condition = st.session_state.condition.strip(), ""
    if text:
        change(from_the_top({"where": [*_conditions(), text]}))


def _bound(name: str, value: str | None) -> dict[str, Any]:
    return url.bind_clearable(name, value, lambda chosen: url.write(name, chosen, PLACE))
