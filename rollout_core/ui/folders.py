"""The folders that a workspace opens besides the user's results: the demo, saved probes and uploads."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import streamlit as st

from rollout_core.index.discovery import Root
from rollout_core.paths import cache_folder, data_folder
from rollout_core.values import digest

SAVED_PROBES = "saved probes"
UPLOADS = "uploads"


def probes_root() -> Root:
    return Root((data_folder() / "probes").resolve(), SAVED_PROBES, finished=True)


def results_among(runs: Iterable[str]) -> tuple[str, ...]:
    """Those that are no saved probes."""
    return tuple(run for run in runs if not run.startswith(SAVED_PROBES))


def uploads_root(opened: Sequence[Root] = ()) -> Root:
    """Each set of opened folders has uploads of its own."""
    owner = digest(*(root.store.address(root.path) for root in opened))
    return Root(_scratch_folder() / "uploads" / owner, UPLOADS, finished=True)


@st.cache_resource(show_spinner="Playing the demo's episodes…")
def demo_root() -> Root:
    from rollout_core.probe.demo import DEMO_VERSION, write_demo

    folder = cache_folder() / f"demo-{DEMO_VERSION}"
    with contextlib.suppress(OSError):
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
                write_demo(Path(partial) / "demo")
                (Path(partial) / "demo").rename(folder)
    if not folder.is_dir():  # the cache is full or read-only
        folder = _scratch_folder() / "demo"
        write_demo(folder)
    return Root(folder.resolve())


def remove_scratch_folder() -> None:
    shutil.rmtree(_scratch_folder(), ignore_errors=True)


@functools.cache
def _scratch_folder() -> Path:
    """Private to this server, and gone when it stops."""
    return Path(tempfile.mkdtemp(prefix="rollout-lens-")).resolve()
