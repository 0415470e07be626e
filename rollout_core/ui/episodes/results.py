"""From the filters to the episodes that pass them."""

import streamlit as st

from rollout_core.analysis.filters import Filtered, Filters, apply_filters
from rollout_core.errors import UsageError
from rollout_core.transcript.entries import Highlight
from rollout_core.ui import notices
from rollout_core.ui.episodes.filters import show_chips
from rollout_core.ui.progress import DumpProgress
from rollout_core.ui.view import View


def find(view: View, filters: Filters) -> Filtered:
    """Stops the page, with the cause and the chips that remove it, for a filter that cannot be applied."""
    chips, found = st.container(), None
    with st.container():
        try:
            found = _find(view, filters)
            notices.warning(*found.faults)
            notices.info(*(f"{line}." for line in found.left_out))
        except UsageError as fault:
            waiting = " Dumps are still being indexed." * view.partial
            (notices.info if view.partial else notices.error)(f"The list cannot be made: {fault}.{waiting}")
    with chips:
        signal = found.extra_columns.get("signal") if found else None
        show_chips(filters, signal.label if signal else None)
    return found or st.stop()


def highlight_of(filters: Filters) -> Highlight | None:
    return Highlight(filters.query.pattern(), filters.query.role) if filters.query else None


def _find(view: View, filters: Filters) -> Filtered:
    if not (filters.query or filters.signal):
        return apply_filters(view.catalog, filters, view.snapshot.compute)
    progress = DumpProgress("Searching, which is slower the first time")
    with st.spinner("Searching…" if filters.query else "Finding the episodes behind the signal…"):
        found = apply_filters(view.catalog, filters, view.snapshot.compute, progress)
    progress.clear()
    return found
