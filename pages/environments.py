import streamlit as st

from rollout_core.ui import url
from rollout_core.ui.environments import (
    audit,
    curriculum,
    difficulty,
    episode,
    jobs,
    play,
    probe,
    solvability,
)
from rollout_core.ui.environments.bench import open_bench
from rollout_core.ui.view import current_view

SECTIONS = {
    "Difficulty": difficulty.show,
    "Probe": probe.show,
    "Solvability": solvability.show,
    "Audit": audit.show,
    "Curriculum": curriculum.show,
    "Episode": episode.show,
    "Play": play.show,
}

jobs.begin_page()
with st.container():
    bench = open_bench(current_view())
section = url.sections("section", list(SECTIONS), resets=["kept"])
running_elsewhere = st.container()
SECTIONS[section](bench)
with running_elsewhere:
    jobs.show_others()
