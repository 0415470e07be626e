"""A few scripted episodes of what is chosen, shown at once and saved only where a cell is opened."""

import math
from collections.abc import Sequence
from pathlib import Path

from streamlit.delta_generator import DeltaGenerator

from rollout_core.jobs.job import Job
from rollout_core.probe.batch import run_probe
from rollout_core.probe.plan import Probe, probe_name
from rollout_core.probe.rows import to_line, to_row
from rollout_core.probe.saved import file_name, save
from rollout_core.probe.summary import Outcome, ProbeSummary, summarize
from rollout_core.probe.sweep import find_sweep, new_sweep, sweep_files
from rollout_core.ui import notices
from rollout_core.ui.environments import jobs, results
from rollout_core.ui.environments.bench import MOST_BY_DEFAULT, Bench

SLOT = "quick_look"
_MOST_LEVELS = 6
_EPISODES = 16


def show(bench: Bench, chosen: Sequence[Probe], row: DeltaGenerator) -> None:
    envs = list(dict.fromkeys(probe.spec.id for probe in chosen))
    levels = sorted({probe.difficulty for probe in chosen})
    levels = levels[:: math.ceil(len(levels) / _MOST_LEVELS) or 1]
    probes = [
        probe._replace(episodes=min(probe.episodes, _EPISODES), rollouts=1)
        for probe in chosen
        if probe.policy != "model" and probe.difficulty in levels and probe.spec.id in envs[:MOST_BY_DEFAULT]
    ]
    notices.info(
        f"A cell has at most {_EPISODES} episodes, so may be 25 points off. Run probe can play more.",
        "The quick look asks no model: Run probe does." * any(probe.policy == "model" for probe in chosen),
        f"The quick look has the first {MOST_BY_DEFAULT} of {len(envs)} environments."
        * (len(envs) > MOST_BY_DEFAULT),
    )
    if not probes:
        return
    total = sum(probe.size for probe in probes)
    if cells := jobs.compute(SLOT, probes, total, "episodes", lambda job: _play(probes, job)):
        if hung := dict.fromkeys(probe.spec.id for probe in probes if probe not in [x for x, _ in cells]):
            notices.warning(f"{', '.join(hung)} hung, so the quick look left out the rest of it.")
        summaries = [summary for _, summary in cells]
        results.show(bench.view, summaries, row, lambda position: saved_cell(cells[position][0]))


def _play(
    probes: Sequence[Probe], job: Job[list[tuple[Probe, ProbeSummary]]]
) -> list[tuple[Probe, ProbeSummary]]:
    cells, watch = [], jobs.watcher(job)
    hung: set[str] = set()
    for probe in probes:
        outcomes = []
        for record in (
            () if probe.spec.id in hung else run_probe(probe._replace(with_goals=False), hangs_borne=1)
        ):
            if job.cancelled:
                return []
            watch(record)
            outcomes.append(Outcome.of(record))
            hung |= {probe.spec.id} if record.hung else set()
        if outcomes:
            cells.append(
                (probe, summarize(probe.spec.id, probe.difficulty, probe.policy, outcomes, probe.size))
            )
    return cells


def saved_cell(probe: Probe) -> Path:
    """Scripted policies play the same episodes again, so a cell that was opened before is already saved."""
    records = list(run_probe(probe, hangs_borne=1))
    earlier = find_sweep([probe], None)
    for file in sweep_files(earlier) if earlier else ():
        if file.read_bytes() == b"".join(to_line(to_row(record)) for record in records):
            return file
    return save(records, new_sweep(probe_name([probe]), [probe]) / file_name(probe.policy), "episodes")
