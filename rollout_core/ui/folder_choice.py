"""Which folder this browser looks at: the launch's, or one that was opened in the sidebar."""

import streamlit as st

from rollout_core.errors import UsageError
from rollout_core.index.discovery import Root
from rollout_core.runs.plan import Choices
from rollout_core.ui import notices
from rollout_core.ui.opened_folders import OpenedFolders, hash_in, name_in
from rollout_core.ui.server import launch, on_loopback

_LAUNCHED = "launch"  # history.js gives this token to an address without one, when Back leads there


def chosen_roots(*, arrived: bool) -> tuple[Root, ...]:
    """The URL decides, except on having `arrived` from another page, since the navigation bar drops it."""
    token = st.query_params.get("folder", st.session_state.get("folder", "") if arrived else "")
    st.session_state.folder = token = "" if token == _LAUNCHED else token
    if not token:
        st.query_params.pop("folder", None)
        return launch().roots
    if st.query_params.get("folder") != token:
        st.query_params["folder"] = token
    roots = _opened_folders().roots(token) if on_loopback() else None
    if roots is None:
        folder = f"the folder “{name}”" if (name := name_in(token)) else "a folder"
        remedy = " Open it from the sidebar, and the link's view comes back." if on_loopback() else ""
        notices.warning(f"This link is to {folder}, which is not open on this server.{remedy}")
        st.button("Show what the server was started with", on_click=_switch_to, args=("",))
        show_folder_form(expanded=True)
        st.stop()
    return roots


def show_folder_form(*, expanded: bool = False) -> None:
    if not on_loopback():
        return
    with st.sidebar.expander("Open another folder", expanded):
        with st.form("open_folder", border=False):
            st.text_input("Folder or file on this machine", placeholder="~/results", key="folder_to_open")
            st.form_submit_button("Open", on_click=_open_typed_folder)
        notices.error(st.session_state.pop("folder_fault", ""))
        if st.session_state.folder:
            st.button("Close this folder", on_click=_switch_to, args=("",))


def _open_typed_folder() -> None:
    if path := st.session_state.folder_to_open.strip():
        try:
            token = _opened_folders().open(path)
        except UsageError as fault:
            st.session_state.folder_fault = str(fault)
        else:
            if hash_in(token) != hash_in(st.session_state.folder):
                _switch_to(token)


def _switch_to(token: str) -> None:
    """The view and the overrides stay behind: a rule for one folder's fields would misjudge another's."""
    given = Choices() if token else launch().choices
    for name, value in given._asdict().items():
        st.session_state[name] = value or ("include" if name == "errors" else "")
    stale = set(st.query_params) - {"follow", *Choices._fields}
    st.query_params.update({**{name: [] for name in stale}, "folder": [token] if token else []})
    st.session_state.folder = token


@st.cache_resource
def _opened_folders() -> OpenedFolders:
    return OpenedFolders()
