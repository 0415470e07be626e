"""From the filters to the episodes that pass them."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from rollout_core.analysis import listing
from rollout_core.analysis.listing import Column, Listing
from rollout_core.analysis.matches import Search, Searched, Share, matching_share, run_search
from rollout_core.catalog.search import Matches, Query
from rollout_core.errors import UsageError
from rollout_core.transcript.entries import Highlight
from rollout_core.ui import notices
from rollout_core.ui.episodes.filters import Filters, show_chips
from rollout_core.ui.progress import DumpProgress
from rollout_core.ui.view import View


class Results(NamedTuple):
    listing: Listing
    sort: str  # as in `Filters`, with the default filled in
    extra_columns: dict[str, Column]  # by their names in `sort`
    share: Share | None
    highlight: Highlight | None


def find(view: View, filters: Filters) -> Results:
    """Stops the page, with the cause and the chips that remove it, for a filter that cannot be applied."""
    chips, signal, results = st.container(), None, None
    try:
        signal = _signal(view, filters)
        results = _find(view, filters, signal)
    except UsageError as fault:
        waiting = " Dumps are still being indexed." * view.partial
        (notices.info if view.partial else notices.error)(f"The list cannot be made: {fault}.{waiting}")
    with chips:
        show_chips(filters, signal.label if signal else None)
    return results or st.stop()


def _find(view: View, filters: Filters, signal: Column | None) -> Results:
    compute = view.snapshot.compute
    masks = [compute(listing.place_mask, filters.place)]
    masks += (compute(listing.condition_mask, text) for text in filters.conditions)
    if filters.outcome:
        masks.append(compute(listing.outcome_mask, filters.outcome))
    extra = {"signal": signal} if signal else {}
    if signal:
        masks.append(~np.isnan(signal.values))
    share = highlight = order = None
    if filters.query:
        highlight = Highlight(filters.query.pattern(), filters.query.role)
        matched = _search(view, filters.query, filters.place).matched
        share = compute(matching_share, Searched(filters._replace(sort=""), listing.all_of(masks), matched))
        masks.append(matched == 1)
    sort = filters.sort if signal or filters.sort.removeprefix("-") != "signal" else ""
    sort = sort or ("-signal" if signal else "")
    if name := sort.removeprefix("-"):
        column = extra.get(name) or compute(listing.column_of, name)
        order = compute(listing.sort_order, column, sort != name)
        if name not in listing.OWN_COLUMNS:
            extra[name] = column
    return Results(listing.listing(view.catalog, masks, order), sort, extra, share, highlight)


def _signal(view: View, filters: Filters) -> Column | None:
    if not filters.signal:
        return None
    from rollout_core.analysis.health import signal_episodes

    key = filters.signal, filters.place.scope
    with st.spinner("Finding the episodes behind the signal…"):
        return Column(key, *view.snapshot.compute(signal_episodes, *key))


def _search(view: View, query: Query, place: listing.Selection) -> Matches:
    progress = DumpProgress("Searching, which is slower the first time")
    with st.spinner("Searching…"):
        matches = view.snapshot.compute(run_search, Search(query, place, progress))
    progress.clear()
    notices.warning(*matches.faults)
    return matches
