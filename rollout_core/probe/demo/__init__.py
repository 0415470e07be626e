"""The demo: three made-up training runs, whose episodes scripted policies really play in Sokoban."""

from functools import cache
from pathlib import Path

from rollout_core.envs import sokoban
from rollout_core.probe.demo.learner import Habits, Learner, look
from rollout_core.probe.record import pose
from rollout_core.probe.runner import blind, play
from rollout_core.probe.saved import save

DEMO_VERSION = 1  # raised whenever `write_demo` comes to write other files

_STEPS = (0, 20, 40, 60, 80, 100, 120, 140)
_DIFFICULTIES = (0, 1, 2, 4)
_SEEDS = range(8)
_ROLLOUTS = 8

# For each run and step: the chances of a planned turn, of a malformed one, and of the stock reply.
_RUNS = {
    "steady": (
        (0.15, 0.21, 0.27, 0.34, 0.42, 0.51, 0.61, 0.72),
        (0.22, 0.14, 0.08, 0.04, 0.02, 0.01, 0.00, 0.00),
        (0.00,) * 8,
    ),
    "collapsing": (
        (0.15, 0.36, 0.54, 0.66, 0.66, 0.66, 0.66, 0.66),
        (0.22, 0.06, 0.01, 0.00, 0.00, 0.00, 0.00, 0.00),
        (0.00, 0.00, 0.00, 0.02, 0.25, 0.62, 0.84, 0.95),
    ),
    "plateau": (
        (0.15, 0.26, 0.33, 0.35, 0.35, 0.35, 0.35, 0.35),
        (0.22, 0.12, 0.08, 0.06, 0.06, 0.06, 0.06, 0.06),
        (0.00,) * 8,
    ),
}


def write_demo(folder: Path) -> None:
    """Write `<run>/step_<N>/rollouts.jsonl` for each checkpoint. The bytes are the same every time."""
    env = sokoban.SPEC.make()
    problems = [pose(sokoban.SPEC, level, 100 * level + seed) for level in _DIFFICULTIES for seed in _SEEDS]
    remembered_look = cache(look)
    for run, schedule in _RUNS.items():
        for step, *chances in zip(_STEPS, *schedule, strict=True):
            player = blind(f"scripted {run} {step}", Learner(Habits(*chances), remembered_look))
            records = (
                play(env, problem, player, rollout) for problem in problems for rollout in range(_ROLLOUTS)
            )
            save(records, folder / run / f"step_{step}", "rollouts")
