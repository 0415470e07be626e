"""What holds on every page: the folder that is open, following it, and the user's overrides."""

from typing import NamedTuple

import streamlit as st

from rollout_core.cli.launch import Launch
from rollout_core.errors import UsageError
from rollout_core.index.discovery import Root, roots_of
from rollout_core.runs.plan import Choices
from rollout_core.ui import notices
from rollout_core.ui.server import on_loopback
from rollout_core.values import digest

_FOLDERS_KEPT = 64


class Settings(NamedTuple):
    follow: bool
    reload: bool
    choices: Choices


def chosen_roots(launch: Launch) -> tuple[Root, ...]:
    """The launch's, or those of a folder opened from the sidebar.

    The URL holds a token and never a path, so no link can open what nobody has opened here.
    """
    if "folder" not in st.session_state:
        st.session_state.folder = st.query_params.get("folder", "")
    token = st.session_state.folder
    if not token:
        st.query_params.pop("folder", None)
        return launch.roots
    if st.query_params.get("folder") != token:
        st.query_params["folder"] = token
    if token not in _opened_folders():
        notices.warning("This link is to a folder that is not open on this server. Open it from the sidebar.")
        st.button("Show what the server was started with", on_click=_close_folder)
        show_folder_form()
        st.stop()
    return _opened_folders()[token]


def show_settings(launch: Launch) -> Settings:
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
    overridden = any(launch.choices) or any(st.query_params.get(name) for name in Choices._fields)
    with st.sidebar.expander("Override our guesses", expanded=overridden):
        values = [
            st.text_input(
                label, default or "", key=name, bind="query-params", placeholder=example, help=about
            )
            for name, default, (label, example, about) in zip(
                Choices._fields, launch.choices, _OVERRIDES, strict=True
            )
        ]
    return Settings(follow, reload, Choices(*(value.strip() or None for value in values)))


def show_folder_form() -> None:
    if not on_loopback():
        return
    with st.sidebar.expander("Open another folder"):
        with st.form("open_folder", border=False):
            path = st.text_input("Folder or file on this machine", placeholder="~/results")
            submitted = st.form_submit_button("Open")
        if submitted and path.strip():
            _open_folder(path.strip())
        if st.session_state.folder:
            st.button("Close this folder", on_click=_close_folder)


def _open_folder(path: str) -> None:
    try:
        roots = roots_of([path])
    except UsageError as fault:
        notices.error(str(fault))
        return
    opened, token = _opened_folders(), digest(str(roots[0].path))
    opened[token] = roots
    for old in list(opened)[:-_FOLDERS_KEPT]:
        del opened[old]
    _switch_folder(token)
    st.rerun()


def _close_folder() -> None:
    _switch_folder("")


def _switch_folder(token: str) -> None:
    st.session_state.folder = token
    for name in set(st.query_params) - {"follow", *Choices._fields}:
        del st.query_params[name]


@st.cache_resource
def _opened_folders() -> dict[str, tuple[Root, ...]]:
    return {}


_OVERRIDES = (
    ("Success rule", "score >= 0.5", "A yes-or-no field, or a comparison. Empty leaves the guess."),
    ("Group by", "extra_info.index", "The field that names an episode's problem, for grouping and pairing."),
    ("Layout", r"(?P<run>.+)/it(?P<step>\d+)", "A regular expression that finds `run` and `step` in a path."),
)
