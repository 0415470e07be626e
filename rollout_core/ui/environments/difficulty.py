"""What each level means: the axes as a table, beside a task of the chosen level."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from rollout_core.envs.protocol import EnvSpec
from rollout_core.errors import LensError
from rollout_core.probe.record import axis_text, axis_values, pose
from rollout_core.probe.runner import Playthrough, opened
from rollout_core.transcript.boards import board_html, find_board
from rollout_core.transcript.markup import element, verbatim
from rollout_core.ui import notices
from rollout_core.ui.environments import axes, controls
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.environments.markup import goal_html, text_html
from rollout_core.ui.tables import as_csv


@st.fragment
def show(bench: Bench) -> None:
    try:
        _show(bench)
    except LensError as fault:  # a fragment runs without the page around it, which would catch this
        notices.error(str(fault))


def _show(bench: Bench) -> None:
    with st.container(horizontal=True, gap="medium"):
        spec = controls.one_env(bench, width=230)
        span = controls.level_range("Levels in the table", "range", 15, controls.top_level(spec))
        level = controls.level(spec)
        seed = controls.seed()
    levels = sorted({*span, level})
    table, sample = st.columns([5, 3] if len(spec.axes) > 6 else [1, 1], gap="medium")
    with table:
        _show_table(spec, levels, level)
    with sample:
        _show_sample(spec, level, seed)
    if spec.axes:
        axes.show(bench, spec, levels, level, seed)


def _show_table(spec: EnvSpec, levels: Sequence[int], marked: int) -> None:
    rows = [{"d": level, **axis_values(spec, level)} for level in levels]
    classes = [' class="lens-inert"' if name in spec.inert_axes else "" for name in rows[0]]

    def line(tag: str, cells: Sequence[str], current: bool = False) -> str:
        inner = (f"<{tag}{kind}>{verbatim(x)}</{tag}>" for kind, x in zip(classes, cells, strict=True))
        return f'<tr aria-current="{str(current).lower()}">{"".join(inner)}</tr>'

    body = "".join(line("td", list(map(axis_text, row.values())), row["d"] == marked) for row in rows)
    st.html(f'<div class="lens-axes"><table>{line("th", list(rows[0]))}{body}</table></div>')
    with st.container(horizontal=True, wrap=False):
        with st.container():
            faint = f"Faint axes do not apply to {spec.id}." if spec.inert_axes else ""
            notices.caption(faint if spec.axes else f"{spec.id} states no axes.")
        st.download_button(
            "CSV",
            as_csv(pd.DataFrame(rows)),
            "difficulty.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
            type="tertiary",
        )


def _show_sample(spec: EnvSpec, level: int, seed: int) -> None:
    with opened(spec) as env:
        record = Playthrough(env, pose(spec, level, seed), "empty").record
    with st.container(key="sample", gap="xsmall"):
        notices.heading(f"A task at level {level}")
        notices.caption(spec.description)
        if record.error:
            notices.error(record.error)
            return
        task = "\n\n".join(message.content for message in record.opening if message.role != "system")
        board = find_board(task)
        st.html(element("lens-sample", board_html(board) if board else "", text_html(task)))
        if record.goal:
            with st.expander("Hidden goal", expanded=True):
                st.html(goal_html(record.goal))
        if system := "\n\n".join(message.content for message in record.opening if message.role == "system"):
            with st.expander("System prompt"):
                st.html(text_html(system))
