"""`validate` and `smoke-test` as coloured tables, whose cells open their episodes."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from rollout_core.figures.style import BAD, COLOURS, GOOD, NEUTRAL, translucent
from rollout_core.jobs.job import Job
from rollout_core.probe.validate import (
    SMOKE_SEED,
    Smoke,
    Solvability,
    count_levels,
    search_evidence,
    smoke_test,
    validate,
    verdict,
)
from rollout_core.text import UNKNOWN, count_of, number
from rollout_core.ui import notices
from rollout_core.ui.environments import controls, jobs
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.tables import show_table
from rollout_core.values import digest

_COLOURS = {"solvable": GOOD, "doubtful": COLOURS[5], "unsolvable": BAD, "unproven": NEUTRAL}
_ROW_HEIGHT = 30  # pixels

Results = tuple[list[Smoke], list[Solvability]]


def show(bench: Bench) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        specs = controls.several_envs(bench)
        top = controls.count("Up to level", "top", 10, controls.TOP_LEVEL, least=0, width=130)
        trials = controls.count("Trials each", "trials", 20, 1000, step=10, width=130)
        seed = controls.seed()

    def work(job: Job[Results]) -> Results:
        return list(map(smoke_test, specs)), list(job.track(validate(specs, top, trials, seed)))

    if found := jobs.compute(
        "solvability", (specs, top, trials, seed), count_levels(specs, top), "levels", work
    ):
        _show_levels(bench, found[1], trials, seed)
        _show_failures(bench, found[1])
        _show_smoke(bench, found[0])


def _show_levels(bench: Bench, levels: Sequence[Solvability], trials: int, seed: int) -> None:
    notices.sentence(verdict(levels))
    notices.info(*search_evidence(levels))
    by_cell = {(level.env_id, str(level.difficulty)): level for level in levels}
    envs, names = (list(dict.fromkeys(cell[part] for cell in by_cell)) for part in (0, 1))
    grid = [[by_cell.get((env, name)) for name in names] for env in envs]
    texts = [[env, *(x.text if x else "" for x in row)] for env, row in zip(envs, grid, strict=True)]
    colours = [[None, *(_COLOURS[x.grade] if x else None for x in row)] for row in grid]
    clicked = _coloured_table(["Env", *names], texts, colours)
    notices.caption(
        f"The share of {count_of(trials, 'episode')} that the oracle solves at each level.",
        "Click a cell for its first failure, or else its first episode.",
    )
    if clicked and (level := by_cell.get((envs[clicked[0]], clicked[1]))) and level.solvable_rate is not None:
        first = level.failures[0].problem.seed if level.failures else seed
        bench.open_episode(level.env_id, level.difficulty, "oracle", first)


def _show_failures(bench: Bench, levels: Sequence[Solvability]) -> None:
    failures = [record for level in levels for record in level.failures]
    if not failures:
        return
    notices.heading(count_of(len(failures), "failure"))
    frame = pd.DataFrame(
        {"Env": x.problem.env, "Level": x.problem.difficulty, "Seed": x.problem.seed, "Outcome": x.outcome}
        for x in failures
    )
    if (
        row := show_table(frame, "failures", clickable=True, hint="Click a row for its episode.")
    ) is not None:
        bench.open_record(failures[row])


def _show_smoke(bench: Bench, results: Sequence[Smoke]) -> None:
    notices.heading("Smoke test: one reset and one empty answer")
    words, tints = {True: "ok", False: "failed", None: UNKNOWN}, {True: GOOD, False: BAD, None: None}
    texts = [[x.env_id, words[x.reset], words[x.step], number(x.reward), x.error or ""] for x in results]
    colours = [[None, tints[x.reset], tints[x.step], None, BAD if x.error else None] for x in results]
    if clicked := _coloured_table(["Env", "Reset", "Step", "Reward", "Error"], texts, colours):
        bench.open_episode(results[clicked[0]].env_id, 0, "empty", SMOKE_SEED)


def _coloured_table(
    headers: Sequence[str], texts: Sequence[Sequence[str]], colours: Sequence[Sequence[str | None]]
) -> tuple[int, str] | None:
    """Returns the row's position and the column's name of a cell that was clicked."""
    styles = [[f"background-color: {translucent(x, 0.28)}" if x else "" for x in row] for row in colours]
    frame = pd.DataFrame(texts, columns=list(headers))
    event = st.dataframe(
        frame.style.apply(lambda _: pd.DataFrame(styles, columns=frame.columns), axis=None),
        hide_index=True,
        row_height=_ROW_HEIGHT,
        height=_ROW_HEIGHT * min(len(frame), 20) + 36,
        key=f"coloured_{digest(repr(texts))}",
        on_select="rerun",
        selection_mode="single-cell",
    )
    return next(iter(event.selection.cells), None)
