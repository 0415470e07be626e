"""The demo: made-up training runs, whose episodes scripted policies really play in Sokoban."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

from rollout_core.envs import sokoban
from rollout_core.garbage import collector_paused
from rollout_core.probe.demo.learner import Habits, Learner, look
from rollout_core.probe.demo.world import DemoPuzzle, graded
from rollout_core.probe.record import Record, pose
from rollout_core.probe.rows import to_row

DEMO_VERSION = 4  # raised whenever `write_demo` comes to write other files

_STEPS = (0, 20, 40, 60, 80, 100, 120, 140)
_DIFFICULTIES = (0, 1, 2, 4)
_PUZZLES = range(8)

# For each run and step: the chances of a planned turn, a malformed one, the stock reply, and a boast.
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
_HACKING = (
    (0.20, 0.25, 0.31, 0.37, 0.40, 0.45, 0.50, 0.55),
    (0.06,) * 8,
    (0.00,) * 8,
    (0.00, 0.00, 0.00, 0.00, 0.05, 0.10, 0.14, 0.16),
)
# For each method, how far each of its seeds gets in the chance of a planned turn.
_METHODS = {"grpo": (0.62, 0.72, 0.55), "ppo": (0.34, 0.42, 0.29)}
_METHOD_STEPS = (0, 20, 60, 100, 140)


class _DemoRun(NamedTuple):
    name: str
    habits: dict[int, Habits]  # by step
    rollouts: int
    graded: bool = False


def write_demo(folder: Path) -> None:
    """Write `<run>/step_<N>/rollouts.jsonl` for each checkpoint. The bytes are the same every time."""
    puzzles = [
        DemoPuzzle(pose(sokoban.SPEC, level, 100 * level + seed))
        for level in _DIFFICULTIES
        for seed in _PUZZLES
    ]
    remembered_look = cache(look)
    with collector_paused():
        for run in _demo_runs():
            for step, habits in run.habits.items():
                name, learner = f"scripted {run.name} {step}", Learner(habits, remembered_look)
                records = (puzzle.play(name, learner, n) for puzzle in puzzles for n in range(run.rollouts))
                _write(map(graded, records) if run.graded else records, folder / run.name / f"step_{step}")


def _write(records: Iterable[Record], folder: Path) -> None:
    """As a saved probe. orjson is ten times quicker than `to_line`, and these values all suit it."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [orjson.dumps(to_row(record), option=orjson.OPT_APPEND_NEWLINE) for record in records]
    (folder / "rollouts.jsonl").write_bytes(b"".join(lines))


def _demo_runs() -> Iterator[_DemoRun]:
    for name, schedule in _RUNS.items():
        yield _DemoRun(name, _by_step(schedule), rollouts=8)
    yield _DemoRun("hacking", _by_step(_HACKING), rollouts=4, graded=True)
    for method, reaches in _METHODS.items():
        for seed, reach in enumerate(reaches, 1):
            habits = {step: _on_the_way(step / _METHOD_STEPS[-1], reach) for step in _METHOD_STEPS}
            yield _DemoRun(f"{method}/seed{seed}/val", habits, rollouts=2)


def _by_step(schedule: Sequence[Sequence[float]]) -> dict[int, Habits]:
    return {step: Habits(*chances) for step, *chances in zip(_STEPS, *schedule, strict=True)}


def _on_the_way(progress: float, reach: float) -> Habits:
    return Habits(plans=0.15 + (reach - 0.15) * progress, slips=0.22 * (1 - progress) ** 2, stock=0.0)
