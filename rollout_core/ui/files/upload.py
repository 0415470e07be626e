"""Dropping files on the page, what became of each, and removing them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.index.discovery import DumpFile
from rollout_core.index.uploads import remove_uploads, save_uploads, uploads_in
from rollout_core.runs.plan import Plan
from rollout_core.text import count_of, one_line
from rollout_core.ui import folders, notices, url
from rollout_core.ui.files import address
from rollout_core.ui.streamlit_hooks import use_style_sheet
from rollout_core.ui.view import View
from rollout_core.values import digest

_ROUND, _LATEST, _LOOKS_LEFT = "upload_round", "upload_latest", "upload_looks_left"
_LOOKS = 3
_MOST_LISTED = 20
_PATIENCE = 3.0  # seconds


def show_form(view: View, header: DeltaGenerator) -> None:
    use_style_sheet(Path(__file__).with_suffix(".css"))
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
        paths = save_uploads(_folder(view), [(file.name, file) for file in files])
        st.session_state.update({_LATEST: paths, _LOOKS_LEFT: _LOOKS})
        url.write(address.FIND, None)
        address.open_folder(folders.UPLOADS)
    if uploads := uploads_in(_folder(view)):
        with header.popover(count_of(len(uploads), "upload"), icon=":material/delete:"):
            _show_list(view, uploads)


def show_remove_button(view: View, file: DumpFile | None) -> None:
    """Only for an upload."""
    if file and file.root.path == _folder(view) and st.button("Remove this upload", icon=":material/delete:"):
        _remove(view, _paths(file))


def _show_list(view: View, uploads: Sequence[Path]) -> None:
    for path in uploads[:_MOST_LISTED]:
        with st.container(horizontal=True, vertical_alignment="center", width=420):
            with st.container():
                notices.caption(one_line(f"{path.parent.name}/{path.name}"))
            if st.button("Remove", key=f"remove_{digest(str(path))}", type="tertiary"):
                _remove(view, [path])
    if len(uploads) > 1 and st.button("Remove all"):
        _remove(view, uploads)


def _remove(view: View, paths: Sequence[Path]) -> NoReturn:
    remove_uploads(_folder(view), paths)
    st.session_state.pop(_LATEST, None)
    # The first may only join a refresh that listed the folders before the files went.
    for _ in range(2):
        view.workspace.refresh(wait=_PATIENCE)
    if address.chosen_folder().partition("/")[0] == folders.UPLOADS:
        url.write(address.FOLDER, None)
    address.open_file(None)


def _folder(view: View) -> Path:
    """That of the uploads which go with the opened folders."""
    roots = view.workspace.library.roots
    return next(root.path for root in roots if root.finished and root.prefix == folders.UPLOADS)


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
        "Files dropped together are read as one folder.",
        f"Everyone who opens {view.title} on this server sees them, until they are removed or it stops.",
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
