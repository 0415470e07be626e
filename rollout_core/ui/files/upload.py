"""Dropping files on the page, and what became of each."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.index.discovery import DumpFile
from rollout_core.index.uploads import save_uploads
from rollout_core.runs.plan import Plan
from rollout_core.text import count_of
from rollout_core.ui import folders, notices, url
from rollout_core.ui.files import address
from rollout_core.ui.view import View

_ROUND, _LATEST, _LOOKS_LEFT = "upload_round", "upload_latest", "upload_looks_left"
_LOOKS = 3
_PATIENCE = 3.0  # seconds


def show_form(header: DeltaGenerator) -> None:
    st.html(Path(__file__).with_suffix(".css"))
    round_number = st.session_state.get(_ROUND, 0)
    files = header.file_uploader(
        "Upload dumps",
        label_visibility="collapsed",
        width=360,
        accept_multiple_files=True,
        key=f"upload_{round_number}",
    )
    if files:
        # A new key empties the form, so that the files leave memory and are not saved twice.
        st.session_state[_ROUND] = round_number + 1
        paths = save_uploads(folders.uploads_root().path, [(file.name, file) for file in files])
        st.session_state.update({_LATEST: paths, _LOOKS_LEFT: _LOOKS})
        url.write(address.FIND, None)
        address.open_folder(folders.UPLOADS)


def show_outcome(view: View) -> None:
    paths: list[Path] = st.session_state.get(_LATEST, [])
    if not paths:
        return
    counted, refused = _outcomes(view.catalog.plan)
    waiting = [path for path in paths if path not in counted and path not in refused]
    # A refresh that was already under way may have listed the folders before these files came.
    if waiting and not view.partial and st.session_state[_LOOKS_LEFT]:
        st.session_state[_LOOKS_LEFT] -= 1
        view.workspace.refresh(wait=_PATIENCE)
        st.rerun()
    state = "being read" if view.partial else "not read yet; press Reload in the sidebar"
    notices.info(*dict.fromkeys(counted[path] for path in paths if path in counted))
    notices.warning(*dict.fromkeys(refused[path] for path in paths if path in refused))
    notices.info(*(f"{path.name}: {state}." for path in waiting))
    notices.caption(
        "Files dropped together are read as one folder. Everyone on this server sees them until it stops."
    )
    if not waiting:
        del st.session_state[_LATEST]


def _outcomes(plan: Plan) -> tuple[dict[Path, str], dict[Path, str]]:
    """A sentence for each file that gives episodes, and for each that does not."""
    counted = {
        path: f"Added {dump.file.name}, with {count_of(dump.info.episodes, 'episode')}."
        for dump in plan.dumps
        for path in _paths(dump.file)
    }
    refused = {
        path: f"{file.name} is not counted: {file.cause}."
        for file in plan.unused
        for path in _paths(file.file)
    }
    return counted, refused


def _paths(found: DumpFile | None) -> tuple[Path, ...]:
    return (found.members or (found.path,)) if found else ()
