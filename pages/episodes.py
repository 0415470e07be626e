import streamlit as st

from rollout_core.ui.episodes import address, bookmark, filters, reader, results, table, versus
from rollout_core.ui.origin import require_episodes
from rollout_core.ui.scope import show_gaps
from rollout_core.ui.view import current_view

view = current_view()
require_episodes(view)
address.prepare_page()
chosen = filters.show(view)
found = results.find(view, chosen)
place = bookmark.locate(view, found.listing)
if other := st.query_params.get("versus"):
    versus.show(view, place.name, other, found.highlight)
else:
    left, right = st.columns([3, 5])
    with right.container(gap="xsmall"):
        opened = reader.show(view, found, place)
    with left.container(gap="xsmall"):
        show_gaps(view, chosen.place.scope)
        table.show(view, found, chosen.place.scope, opened.id if opened else None, place.position)
