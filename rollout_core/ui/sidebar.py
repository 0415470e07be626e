"""What holds on every page: following the folder, and the user's overrides."""

from typing import NamedTuple

import streamlit as st

from rollout_core.runs.plan import ERROR_CHOICES, Choices

LABELS = {"success": "Success rule", "group_by": "Group by", "layout": "Layout", "errors": "Errored episodes"}
_OVERRIDES = {
    "success": ("score >= 0.5", "A yes-or-no field, or a comparison. Empty leaves the guess."),
    "group_by": ("extra_info.index", "The field that names an episode's problem, for grouping and pairing."),
    "layout": (
        r"(?P<run>.+)/it(?P<step>\d+)",
        "A regular expression that finds `run`, `step`, `method`, `seed` or `split` in a path.",
    ),
}


class SidebarSettings(NamedTuple):
    follow: bool
    reload: bool
    choices: Choices


def show_settings(given: Choices) -> SidebarSettings:
    """`given` are the overrides that this folder was launched with."""
    with st.sidebar.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
    ):
        follow = st.toggle(
            "Follow",
            key="follow",
            bind="query-params",
            help="Pick up new and changed dumps while training runs.",
        )
        reload = st.button("Reload", icon=":material/refresh:", type="tertiary")
    overridden = any(given) or any(st.query_params.get(name) for name in Choices._fields)
    with st.sidebar.expander("Override our guesses", expanded=overridden):
        success, group_by, layout = (
            st.text_input(
                LABELS[name],
                getattr(given, name) or "",
                key=name,
                bind="query-params",
                placeholder=example,
                help=about,
            ).strip()
            or None
            for name, (example, about) in _OVERRIDES.items()
        )
        errors = st.selectbox(
            LABELS["errors"],
            ERROR_CHOICES,
            ERROR_CHOICES.index(given.errors or "include"),
            key="errors",
            bind="query-params",
            help="Time-outs and crashes around the model. Included, they keep the score that was recorded.",
        )
    return SidebarSettings(
        follow, reload, Choices(success, group_by, layout, errors if errors == "exclude" else None)
    )
