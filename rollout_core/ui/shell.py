"""What surrounds every page: navigation, the sidebar, and keeping up with the index."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import streamlit as st

from rollout_core.catalog.providers import provided_kinds
from rollout_core.errors import LensError, UsageError
from rollout_core.index.discovery import Root
from rollout_core.runs.plan import Choices, make_plan
from rollout_core.text import count_of
from rollout_core.ui import folder_choice, folders, notices, sidebar
from rollout_core.ui.origin import show_probes_among
from rollout_core.ui.server import launch
from rollout_core.ui.snapshot import Snapshot
from rollout_core.ui.streamlit_hooks import use_style_sheet
from rollout_core.ui.view import View, set_view
from rollout_core.ui.warm_up import warm_up
from rollout_core.ui.workspace import Workspace

_HERE = Path(__file__).parent
_PAGES = {
    "compare": "show_chart",
    "episodes": "forum",
    "behaviour": "troubleshoot",
    "health": "monitor_heart",
    "files": "folder_open",
    "environments": "extension",
}
_PATIENCE = 1.5  # seconds to wait for the index before showing a part of it
_POLLING = 2.0  # seconds


def show_app(pages: Path) -> None:
    warm_up()
    # A Material icon here would be fetched from Google, and an emoji has Streamlit load its list of them.
    st.set_page_config(layout="wide", page_icon=_HERE / "icon.svg", initial_sidebar_state=250)
    st.logo(str(_HERE / "logo.svg"))
    use_style_sheet(_HERE / "style.css")
    script = (_HERE / "history.js").read_text(encoding="utf-8")
    st.container(key="scripts").html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    page = st.navigation(
        [
            st.Page(
                pages / f"{name}.py", title=name.title(), icon=f":material/{icon}:", default=name == "compare"
            )
            for name, icon in _PAGES.items()
        ],
        position="top",
    )
    st.set_page_config(page_title=f"{page.title} · Rollout Lens")
    try:
        set_view(_open_view(pages, page.title.lower()))
        page.run()
    except LensError as fault:
        notices.error(str(fault))


def _open_view(pages: Path, page: str) -> View:
    arrived = st.session_state.get("page_shown", page) != page
    st.session_state.page_shown = page
    roots = folder_choice.chosen_roots(arrived=arrived)
    logs = launch().logs if roots == launch().roots else ()
    is_demo = not roots and not logs
    workspace = _workspace((folders.demo_root(),) if is_demo else roots, logs, launch().follow_symlinks)
    about, banners = st.sidebar.container(gap="xsmall"), st.container()
    settings = sidebar.show_settings(launch().choices if roots == launch().roots else Choices())
    folder_choice.show_folder_form()
    if settings.reload or st.session_state.get("seen") != roots:
        st.session_state.seen = roots
        workspace.refresh(wait=_PATIENCE)
    partial, version = workspace.indexing is not None, workspace.version
    with banners:
        snapshot = _snapshot_under(workspace, settings.choices)
        if workspace.fault:
            notices.error(workspace.fault)
        if partial:
            st.fragment(_show_progress, run_every=1)(workspace, version, itertools.count())
    catalog, title = snapshot.catalog, ", ".join(root.path.name for root in roots or logs) or "Demo"
    view = View(launch(), pages, workspace, snapshot, title, is_demo, partial, page, arrived)
    with about:
        notices.heading(title)
        counts = {"run": len(catalog.runs), "dump": len(catalog.dumps), "episode": len(catalog)}
        notices.caption(" · ".join(count_of(count, noun) for noun, count in counts.items()))
        show_probes_among(view)
        if settings.follow and not partial:
            st.fragment(_follow, run_every=_POLLING)(workspace, version, itertools.count())
    return view


def _snapshot_under(workspace: Workspace, choices: Choices) -> Snapshot:
    """With every override that fits the dumps. Each of the others gets its own message."""
    try:
        return workspace.snapshot(choices)
    except UsageError:
        fitting = {}
        for name, value in choices._asdict().items():
            try:
                make_plan(workspace.library.contents(), Choices(**{name: value}), provided_kinds())
                fitting[name] = value
            except UsageError as fault:
                notices.error(f"The sidebar's {sidebar.LABELS[name]} is not applied: {fault}.")
        return workspace.snapshot(Choices(**fitting))


@st.cache_resource(max_entries=3, show_spinner=False)
def _workspace(roots: tuple[Root, ...], logs: tuple[Root, ...], follow_symlinks: bool) -> Workspace:
    own = [folders.probes_root(), folders.uploads_root(roots)]
    return Workspace([*roots, *own], logs=logs, follow_symlinks=follow_symlinks)


def _show_progress(workspace: Workspace, version: int, calls: Iterator[int]) -> None:
    """A fragment's first call is part of the whole page's run, which a rerun would cut short."""
    indexing = workspace.indexing
    if next(calls) and (indexing is None or workspace.version != version):
        st.rerun()
    done, total = indexing or (1, 1)
    words = f"Indexing: {done:,} of {total:,} files. The numbers cover those read so far."
    st.progress(done / total if total else 0.0, words if total else "Listing the files…")


def _follow(workspace: Workspace, version: int, calls: Iterator[int]) -> None:
    if next(calls):
        workspace.poll(wait=0.3)
        if workspace.version != version:
            st.rerun()
