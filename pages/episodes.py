import streamlit as st

from rollout_core.ui.episodes import (
    address,
    bookmark,
    download,
    filters,
    keys,
    reader,
    results,
    scan_view,
    table,
    versus,
)
from rollout_core.ui.origin import require_episodes
from rollout_core.ui.scope import show_gaps
from rollout_core.ui.view import current_view

view = current_view()
require_episodes(view)
address.prepare_page()
# The list's handler stays until the next replaces it, since a press may cut this run short.
if scan_view.is_open() or st.query_params.get("versus"):
    keys.listen(None)
if scan_view.is_open():
    scan_view.show(view)
    st.stop()
row = filters.row()
with row:
    chosen = filters.show(view)
    scan_view.show_button()
found = results.find(view, chosen)
with row:
    download.show_button(view, chosen, found.listing.ids)
place, highlight = bookmark.locate(view, found.listing), results.highlight_of(chosen)
if other := st.query_params.get("versus"):
    versus.show(view, place.name, other, highlight)
else:
    left, right = st.container(key="episode_columns").columns([3, 5])
    with right.container(gap="xsmall"):
        opened = reader.show(view, found.listing, place, highlight)
    with left.container(gap="xsmall"):
        with st.container():  # so that a warning which comes or goes does not redraw the list
            show_gaps(view, chosen.place.scope)
        table.show(view, found, chosen, opened.id if opened else None, place.position)
