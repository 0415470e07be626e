import streamlit as st

from rollout_core.ui import url
from rollout_core.ui.compare import download, over_time, overview, pair, several, standings
from rollout_core.ui.origin import require_episodes, show_origin
from rollout_core.ui.trainer_logs import show_logs_without_dumps, show_trainer_curves
from rollout_core.ui.view import current_view

view = current_view()
show_logs_without_dumps(view)
require_episodes(view)
show_origin(view)
shown = overview.show(view)
page = shown.page
show_trainer_curves(view, page.chosen.runs if page.hides_probes else page.scope.runs)

sections = {
    "Leaderboard": lambda: standings.show_leaderboard(view, shown),
    "Values": lambda: standings.show_values(view, shown),
    "A against B": lambda: pair.show(view, shown),
    "Problems": lambda: over_time.show_problems(view, page),
    "pass@k": lambda: several.show_passes(view, page),
    "Distributions": lambda: over_time.show_distributions(view, page),
    "More metrics": lambda: several.show_metrics(view, page, shown.metrics),
    "Recorded": lambda: standings.show_recorded(view, page.scope),
}
with st.container(horizontal=True, horizontal_alignment="distribute"):
    section = url.sections("section", list(sections))
    download.show_downloads(view, page.scope, shown.curve)
sections[section]()
