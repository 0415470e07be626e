"""Choosing and running a probe, and choosing which one to look at."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.errors import LensError
from rollout_core.jobs.board import BOARD
from rollout_core.jobs.job import Job
from rollout_core.probe.plan import Probe, probe_name
from rollout_core.probe.record import levels_within
from rollout_core.probe.sweep import (
    SavedSweep,
    load_sweep,
    new_sweep,
    planned_probes,
    play_sweep,
    saved_sweeps,
    sweep_files,
)
from rollout_core.text import count_of
from rollout_core.ui import job_progress, notices, url
from rollout_core.ui.environments import controls, jobs, quick_look, results
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.server import may_write

_QUICK_LOOK = "A quick look (not saved)"
_MOST_EPISODES = 100_000  # in one probe; the shop's take about 10 kB each


def show(bench: Bench) -> None:
    results.open_if_asked(bench.view)
    probes, pressed = _choose(bench)
    if not probes:
        notices.warning("None of these environments has these levels and policies.")
    elif pressed:
        _run(bench, probes)
    job = BOARD.find(jobs.SWEEP)
    wanted = st.query_params.get("saved")
    is_shown = job is not None and isinstance(job.key, Path) and job.key.name == wanted
    if job and not job.wait(job_progress.PATIENCE if is_shown else 0):
        jobs.show_running(jobs.SWEEP, job)
        if is_shown or not wanted:
            return
    saved = {folder.name: folder for folder in saved_sweeps()}
    if job and is_shown:
        notices.error(f"The probe stopped: {job.fault}" if job.fault else "")
        if wanted not in saved:
            notices.info("No episode finished, so nothing was saved.")
            url.write("saved", None)
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        name = url.select("Showing", "saved", [_QUICK_LOOK, *saved], resets=["cell"], width=360)
    if name in saved:
        _show_saved(bench, saved[name], row)
    else:
        quick_look.show(bench, probes, row)


def _choose(bench: Bench) -> tuple[list[Probe], bool]:
    """Policy by policy, without what an environment lacks; and whether the button was just pressed."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        specs = controls.several_envs(bench)
        offered = list(dict.fromkeys(name for spec in specs for name in bench.policies(spec)))
        default = [*[name for name in ("heuristic", "oracle") if name in offered][:1], "random"]
        policies = url.several("Policies", "policies", offered, placeholder=", ".join(default)) or default
        levels = controls.level_range("Levels", "levels", 10, controls.TOP_LEVEL, width=150)
        episodes = controls.count("Problems each", "episodes", 20, 5000, step=10, width=125)
        usual = bench.view.launch.probing.rollouts
        about = "Episodes for each problem. Two or more measure how many groups have a gradient."
        rollouts = controls.count("Rollouts", "rollouts", usual, max(usual, 256), width=125, help=about)
        seed = controls.seed()
        pressed = st.button("Run probe", type="primary")
    probes = [
        Probe(spec, level, policy, episodes, seed, rollouts=rollouts)
        for policy in policies
        for spec in specs
        if policy in bench.policies(spec)
        for level in levels_within(spec, levels)
    ]
    return probes, pressed


def _run(bench: Bench, probes: Sequence[Probe], folder: Path | None = None, done: int = 0) -> None:
    """With `folder`, go on with the probe that is there, of which `done` episodes need no playing."""
    total = sum(probe.size for probe in probes)
    if (running := BOARD.find(jobs.SWEEP)) and running.running:
        notices.warning("A probe is already running. Wait for it, or cancel it.")
        return
    if total > _MOST_EPISODES:
        notices.warning(f"That is {total:,} episodes, and one probe takes at most {_MOST_EPISODES:,}.")
        return
    target = folder or new_sweep(probe_name(probes, bench.server), probes, bench.server)

    def work(job: Job[None]) -> None:
        job.advance(done)
        try:
            play_sweep(target, probes, bench.server, job.stop, jobs.watcher(job))
        finally:
            if not sweep_files(target):
                shutil.rmtree(target, ignore_errors=True)
            bench.view.workspace.refresh()

    jobs.drop(quick_look.SLOT)
    jobs.start(jobs.SWEEP, work, total, target)
    url.write("saved", target.name, resets=["cell"])


def _show_saved(bench: Bench, folder: Path, row: DeltaGenerator) -> None:
    versions = [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in sweep_files(folder)]
    if may_write():  # before it is read, so that one that is damaged can be deleted too
        with row, st.popover("Delete", icon=":material/delete:"):
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(max(x[1] for x in versions) / 1e9))
            notices.caption(f"{folder.name} was saved on {when}. Deleting it cannot be undone.")
            deleting = st.button("Delete its episodes", type="primary", key=f"delete_{folder.name}")
        if deleting:
            _delete(bench, folder)
    sweep = _load(folder, versions)
    _offer_to_resume(bench, folder, sweep)
    if sweep.cells:
        summaries = [cell.summary for cell in sweep.cells]
        results.show(bench.view, summaries, row, lambda position: sweep.cells[position].file)


def _offer_to_resume(bench: Bench, folder: Path, sweep: SavedSweep) -> None:
    errors = sum(cell.summary.n_errors for cell in sweep.cells)
    missing = (sweep.planned or 0) - sweep.n_played
    if sweep.planned is None or (
        missing <= 0 and not any(x.n_errors and x.of_a_model for x, _ in sweep.cells)
    ):
        return
    said = f"Stopped after {sweep.n_played:,} of {count_of(sweep.planned, 'episode')}. Those are saved."
    retried = (
        f"Resume plays the {count_of(errors, 'episode')} that ended in an error again." if errors else ""
    )
    state = " ".join(filter(None, [said if missing > 0 else "", retried]))
    try:
        probes = planned_probes(folder, bench.registry.specs, bench.server)
    except LensError as obstacle:
        notices.info(f"{said if missing > 0 else ''} It cannot be resumed here: {obstacle}.".strip())
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            notices.info(state)
        resuming = st.button("Resume", type="primary", icon=":material/play_arrow:")
    if resuming:
        _run(bench, probes, folder, sweep.n_played - errors)
        st.rerun()


def _delete(bench: Bench, folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except OSError as error:
        raise LensError(f"{folder} could not be deleted: {error.strerror or error}") from error
    if (job := BOARD.find(jobs.SWEEP)) and job.key == folder:
        BOARD.forget(jobs.SWEEP)
    bench.view.workspace.refresh(wait=job_progress.PATIENCE)
    url.write("saved", None, resets=["cell"])
    st.rerun()


@st.cache_resource(max_entries=8, show_spinner="Reading the saved probe…")
def _load(folder: Path, versions: Sequence[tuple[Path, int, int]]) -> SavedSweep:
    return load_sweep(folder)
