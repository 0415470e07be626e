"""The files that give no episodes, and why."""

import pandas as pd
import streamlit as st

from rollout_core.runs.unused import UnusedFile
from rollout_core.text import count_of, one_line
from rollout_core.ui import notices
from rollout_core.ui.files import address
from rollout_core.ui.tables import show_table
from rollout_core.ui.view import View


def unused_files(view: View) -> list[UnusedFile]:
    """Those whose episodes may be missing come first."""
    # Our own folders do not exist until something is saved in them.
    unmade = {f"{root.prefix}/{root.path.name}" for root in view.workspace.library.roots if root.finished}
    files = [file for file in view.catalog.plan.unused if not (file.harmless and file.name in unmade)]
    return sorted(files, key=lambda file: file.harmless)


def warn_of_gaps(view: View) -> None:
    if lost := sum(not file.harmless for file in _in_folder(view)):
        notices.warning(f"{count_of(lost, 'file')} could not be counted; the causes are listed below.")


def show(view: View) -> None:
    files = _in_folder(view)
    if not files:
        return
    notices.heading(f"{count_of(len(files), 'file')} not counted")
    frame = pd.DataFrame(
        {
            "Name": [one_line(file.name) for file in files],
            "Status": [file.status + (", nothing lost" if file.harmless else "") for file in files],
            "Size": pd.array([file.file.size if file.file else None for file in files], dtype="Int64"),
            "Cause": [one_line(file.cause) for file in files],
        }
    )
    columns = {"Size": st.column_config.NumberColumn(format="bytes")}
    hint = "Click one for its whole cause. Hidden files, logs, configs and weights are not listed."
    clicked = show_table(frame, "not_counted", columns, clickable=True, rows_shown=8, hint=hint)
    if clicked is not None:
        address.open_file(files[clicked].name)


def _in_folder(view: View) -> list[UnusedFile]:
    folder = address.chosen_folder()
    return [file for file in unused_files(view) if not folder or file.name.startswith(f"{folder}/")]
