"""What the tables of episodes have in common."""

import functools
import re
from collections.abc import Iterable, Mapping

from rollout_core.analysis.listing import Row
from rollout_core.annotations.scans import Scan, ScanAnswer
from rollout_core.figures.style import Pen
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import UNKNOWN, shorten
from rollout_core.transcript.header import error_html, outcome_html, partial_html, short_number
from rollout_core.transcript.markup import element, label, verbatim
from rollout_core.transcript.remarks import answer_chip
from rollout_core.ui.episodes.address import go, link, opening
from rollout_core.ui.view import View

_LONGEST_REASON = 400  # characters


def table_html(headings: Iterable[str], rows: Iterable[str], css_class: str) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    return (
        f'<table class="ep-table {css_class}" data-reveal=".ep-current" data-stay>'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    )


def cells_html(cells: Iterable[str]) -> str:
    return "".join(f"<td>{cell}</td>" for cell in cells)


def row_html(row: Row, cells: Iterable[str], current: int | None, *, tab_stop: bool = False) -> str:
    """A click opens the episode by its name, so no filter, order or new dump can make it another."""
    comparable = current is not None and row.id != current
    about = "Side by side with the open episode"
    versus = link("⇄", {"versus": row.name, "message": ""}, "ep-versus", about, tab_stop=False)
    body = cells_html([outcome_html(row.success, words=False), *cells, versus * comparable])
    css_class = "ep-current" * (row.id == current)
    opens = go(opening(row.name), tab_stop=tab_stop or row.id == current)
    return f'<tr class="{css_class}" title="{label(row.name)}" {opens}>{body}</tr>'


def number_html(view: View, row: Row) -> str:
    """Where a checkpoint has several dumps, each counts from 0, so the dump is named too."""
    names = tuple(dump.file.name for dump in view.catalog.dumps_at(row.checkpoint))
    dump = f"<span>{label(_differing_parts(names)[row.dump])}</span>" if len(names) > 1 else ""
    return element("ep-number-in", dump, f"<b>#{row.position}</b>", tag="span") + error_html() * row.errored


@functools.lru_cache(maxsize=64)
def _differing_parts(names: tuple[str, ...]) -> dict[str, str]:
    """Each name without the folders and endings that all of them have."""
    pieces = {name: re.split("[/.]", name) for name in names}
    shared = set.intersection(*map(set, pieces.values()))
    short = {name: "/".join(piece for piece in own if piece not in shared) for name, own in pieces.items()}
    return short if len(set(short.values()) - {""}) == len(names) else {name: name for name in names}


def checkpoint_html(view: View, checkpoint: Checkpoint, pens: Mapping[str, Pen]) -> str:
    """A long name gives way, and the step never does."""
    dot = f'<i style="background:{pens[checkpoint.run].colour}"></i>'
    step = "" if checkpoint.step is None else f"<b>@ {checkpoint.step}</b>"
    partial = partial_html() * (checkpoint in view.catalog.partial)
    return element("ep-checkpoint", dot, f"<span>{label(checkpoint.run)}</span>", step, partial, tag="span")


def answers_html(view: View, scan: Scan, answers: Iterable[tuple[Row, ScanAnswer]]) -> str:
    """A judge's answers with their reasons. A click leaves the scan for the episode."""
    pens, rows = view.pens, []
    for row, answer in answers:
        which = element("ep-which", number_html(view, row), checkpoint_html(view, row.checkpoint, pens))
        reason = element("ep-text", verbatim(shorten(answer.reason, _LONGEST_REASON)))
        opens = go({**opening(row.name), "view": "", "scan": "", "name": ""})
        rows.append(f"<tr {opens}>{cells_html([answer_chip(scan, answer), which + reason])}</tr>")
    return table_html(["The judge", "Episode, and its reason"], rows, "ep-answers")


def value_html(value: float | str | None) -> str:
    if isinstance(value, str):
        return element("ep-clipped", label(shorten(value, 60)), tag="span", title=value)
    return UNKNOWN if value is None else short_number(value)
