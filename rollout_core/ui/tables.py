"""Tables whose rows lead somewhere, and which download safely."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from rollout_core.analysis.frames import Table
from rollout_core.analysis.wording import p_text
from rollout_core.text import rounded, spreadsheet_text

CLICK_A_ROW = "Click a row to read its episodes."
_ROW_HEIGHT = 32  # pixels
_SHORT_NAME = 14  # characters; the table judges widths by its first rows alone
_SHOWN, _KEYS_MADE = "tables_shown", "table_keys_made"
_PERCENT = "%.1f%%"


class Download(NamedTuple):
    label: str
    ending: str
    mime: str
    build: Callable[[], str]


def show_table(
    frame: pd.DataFrame,
    name: str,
    columns: Mapping[str, Any] | None = None,
    *,
    clickable: bool = False,
    rows_shown: int = 12,
    hint: str = "",
    row_names: Sequence[str] | None = None,
    whole: Callable[[], pd.DataFrame] | None = None,
    downloads: Sequence[Download] = (),
) -> int | None:
    """Show a table and its download. Returns the position in `frame` of a row that was clicked.

    With `row_names`, the table stays scrolled where it is when figures change or rows join at the end.
    `whole` gives the CSV, where the table shows only a part. `downloads` are offered beside it.
    """
    selection: dict[str, Any] = {}
    if clickable:
        rows = pd.util.hash_pandas_object(frame, index=False) if row_names is None else row_names
        selection = {"key": _key(name, list(rows)), "on_select": "rerun", "selection_mode": "single-cell"}
    event: Any = st.dataframe(
        _as_shown(frame, columns or {}),
        column_config=columns,
        hide_index=True,
        placeholder="–",
        row_height=_ROW_HEIGHT,
        height=_ROW_HEIGHT * min(len(frame), rows_shown) + 36,
        **selection,
    )
    with st.container(horizontal=True, vertical_alignment="top", wrap=False):
        st.caption(hint or " ", width="stretch")
        sheet = Download("CSV", "csv", "text/csv", lambda: as_csv(whole() if whole else frame))
        for download in (*downloads, sheet):
            st.download_button(
                download.label,
                download.build,
                f"{name}.{download.ending}",
                download.mime,
                key=f"download_{name}" if download is sheet else f"download_{name}_{download.ending}",
                on_click="ignore",
                icon=":material/download:",
                type="tertiary",
            )
    if not clickable or not event.selection.cells:
        return None
    del st.session_state[_SHOWN][name]  # so that the click is not reported again
    return int(event.selection.cells[0][0])


def show_results(table: Table, name: str, **settings: Any) -> int | None:
    """`settings` are those of `show_table`."""
    makers: dict[str, Callable[[], Any]] = {
        "percent": percent_column,
        "number": number_column,
        "p": lambda: st.column_config.TextColumn(alignment="right"),
    }
    columns = {column: makers[style]() for column, style in table.styles.items()}
    for column in set(columns) & set(table.frame):
        largest = table.frame[column].abs().max() if table.styles[column] == "number" else 0
        if 0 < largest < 0.01:
            columns[column] = st.column_config.NumberColumn(format="%.3g")
        elif largest >= 100:
            columns[column] = number_column(places=1)
    for column in {"Run", "Method"} & set(table.frame):
        if (longest := table.frame[column].str.len().max()) > _SHORT_NAME:
            columns[column] = st.column_config.TextColumn(width=min(7 * int(longest), 380), pinned=True)
    columns["Step"] = st.column_config.NumberColumn(format="%d")
    shown = table.frame.copy()
    for column, style in table.styles.items():
        if style == "p" and column in shown:
            shown[column] = shown[column].map(p_text, na_action="ignore")
    settings.setdefault("whole", lambda: table.frame)
    return show_table(shown, name, columns, **settings)


def as_csv(frame: pd.DataFrame) -> str:
    def safe(cell: Any) -> Any:
        return spreadsheet_text(cell) if isinstance(cell, str) else cell

    return frame.astype(object).map(safe).rename(columns=safe).to_csv(index=False)


def percent_column(about: str | None = None) -> Any:
    """For `show_table`, and shares between 0 and 1, which stay shares in the download."""
    return st.column_config.NumberColumn(format=_PERCENT, help=about)


def number_column(about: str | None = None, places: int = 3) -> Any:
    return st.column_config.NumberColumn(format=f"%.{places}f", help=about)


def _key(name: str, rows: list[object]) -> str:
    """A selection is a position, so a key may last only while every position stands for the same row."""
    shown: dict[str, tuple[str, list[object]]] = st.session_state.setdefault(_SHOWN, {})
    key, earlier = shown.get(name, ("", []))
    if not key or rows[: len(earlier)] != earlier:
        st.session_state[_KEYS_MADE] = st.session_state.get(_KEYS_MADE, 0) + 1
        key = f"table_{name}_{st.session_state[_KEYS_MADE]}"
    shown[name] = key, rows
    return key


def _as_shown(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Rounded here, so that a table agrees with the sentences. The browser would round ties otherwise."""
    shown = frame.copy()
    for name, column in columns.items():
        spec = (column or {}).get("type_config", {}).get("format") if not isinstance(column, str) else None
        if name in frame and (match := re.fullmatch(r"%\.(\d)f(%%)?", spec or "")):
            values = frame[name].astype(float) * (100 if spec == _PERCENT else 1)
            shown[name] = [rounded(value, int(match[1])) for value in values.tolist()]
    return shown
