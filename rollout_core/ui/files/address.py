"""The Files page's address. Its parameters are looked up among the catalog's names, and are never paths."""

from typing import NoReturn

import streamlit as st

from rollout_core.ui import url

FILE, FOLDER, FIND = "file", "in", "find"
SECTION, ROW, FIELD, TENSOR = "section", "row", "field", "tensor"


def chosen_file() -> str | None:
    return st.query_params.get(FILE) or None


def chosen_folder() -> str:
    return st.query_params.get(FOLDER, "")


def open_file(name: str | None) -> NoReturn:
    """None returns to the tree."""
    url.write(FILE, name, resets=(SECTION, ROW, FIELD, TENSOR))
    st.rerun()


def open_folder(path: str | None) -> NoReturn:
    url.write(FOLDER, path)
    st.rerun()
