"""How far the adaptive scheduler takes a policy."""

from pathlib import Path

import streamlit as st

from rollout_core.envs.scheduler import BATCH, PROMOTION_RATE, WINDOW
from rollout_core.figures.probe import curriculum_window
from rollout_core.jobs.job import Job
from rollout_core.probe.caveats import caveats
from rollout_core.probe.curriculum import Lesson, run_curriculum
from rollout_core.probe.journal import records_in
from rollout_core.probe.record import Record
from rollout_core.probe.summary import summarize
from rollout_core.probe.sweep import journal_in, new_sweep
from rollout_core.text import count_of, percent
from rollout_core.ui import notices
from rollout_core.ui.environments import controls, jobs
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.environments.points import clicked_position

Course = tuple[list[Lesson], Path | None]  # and the file of a model's episodes


def show(bench: Bench) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        spec = controls.one_env(bench, width=230)
        policy = controls.policy(bench, spec, width=170)
        episodes = controls.count("Episodes", "length", 1000, 10_000, step=500, width=150)
        seed = controls.seed()

    server = bench.server if policy == "model" else None

    def work(job: Job[Course]) -> Course:
        if server is None:
            return list(job.track(run_curriculum(spec, policy, episodes, seed))), None
        player = f"model {server.model}"
        with journal_in(new_sweep(f"{spec.id}-curriculum-{player}"), player) as journal:

            def keep(record: Record) -> None:
                journal.add(record)
                jobs.watcher(job)(record)

            lessons = list(run_curriculum(spec, policy, episodes, seed, server, job.stop, keep))
        bench.view.workspace.refresh()
        return lessons, journal.path

    key = (spec, policy, episodes, seed)
    lessons, file = jobs.compute("Curriculum", key, episodes, "episodes", work, paid=bool(server)) or (
        [],
        None,
    )
    if not lessons:
        return
    last = lessons[-1]
    at_top = [
        x.outcome.success for x in lessons if x.difficulty == last.high and x.outcome.success is not None
    ]
    rate = f" It solved {percent(sum(at_top) / len(at_top))} of {len(at_top):,} there." if at_top else ""
    notices.sentence(
        f"In {count_of(episodes, 'episode')}, {policy} takes {spec.id} up to level {last.high}.{rate}"
    )
    if errors := [lesson.outcome for lesson in lessons if lesson.outcome.error]:
        notices.warning(
            f"{count_of(len(errors), 'error')} did not count. Seed {errors[0].seed}: {errors[0].error}"
        )
    notices.warning(*caveats([summarize(spec.id, last.high, policy, [x.outcome for x in lessons])]))
    position = clicked_position(curriculum_window(lessons), "curriculum")
    notices.caption(
        f"Levels are drawn evenly from the window. After every {BATCH} episodes at its top level it",
        f"moves up if at least {PROMOTION_RATE:.0%} succeeded. It is at most {WINDOW} levels wide.",
        "Click a point for its episode.",
    )
    if position is None:
        return
    level, chosen = lessons[position].difficulty, lessons[position].outcome.seed
    if file:
        bench.open_record(next(record for record, _ in records_in(file) if record.problem.seed == chosen))
    bench.open_episode(spec.id, level, policy, chosen)
