"""A file's fields, tensors and metadata, one row at a time."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.analysis.previews import glimpse, leading_values, row_preview, shape_text, value_text
from rollout_core.analysis.structure import Structure
from rollout_core.dataproto import Tensor
from rollout_core.dataproto.jsonable import key_text
from rollout_core.text import count_of, one_line
from rollout_core.ui import notices, url
from rollout_core.ui.files import address
from rollout_core.ui.files.value_tree import show_values
from rollout_core.ui.tables import show_table

_ITEMS, _CHARACTERS = 8000, 800_000  # of one tree
_MOST_KEYS = 200
_MOST_TENSORS_PREVIEWED = 200
_VALUES_PER_LINE = 10


def show_fields(structure: Structure, controls: DeltaGenerator) -> None:
    if not structure.fields:
        notices.caption("This file has no fields besides its tensors.")
        return
    names = list(structure.fields)
    frame = pd.DataFrame(
        {
            "Field": map(one_line, names),
            "Type": [field.dtype for field in structure.fields.values()],
            "Entries": [shape_text(field.shape) for field in structure.fields.values()],
        }
    )
    row = _choose_row(structure.entries, controls)
    listing, entry = st.columns([1, 2], gap="medium")
    with listing:
        field = _choose_from_table(frame, address.FIELD, names, "Click a field to see it alone.")
    if row is not None:
        with entry:
            _show_entry(structure, row, field)


def show_tensors(structure: Structure, controls: DeltaGenerator) -> None:
    tensors = structure.tensors
    if not tensors:
        notices.caption("This file has no tensors.")
        return
    row = _choose_row(structure.rows, controls)
    frame = pd.DataFrame(
        {
            "Tensor": map(one_line, tensors),
            "Type": [tensor.dtype for tensor in tensors.values()],
            "Shape": [shape_text(tensor.shape) for tensor in tensors.values()],
        }
    )
    if row is not None:
        previewed = islice(tensors.values(), _MOST_TENSORS_PREVIEWED)
        frame[f"Row {row}"] = pd.Series([row_preview(tensor, row, 10) for tensor in previewed])
    hint = "Click a tensor for its values. (×n) folds repeats; * is an axis whose length differs by row."
    name = _choose_from_table(frame, address.TENSOR, list(tensors), hint)
    if name is not None and row is not None:
        _show_row(f"{name}, row {row}", tensors[name].lazy_row(row))


def show_metadata(structure: Structure) -> None:
    if metadata := structure.metadata():
        _show_tree(metadata, unfolded=1)
    else:
        notices.caption("This file has no metadata.")


def _choose_row(rows: int, controls: DeltaGenerator) -> int | None:
    """None where there is no such row, which is said."""
    if not rows:
        return None
    asked = st.query_params.get(address.ROW, "0")
    row = int(asked) if asked.isdecimal() and len(asked) < 19 and int(asked) < rows else None
    bound = url.bind_clearable(address.ROW, row, lambda chosen: url.write(address.ROW, str(chosen or "")))
    with controls:
        st.markdown("Row", width="content")
        st.number_input("Row", 0, rows - 1, None, label_visibility="collapsed", width=170, **bound)
    if row is None:
        notices.warning(f"Choose a row from 0 to {rows - 1:,}: “{asked}” is not one of them.")
    return row


def _choose_from_table(frame: pd.DataFrame, parameter: str, names: Sequence[str], hint: str) -> str | None:
    """The name in the URL, which a click on its row puts there."""
    chosen = st.query_params.get(parameter)
    if chosen is not None and chosen not in names:
        notices.warning(f"The link asks for the {parameter} “{chosen}”, which this file lacks.")
        chosen = None
    marked = frame.copy()
    marked.iloc[:, 0] = [
        f"▸ {label}" if name == chosen else label for name, label in zip(names, frame.iloc[:, 0], strict=True)
    ]
    clicked = show_table(marked, f"{parameter}s", clickable=True, rows_shown=14, hint=hint)
    if clicked is not None:
        url.write(parameter, None if names[clicked] == chosen else names[clicked])
        st.rerun()
    return chosen


def _show_entry(structure: Structure, row: int, field: str | None) -> None:
    entry = structure.entry(row)
    if field is not None:
        if st.button("Show all fields", icon=":material/unfold_more:", type="tertiary"):
            url.write(address.FIELD, None)
            st.rerun()
        entry = {field: entry[field]} if field in entry else {}
    if not entry:
        notices.caption(f"There is no entry at row {row}.")
        return
    if member := structure.member_of(row):
        notices.caption(f"From {member}.")
    if structure.batch and (
        apart := [name for name in entry if structure.fields[name].shape[0] != structure.rows]
    ):
        notices.info(
            f"Not one entry for each row, so entry {row} may belong to another row: {', '.join(apart)}."
        )
    _show_tree(entry, unfolded=1 if field is None else 3)


def _show_tree(values: Mapping[Any, Any], *, unfolded: int) -> None:
    # Each key has a share of its own, so that a long chat cannot crowd out those after it.
    keys = min(len(values), _MOST_KEYS)
    tree = {
        key_text(key): glimpse(value, items=_ITEMS // keys, characters=_CHARACTERS // keys)
        for key, value in islice(values.items(), keys)
    }
    show_values(tree, unfolded=unfolded)
    notices.caption(
        "NaN and infinities show as null, and very long values are cut at a “…”.",
        f"These are the first {keys} of {len(values):,}." if keys < len(values) else "",
    )


def _show_row(title: str, row: Tensor) -> None:
    values = leading_values(row)
    notices.heading(f"{title}: {shape_text(row.shape)}")
    if not values.size:
        return
    extent = "" if len(values) == row.elements else f"The first {len(values):,} of "
    figures = f"{extent}{count_of(row.elements, 'value')}"
    if not np.iscomplexobj(values):
        with np.errstate(all="ignore"):
            total = values.sum(dtype=np.float64)
        figures += (
            f": least {value_text(values.min())}, greatest {value_text(values.max())}, sum {total:.10g}"
        )
    notices.caption(f"{figures}.")
    cells = [*map(value_text, values), *[""] * (-len(values) % _VALUES_PER_LINE)]
    grid = pd.DataFrame(
        np.reshape(cells, (-1, _VALUES_PER_LINE)), columns=[f"+{step}" for step in range(_VALUES_PER_LINE)]
    )
    grid.insert(0, "Position", range(0, len(values), _VALUES_PER_LINE))
    columns = dict.fromkeys(grid.columns[1:], st.column_config.TextColumn(alignment="right"))
    hint = "Positions run along the last axis first. Fractions are rounded to four digits."
    show_table(grid, "values", columns, rows_shown=10, hint=hint)
