"""What a page is handed: the data as this browser has chosen to see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.style import Pen, pens_of
from rollout_core.launch.options import Launch
from rollout_core.trainer_logs.curves import TrainerCurves
from rollout_core.ui.snapshot import Snapshot
from rollout_core.ui.workspace import Workspace

_KEY = "view"


@dataclass(frozen=True)
class View:
    launch: Launch
    pages: Path
    workspace: Workspace
    snapshot: Snapshot
    title: str
    is_demo: bool
    partial: bool  # some dumps are still being indexed, so what is missing may yet come
    page: str  # its name, such as "compare"
    arrived: bool  # this browser has just come from another page

    @property
    def catalog(self) -> Catalog:
        return self.snapshot.catalog

    @property
    def pens(self) -> Mapping[str, Pen]:
        """A run keeps its colour on every page."""
        return self.snapshot.compute(pens_of)

    @property
    def logs(self) -> TrainerCurves:
        return self.workspace.logs.curves(self.catalog.dumps)


def set_view(view: View) -> None:
    st.session_state[_KEY] = view


def current_view() -> View:
    view: View = st.session_state[_KEY]
    return view
