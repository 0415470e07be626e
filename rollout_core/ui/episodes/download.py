"""Downloading the list, and the command that writes the same."""

import io
import shlex
from collections.abc import Callable

import numpy as np
import streamlit as st

from rollout_core.analysis.filters import Filters, filter_words
from rollout_core.catalog.codes import Ints
from rollout_core.export.exporting import export, leak_warning
from rollout_core.export.writers import WRITERS
from rollout_core.formats.plugins import named_specs
from rollout_core.text import byte_size, count_of, printable
from rollout_core.ui import notices
from rollout_core.ui.episodes.decoding import quiet_tokenizer
from rollout_core.ui.view import View

_SHAPES = {
    "episodes": ("Episodes", "One row for each episode, with its messages, fields, labels and scans."),
    "sft": ("SFT", "Each episode's chat as “messages”, for fine-tuning."),
    "pairs": ("Pairs", "“prompt”, “chosen” and “rejected”: the best and the worst of each group."),
    "prompts": ("Prompts", "One row for each problem, as verl trains on them."),
}
_LARGEST_DOWNLOAD = 2**30  # bytes of dumps; a download is held in memory
_CHECKED_AT_ONCE = 2**24  # bytes of dumps that are quick enough to export before anyone asks


def show_button(view: View, filters: Filters, ids: Ints) -> None:
    panel = st.popover(
        "Export", icon=":material/download:", key="exporting", on_change="rerun", disabled=not len(ids)
    )
    if panel.open:
        with panel.container(width=460, gap="xsmall"):
            _show(view, filters, ids)


def _show(view: View, filters: Filters, ids: Ints) -> None:
    catalog = view.catalog
    notices.heading(f"Export the {count_of(len(ids), 'episode')} of this list")
    shape = st.segmented_control(
        "As", list(_SHAPES), default="episodes", required=True, format_func=lambda name: _SHAPES[name][0]
    )
    notices.caption(_SHAPES[shape][1])
    usual = "parquet" if shape == "prompts" else "jsonl"
    file_format = st.segmented_control("Format", list(WRITERS), default=usual, required=True)
    if leak := leak_warning(catalog, ids, shape):
        notices.warning(f"{leak[0].upper()}{leak[1:]}.")
    name, tokenizer = f"{shape}.{file_format}", quiet_tokenizer(view)

    def written() -> tuple[bytes, list[str]]:
        file = io.BytesIO()
        remarks = export(catalog, ids, file, shape=shape, file_format=file_format, tokenizer=tokenizer)
        return file.getvalue(), remarks

    size = _size_in_dumps(view, ids)
    if size > _LARGEST_DOWNLOAD:
        notices.info(f"They take {byte_size(size)}, which is too much for a download. Use the command.")
    elif shape == "episodes":
        _offer(name, lambda: written()[0])
    elif size <= _CHECKED_AT_ONCE or st.button("Prepare the file"):
        with st.spinner("Writing…"):
            data, remarks = written()
        notices.warning(*(f"{remark[0].upper()}{remark[1:]}." for remark in remarks))
        _offer(name, lambda: data)
    _show_command(view, filters, ids, [*["--as", shape] * (shape != "episodes"), "-o", name])


def _offer(name: str, data: Callable[[], bytes]) -> None:
    st.download_button(
        f"Download {name}", data, name, on_click="ignore", type="primary", icon=":material/download:"
    )


def _size_in_dumps(view: View, ids: Ints) -> float:
    dumps = view.catalog.dumps
    each = np.array([dump.file.size / max(dump.info.episodes, 1) for dump in dumps])
    return float(each[view.catalog.columns.dump[ids]].sum())


def _show_command(view: View, filters: Filters, ids: Ints, ending: list[str]) -> None:
    """Saved probes and uploads are opened by the page alone, so no path would give them their names."""
    catalog, launch = view.catalog, view.launch
    paths = [root.store.address(root.path) for root in view.workspace.library.roots if not root.finished]
    own_runs = {dump.run for dump in catalog.dumps if not dump.file.root.finished}
    scope = filters.place.scope._replace(runs=tuple(filter(own_runs.__contains__, filters.place.scope.runs)))
    flags = filter_words(filters._replace(place=filters.place._replace(scope=scope)))
    words = ["rollout-lens", "export", *paths, *flags, *catalog.choices.words()]
    words += [f"--formats={spec}" for spec in named_specs()]
    words += ["--follow-symlinks"] * launch.follow_symlinks
    words += [f"--tokenizer={launch.tokenizer}"] * (launch.tokenizer is not None)
    is_extra = np.array([dump.file.root.finished for dump in catalog.dumps], dtype=bool)
    beyond = int(is_extra[catalog.columns.dump[ids]].sum())
    if beyond < len(ids):
        but = f", but for the {count_of(beyond, 'episode')} of saved probes and uploads" * bool(beyond)
        notices.caption(f"This command writes the same{but}:")
        st.code(printable(shlex.join([*words, *ending])), language=None, wrap_lines=True)
