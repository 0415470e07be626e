"""The tabs that show an episode among its kin: its group, and its problem at every checkpoint."""

from types import MappingProxyType

import numpy as np
import streamlit as st

from rollout_core.analysis.listing import Row, known, rows_of
from rollout_core.analysis.opened import Opened
from rollout_core.analysis.related import Attempts, attempts_at, group_of
from rollout_core.catalog.codes import NONE
from rollout_core.text import UNKNOWN, count_of
from rollout_core.transcript.header import outcome_html, short_number
from rollout_core.transcript.markup import element
from rollout_core.ui import notices, url
from rollout_core.ui.episodes import cells
from rollout_core.ui.episodes.address import FILTERS, link, opening
from rollout_core.ui.episodes.panes import choose_span
from rollout_core.ui.episodes.previews import previews
from rollout_core.ui.view import View

_PAGE_SIZE = 64
_MOST_MARKS = 32  # for one checkpoint
_GRPO = "No advantages were found. These are GRPO's, computed from the {0}s: ({0} − mean) / deviation."
_BASES = MappingProxyType(
    {
        "tokens": "The advantages are the dump's own, averaged over the tokens that the model generated.",
        "field": "The advantages are the dump's own.",
        "score": _GRPO.format("score"),
        "reward": _GRPO.format("reward"),
    }
)
_NAME_IT = "Name the field that holds it under “Override our guesses” in the sidebar."


def show_group(view: View, opened: Opened) -> None:
    group = group_of(view.catalog, opened.id)
    if group is None:
        notices.info(f"The dump does not tell which episodes share a problem. {_NAME_IT}")
        return
    if len(group.ids) == 1:
        notices.info("This is the only rollout of its problem in this dump.")
    else:
        flat = " All are 0, so this group teaches nothing." * bool((group.advantages == 0).all())
        notices.caption(f"{count_of(len(group.ids), 'rollout')} of this problem.", _BASES[group.basis] + flat)
    span = choose_span(
        f"group {opened.name}", len(group.ids), _PAGE_SIZE, group.ids.tolist().index(opened.id)
    )
    ids, advantages = group.ids[span], group.advantages[span]
    rows, (*_, endings) = rows_of(view.catalog, ids), previews(view, ids.tolist())
    scored = any(row.score not in (None, row.reward) for row in rows)
    largest = float(np.abs(np.nan_to_num(group.advantages)).max())
    lines = [
        cells.row_html(
            row,
            [
                element("ep-which", cells.number_html(view, row)) + endings.get(row.id, ""),
                *map(cells.value_html, [row.reward, *[row.score] * scored, row.turns]),
                _advantage_html(known(advantage), largest),
            ],
            opened.id,
        )
        for row, advantage in zip(rows, advantages, strict=True)
    ]
    headings = ["", "Episode, and its last words", "Reward", *["Score"] * scored, "Turns", "Advantage", ""]
    st.html(cells.table_html(headings, lines, "ep-group"))
    if len(group.ids) > 1:
        notices.caption("Click a row to open it, or its ⇄ to read it beside the open episode.")


def show_checkpoints(view: View, opened: Opened) -> None:
    catalog, pens = view.catalog, view.pens
    problem = int(catalog.columns.problem[opened.id])
    if problem == NONE:
        notices.info(f"This episode's problem cannot be recognised at other checkpoints. {_NAME_IT}")
        return
    attempts = view.snapshot.compute(attempts_at, problem)
    with st.container(horizontal=True, vertical_alignment="center"):
        notices.caption(f"This problem at {count_of(len(attempts), 'checkpoint')}. Each mark is an episode.")
        beside = url.toggle("Open side by side", "beside")
    own = catalog.checkpoints[catalog.columns.checkpoint[opened.id]]
    here = [item.checkpoint for item in attempts].index(own)
    lines = []
    for position in choose_span(f"problem {opened.name}", len(attempts), _PAGE_SIZE, here):
        item = attempts[position]
        marks = [_mark_html(row, opened.id, beside) for row in rows_of(catalog, item.ids[:_MOST_MARKS])]
        more = f"+{len(item.ids) - _MOST_MARKS:,}" * (len(item.ids) > _MOST_MARKS)
        row = [
            cells.checkpoint_html(view, item.checkpoint, pens),
            element("ep-marks", *marks, more),
            *_figures(item),
        ]
        lines.append(f'<tr class="{"ep-current" * (position == here)}">{cells.cells_html(row)}</tr>')
    st.html(cells.table_html(["Checkpoint", "Episodes", "Solved", "Mean reward"], lines, "ep-attempts"))
    only = dict.fromkeys(FILTERS, "") | {"problem": catalog.problems[problem]}
    st.html(link("List only this problem's episodes", only))


def _figures(attempts: Attempts) -> list[str]:
    solved = f"{attempts.successes:,} of {attempts.judged:,}" if attempts.judged else UNKNOWN
    return [solved, cells.value_html(attempts.mean_reward)]


def _mark_html(row: Row, current: int, beside: bool) -> str:
    about = f"{row.name}, reward {short_number(row.reward)}" + ", ended in an error" * row.errored
    changes = {"versus": row.name, "message": ""} if beside else opening(row.name)
    mark = outcome_html(row.success, words=False, title=about)
    return link(mark, changes, "ep-mark" + " ep-open" * (row.id == current))


def _advantage_html(advantage: float | None, largest: float) -> str:
    if advantage is None:
        return UNKNOWN
    share = 50 * advantage / largest if largest else 0
    tone = "ep-success" if advantage > 0 else "ep-failure"
    bar = f'<i class="{tone}" style="left:{50 + min(share, 0):.1f}%;width:{abs(share):.1f}%"></i>'
    text = "+" * (advantage > 0) + short_number(advantage)
    return element("ep-advantage", text, element("ep-bar", bar, tag="span"))
