"""What the tables of episodes have in common."""

from collections.abc import Iterable, Mapping

from rollout_core.analysis.listing import Row
from rollout_core.catalog.columns import Checkpoint
from rollout_core.figures.style import Pen
from rollout_core.text import UNKNOWN, shorten
from rollout_core.transcript.header import outcome_html, short_number
from rollout_core.transcript.markup import element, label
from rollout_core.ui.episodes.address import go, link, opening


def table_html(headings: Iterable[str], rows: Iterable[str], css_class: str) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    return (
        f'<table class="ep-table {css_class}" data-reveal=".ep-current" data-stay>'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
    )


def cells_html(cells: Iterable[str]) -> str:
    return "".join(f"<td>{cell}</td>" for cell in cells)


def row_html(row: Row, cells: Iterable[str], current: int | None) -> str:
    """A click opens the episode by its name, so no filter, order or new dump can make it another."""
    comparable = current is not None and row.id != current
    versus = link("⇄", {"versus": row.name, "message": ""}, "ep-versus", "Side by side with the open episode")
    body = cells_html([outcome_html(row.success, words=False), *cells, versus * comparable])
    css_class = "ep-current" * (row.id == current)
    return f'<tr class="{css_class}" title="{label(row.name)}" {go(opening(row.name))}>{body}</tr>'


def checkpoint_html(checkpoint: Checkpoint, pens: Mapping[str, Pen]) -> str:
    """A long name gives way, and the step never does."""
    dot = f'<i style="background:{pens[checkpoint.run].colour}"></i>'
    step = "" if checkpoint.step is None else f"<b>@ {checkpoint.step}</b>"
    return element("ep-checkpoint", dot, f"<span>{label(checkpoint.run)}</span>", step, tag="span")


def value_html(value: float | str | None) -> str:
    if isinstance(value, str):
        return element("ep-clipped", label(shorten(value, 60)), tag="span", title=value)
    return UNKNOWN if value is None else short_number(value)
