"""The tree of dumps."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.analysis.file_tree import Tree, file_tree
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.files import address
from rollout_core.ui.tables import number_column, percent_column, show_table
from rollout_core.ui.view import View

_CHARACTER = 6.4  # pixels, on average
_WIDTHS = {"Name": (160, 345), "Format": (70, 125), "Run": (70, 210), "Step": (55, 110)}  # least and most


def show(view: View, header: DeltaGenerator) -> None:
    if not view.catalog.dumps:
        return
    folder = address.chosen_folder()
    with header:
        if folder and st.button("Up", icon=":material/arrow_upward:"):
            address.open_folder(folder.rpartition("/")[0])
        title = st.container()
        wanted = url.text(
            "Find", address.FIND, placeholder="Find by path", label_visibility="collapsed", width=220
        ).strip()
    tree = view.snapshot.compute(file_tree, folder, wanted)
    with title:
        notices.heading(count_of(tree.dumps, "dump") + (f" in {folder}/" if folder else ""))
    if tree.lines:
        _show_lines(tree)
    elif not view.partial:
        notices.warning(
            f"No dump's path here contains “{wanted}”." if wanted else "There is no dump in that folder."
        )


def _width(tree: Tree, column: str) -> int:
    """Bounded, so that long paths leave room for the numbers."""
    narrowest, widest = _WIDTHS[column]
    longest = max(len(text) if isinstance(text, str) else 0 for text in tree.frame[column])
    return min(max(int(_CHARACTER * longest) + 24, narrowest), widest)


def _show_lines(tree: Tree) -> None:
    columns = {
        **{name: st.column_config.TextColumn(width=_width(tree, name)) for name in ("Name", "Format", "Run")},
        "Path": None,
        "Size": st.column_config.NumberColumn(format="bytes"),
        "Step": st.column_config.TextColumn(alignment="right", width=_width(tree, "Step")),
        "Episodes": st.column_config.NumberColumn(format="localized"),
        "Success": percent_column("Of the dump's episodes whose success is known."),
        "Unknown": st.column_config.NumberColumn(format="localized", help="Episodes of unknown success."),
        "Reward": number_column("The mean over the dump's episodes whose reward is known."),
        "Errors": st.column_config.NumberColumn(format="localized", help="Time-outs and crashes."),
        "Rows skipped": st.column_config.NumberColumn(format="localized")
        if tree.frame["Rows skipped"].any()
        else None,
    }
    hint = "Click a dump to see what it holds, or a folder to go into it."
    paths = [line.path for line in tree.lines]
    clicked = show_table(
        tree.frame, "files", columns, clickable=True, rows_shown=20, hint=hint, row_names=paths
    )
    if clicked is not None:
        line = tree.lines[clicked]
        (address.open_folder if line.is_folder else address.open_file)(line.path)
