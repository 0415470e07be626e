"""Tables whose rows lead somewhere, and which download safely."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from rollout_core.readers.values import digest
from rollout_core.text import spreadsheet_text

_ROW_HEIGHT = 32  # pixels


def show_table(
    frame: pd.DataFrame,
    name: str,
    columns: Mapping[str, Any] | None = None,
    *,
    clickable: bool = False,
    rows_shown: int = 12,
    hint: str = "",
) -> int | None:
    """Show a table and its download. Returns the position in `frame` of a row that was clicked."""
    selection: dict[str, Any] = {}
    if clickable:
        # A selection is a position, which would outlive a change of rows if the key stayed the same.
        rows = digest(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
        selection = {"key": f"table_{name}_{rows}", "on_select": "rerun", "selection_mode": "single-cell"}
    event: Any = st.dataframe(
        frame,
        column_config=columns,
        hide_index=True,
        placeholder="–",
        row_height=_ROW_HEIGHT,
        height=_ROW_HEIGHT * min(len(frame), rows_shown) + 36,
        **selection,
    )
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        st.caption(hint or " ", width="stretch")
        st.download_button(
            "CSV",
            lambda: as_csv(frame),
            f"{name}.csv",
            "text/csv",
            key=f"download_{name}",
            on_click="ignore",
            icon=":material/download:",
            type="tertiary",
        )
    return int(event.selection.cells[0][0]) if clickable and event.selection.cells else None


def as_csv(frame: pd.DataFrame) -> str:
    def safe(cell: Any) -> Any:
        return spreadsheet_text(cell) if isinstance(cell, str) else cell

    return frame.astype(object).map(safe).rename(columns=safe).to_csv(index=False)


def percent_column(about: str | None = None) -> Any:
    """For shares between 0 and 1, which stay shares in the download."""
    return st.column_config.NumberColumn(format="percent", step=0.001, help=about)


def number_column(about: str | None = None, places: int = 3) -> Any:
    return st.column_config.NumberColumn(format=f"%.{places}f", help=about)
