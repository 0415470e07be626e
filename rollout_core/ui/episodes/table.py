"""The list of episodes: one page of it, which is always the page of the open episode."""

import functools
import time
from collections.abc import Mapping

import streamlit as st

from rollout_core.analysis.filters import Filtered, Filters
from rollout_core.analysis.listing import EpisodeList, Row, rows_of
from rollout_core.analysis.matches import Share
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.text import count_of, percent, shorten
from rollout_core.transcript.markup import element, label
from rollout_core.ui import notices
from rollout_core.ui.charts import show_curve
from rollout_core.ui.episodes import cells
from rollout_core.ui.episodes.address import FILTERS, from_the_top, link, opening
from rollout_core.ui.episodes.filters import clearing_link
from rollout_core.ui.episodes.panes import pager_html, pane
from rollout_core.ui.episodes.previews import previews
from rollout_core.ui.episodes.remarks import chips_on
from rollout_core.ui.links import episode_name
from rollout_core.ui.origin import show_probes_among
from rollout_core.ui.view import View

_PAGE_SIZE = 50
_REDRAW_AFTER = 0.4  # seconds, while the lines of text are being read
_READ_FOR = 5  # seconds at most; the next run of the page reads on
_ASCENDING_FIRST = ("index", "run", "step", "env", "outcome")
_MOST_BARS = 4  # beyond which a chart of runs without steps would push the list out of sight
_MEASURES = (
    ("reward", "Reward", "The environment’s return, else the score"),
    ("score", "Score", "What the trainer saw"),
    ("turns", "Turns", "Model turns"),
    ("length", "Chars", "Characters that the model wrote"),
)


