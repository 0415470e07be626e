"""Choosing and running a probe, and choosing which one to look at."""

import time
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.probe.batch import Probe
from rollout_core.probe.summary import Summary
from rollout_core.probe.sweep import (
    Cell,
    load_sweep,
    new_sweep_folder,
    plan_sweep,
    run_sweep,
    save_sweep,
    summarize_sweep,
    sweep_files,
)
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.environments import controls, jobs, results
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.folders import probes_root

_RUNNING = "job_probe"
_QUICK_LOOK = "A quick look (not saved)"
_QUICK_LEVELS = range(0, 11, 2)
_QUICK_EPISODES = 16
_QUICK_SEED = 42
_MOST_EPISODES = 100_000  # in one probe; the shop's take about 10 kB each


def show(bench: Bench) -> None:
    results.open_if_asked(bench.view)
    probes = _choose(bench)
    if probes is not None:
        _start(bench, probes)
    if _RUNNING in st.session_state and not _settle(st.session_state[_RUNNING]):
        return
    saved = {folder.name: folder for folder in _saved_folders()}
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        name = url.select("Showing", "saved", [_QUICK_LOOK, *saved], resets=["cell"], width=300)
    if name in saved:
        files = [(file, file.stat().st_mtime_ns) for file in sweep_files(saved[name])]
        cells = _load(saved[name], files)
        results.show(bench.view, [cell.summary for cell in cells], row, lambda position: cells[position].file)
    else:
        _show_quick_look(bench, row)


def _choose(bench: Bench) -> list[Probe] | None:
    """The probes to run, when the button has just been pressed."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        specs = controls.several_envs(bench)
        offered = list(dict.fromkeys(name for spec in specs for name in bench.policies(spec)))
        default = _default_policies(offered)
        policies = url.several("Policies", "policies", offered, placeholder=", ".join(default)) or default
        levels = controls.level_range("Levels", "levels", 10, controls.TOP_LEVEL, width=170)
        episodes = controls.count("Episodes each", "episodes", 20, 5000, step=10, width=130)
        seed = controls.seed()
        pressed = st.button("Run probe", type="primary")
    if not pressed or _RUNNING in st.session_state:
        return None
    probes = plan_sweep(specs, levels, [name for name in policies if name in offered], episodes, seed)
    total = len(probes) * episodes
    if not probes:
        notices.warning("None of these environments has these levels and policies.")
    elif total > _MOST_EPISODES:
        notices.warning(f"That is {total:,} episodes, and one probe takes at most {_MOST_EPISODES:,}.")
    return probes if 0 < total <= _MOST_EPISODES else None


def _default_policies(offered: Sequence[str]) -> list[str]:
    capable = [name for name in ("heuristic", "oracle") if name in offered]
    return [*capable[:1], "random"]


def _start(bench: Bench, probes: Sequence[Probe]) -> None:
    def work(job: jobs.Job[Path]) -> Path:
        folder = _new_folder()
        save_sweep(job.track(run_sweep(probes, bench.server)), folder)
        bench.view.workspace.refresh()
        return folder

    if quick_look := st.session_state.pop("job_quick_look", None):
        quick_look.cancel()
    st.session_state[_RUNNING] = jobs.Job(None, sum(probe.episodes for probe in probes), work, saves=True)


def _settle(job: jobs.Job[Path]) -> bool:
    """Whether the running probe has ended. If so, it becomes the one shown."""
    if not jobs.finished(job, "probe", "episodes"):
        return False
    del st.session_state[_RUNNING]
    if job.result is None:
        notices.error(f"The probe stopped: {job.fault}")
        return True
    url.write("saved", job.result.name, resets=["cell"])
    if not job.whole:
        notices.info(f"Cancelled after {job.done:,} of {count_of(job.total, 'episode')}. Those are saved.")
    return True


def _show_quick_look(bench: Bench, row: DeltaGenerator) -> None:
    specs = [bench.registry.specs[env] for env in bench.default_envs]
    policies = _default_policies([name for spec in specs for name in bench.policies(spec)])
    few = max(map(controls.top_level, specs)) < len(_QUICK_LEVELS)
    levels = range(len(_QUICK_LEVELS)) if few else _QUICK_LEVELS
    probes = plan_sweep(specs, levels, policies, _QUICK_EPISODES, _QUICK_SEED)

    def save_cell(position: int) -> Path:
        """Scripted policies play the same episodes again."""
        return save_sweep(run_sweep([probes[position]]), _new_folder())[0]

    def work(job: jobs.Job[list[Summary]]) -> list[Summary]:
        return summarize_sweep(job.track(run_sweep([x._replace(with_goals=False) for x in probes])))

    if summaries := jobs.compute("quick_look", probes, len(probes) * _QUICK_EPISODES, "episodes", work):
        results.show(bench.view, summaries, row, save_cell)


def _new_folder() -> Path:
    return new_sweep_folder(probes_root().path, time.strftime("%Y-%m-%d_%H.%M.%S"))


def _saved_folders() -> list[Path]:
    return sorted((folder for folder in probes_root().path.glob("*/") if sweep_files(folder)), reverse=True)


@st.cache_resource(max_entries=8, show_spinner="Reading the saved probe…")
def _load(folder: Path, versions: Sequence[tuple[Path, int]]) -> list[Cell]:
    return load_sweep(folder)
