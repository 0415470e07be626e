import streamlit as st

from rollout_core.ui import url
from rollout_core.ui.compare import download, over_time, overview, pair, several, standings
from rollout_core.ui.origin import require_episodes, show_origin
from rollout_core.ui.view import current_view

view = current_view()
require_episodes(view)
show_origin(view)
scope, metrics, curve = overview.show(view)

sections = {
    "Leaderboard": lambda: standings.show_leaderboard(view, scope),
    "Values": lambda: standings.show_values(view, scope, curve),
    "A against B": lambda: pair.show(view, scope),
    "Problems": lambda: over_time.show_problems(view, scope),
    "pass@k": lambda: several.show_passes(view, scope),
    "Distributions": lambda: over_time.show_distributions(view, scope),
    "More metrics": lambda: several.show_metrics(view, scope, metrics),
    "Recorded": lambda: standings.show_recorded(view, scope),
}
with st.container(horizontal=True, horizontal_alignment="distribute"):
    section = url.sections("section", list(sections))
    download.show_report_button(view, standings.without_probes(view, scope))
sections[section]()
