"""One file: where it belongs, its numbers, and the way to its contents."""

import pandas as pd
import streamlit as st

from rollout_core.analysis.comparison import excludes_errors
from rollout_core.analysis.file_tree import dump_totals, steps_text
from rollout_core.analysis.recorded import recorded_in
from rollout_core.analysis.structure import Structure, read_structure
from rollout_core.analysis.wording import errors_fate
from rollout_core.errors import ReadError
from rollout_core.index.discovery import DumpFile
from rollout_core.runs.plan import PlacedDump
from rollout_core.text import byte_size, count_of, number, one_line, percent
from rollout_core.ui import links, notices, url
from rollout_core.ui.files import address, contents, upload
from rollout_core.ui.files.unused import unused_files
from rollout_core.ui.tables import show_table
from rollout_core.ui.view import View

_SOUND = ("backup", "empty")  # whatever broke a reader is not tried again inside the server


def show(view: View, name: str) -> None:
    dump = view.catalog.dump_named(name)
    unused = None if dump else next((file for file in unused_files(view) if file.name == name), None)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Files", icon=":material/arrow_back:"):
            address.open_file(None)
        with st.container():
            notices.heading(name)
        upload.show_remove_button(view, dump.file if dump else unused.file if unused else None)
        if dump and st.button("Read its episodes", icon=":material/forum:", type="primary"):
            links.go_to(view, "episodes", {"dump": name})
    if dump:
        _show_numbers(view, dump)
        _show_contents(view, dump.file, dump)
    elif unused:
        say = notices.info if unused.harmless else notices.warning
        say(f"Not counted ({unused.status}): {unused.cause}.")
        if unused.file and unused.status in _SOUND:
            _show_contents(view, unused.file, None)
    elif view.partial:
        notices.info("This file has not been indexed yet.")
    else:
        notices.warning("The link names a file that is not here. It may have been moved or deleted.")


def _show_numbers(view: View, dump: PlacedDump) -> None:
    totals, episodes = dump_totals(view.catalog, dump.file.name), dump.info.episodes
    success = "success unknown" if totals.success_rate is None else f"{percent(totals.success_rate)} success"
    if 0 < totals.unknown < episodes:
        success += f" among the {episodes - totals.unknown:,} where it is known"
    figures = [count_of(episodes, "episode"), success]
    if totals.mean_reward is not None:
        figures.append(f"mean reward {number(totals.mean_reward)}")
    if totals.errors:
        figures.append(count_of(totals.errors, "error"))
    if totals.rows_skipped:
        figures.append(f"{count_of(totals.rows_skipped, 'row')} skipped")
    steps = steps_text(dump.steps())
    pooled = "steps" if len(dump.steps()) > 1 else "step"
    place = f"run {dump.run}" + (f", {pooled} {steps}" if steps else "")
    members = f" in {count_of(len(dump.file.members), 'file')}" if dump.file.members else ""
    with st.container(gap="xsmall"):
        notices.sentence(" · ".join(figures))
        notices.caption(
            f"{dump.info.format}, {byte_size(dump.file.size)}{members}; {place}.",
            f"In this run, success is {dump.rule.words}.",
            f"Episodes with an error {errors_fate(excludes_errors(view.catalog))}." * bool(totals.errors),
            *dump.info.remarks,
        )
    doubts = [doubt.text for doubt in view.catalog.plan.doubts if doubt.run == dump.run]
    notices.warning(*(fault.cause for fault in dump.info.faults), *doubts)


def _show_contents(view: View, found: DumpFile, dump: PlacedDump | None) -> None:
    if not found.is_unchanged():
        notices.warning(
            "This file has changed since it was indexed. Press Reload in the sidebar to catch up."
        )
    try:
        structure = _structure(found.name, found.stored.address, found.signature, found)
        controls = st.container(horizontal=True, vertical_alignment="center")
        with controls:
            section = url.sections(address.SECTION, _sections(structure, dump))
            with st.container():
                notices.caption(*_counts(structure))
        if section == "Fields":
            contents.show_fields(structure, controls)
        elif section == "Tensors":
            contents.show_tensors(structure, controls)
        elif section == "Metrics":
            _show_metrics(view, dump)
        else:
            contents.show_metadata(structure)
    except ReadError as error:
        notices.error(f"{found.name}: {error}")


def _sections(structure: Structure, dump: PlacedDump | None) -> list[str]:
    """A DataProto has all four, even where one is empty. Any other file has those that it fills."""
    filled = {
        "Fields": True,
        "Tensors": False,
        "Metrics": dump and dump.info.metrics,
        "Metadata": structure.meta,
    }
    return [name for name, content in filled.items() if content or structure.batch]


def _counts(structure: Structure) -> list[str]:
    counts = f"{count_of(structure.rows, 'row')}, {count_of(len(structure.fields), 'field')}"
    if not structure.batch:
        return [f"{counts}."]
    return [f"{counts}, {count_of(len(structure.tensors), 'tensor')}.", structure.history_note()]


@st.cache_resource(max_entries=4, show_spinner="Reading the file…")
def _structure(name: str, path: str, signature: str, _found: DumpFile) -> Structure:
    """Streamlit keys the cache on the arguments without an underscore."""
    return read_structure(_found)


def _show_metrics(view: View, dump: PlacedDump | None) -> None:
    metrics = recorded_in(view.catalog, dump, fields=False) if dump else []
    if not metrics:
        notices.caption("No metrics are recorded for this file's episodes as a whole. See also Metadata.")
        return
    notices.warning(*(str(metric) for metric in metrics if metric.disagrees))
    frame = pd.DataFrame(
        {
            "Metric": [one_line(metric.name) for metric in metrics],
            "Recorded": [metric.theirs for metric in metrics],
            "From the episodes": pd.array([metric.ours for metric in metrics], dtype="Float64"),
        }
    )
    columns = dict.fromkeys(frame.columns[1:], st.column_config.NumberColumn(format="%.6g"))
    hint = "The means that the trainer wrote down. Success, pass@k and mean score are checked against ours."
    if dump and dump.info.inferred:
        hint += " Success was inferred with their help here, so its agreement is no independent check."
    with st.container(width=760):
        show_table(frame, "metrics", columns, rows_shown=16, hint=hint)