def show(view: View, results: Filtered, filters: Filters, current: int | None, position: int) -> None:
    """`position` is the place in the list whose page is shown."""
    ids = results.listing.ids
    if results.share:
        _show_share(view, results.share, filters)
    if not len(ids):
        waiting = " so far" * view.partial
        st.html(element("lens-box lens-info", f"No episodes match{waiting}. ", clearing_link()))
        return
    page = position // _PAGE_SIZE
    pages = -(-len(ids) // _PAGE_SIZE)
    pager = pager_html(
        page,
        pages,
        lambda other: opening(episode_name(view.catalog, int(ids[other * _PAGE_SIZE]))),
        reach=int(pages < 100),  # longer numbers leave no room for neighbours
    )
    st.html(element("ep-bar-row", _counts_html(results.listing), pager))
    show_probes_among(view, ids)
    rows = rows_of(view.catalog, ids[page * _PAGE_SIZE : (page + 1) * _PAGE_SIZE])
    shown = [row.id for row in rows]
    keys = view.catalog.keys_of(shown)
    by_key = chips_on(keys)
    chips = {episode_id: by_key.get(key, "") for episode_id, key in zip(shown, keys, strict=True)}
    table = functools.partial(_table_html, view, results, filters.place.scope, rows, current, chips)
    place, began = pane("list"), time.monotonic()
    drawn = began
    for lines in previews(view, shown, filters.query):
        if time.monotonic() - began > _READ_FOR:
            break
        if time.monotonic() - drawn > _REDRAW_AFTER and len(lines) < len(shown):
            place, drawn = place.html(table(lines)), time.monotonic()
    place.html(table(lines))


def _envs_in(catalog: Catalog, scope: Scope) -> list[str]:
    return scope.env_labels(catalog)


def _counts_html(listing: EpisodeList) -> str:
    counts = {"success": listing.successes, "failure": listing.failures}
    counts["unknown"] = len(listing.ids) - listing.successes - listing.failures
    parts = [
        element("", f"{sign} {count:,}", tag="span", title=f"Outcome: {outcome}")
        for sign, (outcome, count) in zip("✓✗?", counts.items(), strict=True)
        if count and counts["unknown"] < len(listing.ids)
    ]
    if listing.errors:
        errors = from_the_top({"outcome": "error"})
        parts.append(
            link(count_of(listing.errors, "error"), errors, title="List those that ended in an error")
        )
    return element("ep-counts", f"<b>{count_of(len(listing.ids), 'episode')}</b>", element("", *parts))


def _show_share(view: View, share: Share, filters: Filters) -> None:
    notes, scope = [], filters.place.scope
    if share.searched:
        rate = percent(share.matches / share.searched)
        notes.append(f"{share.matches:,} of {count_of(share.searched, 'episode')} match ({rate}).")
    if share.matches and filters.query and not filters.query.role:
        notes.append("That counts prompts and tools' results too, unless you search only in one role.")
    if share.without_text:
        notes.append(f"{share.without_text:,} without text could not be searched.")
    if share.without_response:
        notes.append(f"In {share.without_response:,} only the prompt was searched: see --tokenizer.")
    notices.caption(*notes)
    points = share.curve.points
    if share.matches and len(points) > 1:
        stepped = len({point.checkpoint.step for point in points}) > 1
        bars = sum(point.checkpoint.step is None or not stepped for point in points)
        kept = {name: st.query_params.get_all(name) for name in FILTERS if name not in ("run", "step", "env")}
        with st.expander("Share that match, by checkpoint", expanded=bars <= _MOST_BARS, key="search_curve"):
            show_curve(view, share.curve, scope, "search", height=170, legend=False, parameters=dict(kept))


def _table_html(
    view: View,
    results: Filtered,
    scope: Scope,
    rows: list[Row],
    current: int | None,
    chips: Mapping[int, str],
    lines: Mapping[int, str],
) -> str:
    """`lines` and `chips` are HTML by id: a line of each episode's text, and its labels."""
    catalog, pens, sorted_by = view.catalog, view.pens, results.sort.removeprefix("-")
    many = {"env": len(view.snapshot.compute(_envs_in, scope)) > 1, "run": len(catalog.runs) > 1}
    many["step"] = any(row.step is not None for row in rows) and len(catalog.checkpoints) > len(catalog.runs)
    scored = sorted_by == "score" or any(row.score not in (None, row.reward) for row in rows)
    measures = [measure for measure in _MEASURES if scored or measure[0] != "score"]
    # The last columns give way first where the list is narrow, but never the one that it is sorted by.
    minor = {"score", "length", *["turns"] * bool(results.extra_columns)} - {sorted_by}

    def width_class(name: str) -> str:
        return (
            "ep-minor" if name in minor else "ep-lesser" * (name in ("turns", "reward") and name != sorted_by)
        )

    def heading(name: str, title: str, about: str = "") -> str:
        first, second = (name, f"-{name}") if name in _ASCENDING_FIRST else (f"-{name}", name)
        arrow = {name: "▲", f"-{name}": "▼"}.get(results.sort, "")
        following = {first: second, second: ""}.get(results.sort, first)
        hint = f"{about or title}. Click to sort"
        return link(title + arrow, from_the_top({"sort": following}), f"ep-sort {width_class(name)}", hint)

    def cells_of(row: Row) -> list[str]:
        env = element("ep-env", label(row.env or ""), tag="span") * many["env"]
        where = cells.checkpoint_html(view, row.checkpoint, pens) * (len(catalog.checkpoints) > 1)
        under = element("ep-under", lines.get(row.id, ""))
        return [
            element("ep-which", cells.number_html(view, row), env, where, chips[row.id]) + under,
            *(cells.value_html(column.at(row.id)) for column in results.extra_columns.values()),
            *(
                element(width_class(name), cells.value_html(getattr(row, name)), tag="span")
                for name, _, _ in measures
            ),
        ]

    headings = [
        heading("outcome", "✓", "Outcome"),
        heading("index", "#", "Position in its dump")
        + "".join(heading(name, name.title()) for name, varies in many.items() if varies),
        *(
            heading(name, "Signal" if name == "signal" else label(shorten(name, 14)), label(column.label))
            for name, column in results.extra_columns.items()
        ),
        *(heading(*measure) for measure in measures),
        "",
    ]
    stop = current if any(row.id == current for row in rows) else rows[0].id
    body = (cells.row_html(row, cells_of(row), current, tab_stop=row.id == stop) for row in rows)
    return cells.table_html(headings, body, "ep-list")
