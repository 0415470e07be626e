from rollout_core.ui import url
from rollout_core.ui.environments import audit, curriculum, difficulty, episode, probe, solvability
from rollout_core.ui.environments.bench import open_bench
from rollout_core.ui.view import current_view

SECTIONS = {
    "Difficulty": difficulty.show,
    "Probe": probe.show,
    "Solvability": solvability.show,
    "Audit": audit.show,
    "Curriculum": curriculum.show,
    "Episode": episode.show,
}

bench = open_bench(current_view())
SECTIONS[url.sections("section", list(SECTIONS))](bench)
