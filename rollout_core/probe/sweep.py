"""Probes over environments, levels and policies, kept as a folder with one run for each policy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.model import Server
from rollout_core.probe.players import policies_of
from rollout_core.probe.record import Record, levels_within
from rollout_core.probe.replay import saved_rows
from rollout_core.probe.runner import build
from rollout_core.probe.saved import check_writable, file_name, save
from rollout_core.probe.summary import Outcome, Summary, summarize


class Cell(NamedTuple):
    summary: Summary
    file: Path


def plan_sweep(
    specs: Sequence[EnvSpec], levels: Sequence[int], policies: Sequence[str], episodes: int, seed: int
) -> list[Probe]:
    """Policy by policy, without the levels and policies that an environment lacks."""
    offered = {spec.id: {"model", *policies_of(spec, build(spec))} for spec in specs}
    return [
        Probe(spec, level, policy, episodes, seed)
        for policy in policies
        for spec in specs
        if policy in offered[spec.id]
        for level in levels_within(spec, levels)
    ]


def run_sweep(probes: Sequence[Probe], server: Server | None = None) -> Iterator[Record]:
    specs = {probe.spec.id: probe.spec for probe in probes}
    instance = cache(lambda env_id: build(specs[env_id]))
    for probe in probes:
        yield from run_probe(probe, server, instance(probe.spec.id))


def new_sweep_folder(parent: Path, name: str) -> Path:
    check_writable(parent)
    copies, folder = count(2), parent / name
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{name}-{next(copies)}"
        else:
            return folder


def save_sweep(records: Iterable[Record], folder: Path) -> list[Path]:
    """Each policy gets a folder, and so a run, of its own: a rate over several would mean nothing."""
    by_policy = groupby(records, key=lambda record: record.policy)
    return [save(own, folder / file_name(policy), "episodes") for policy, own in by_policy]


def sweep_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/episodes*.jsonl"))


def summarize_sweep(records: Iterable[Record]) -> list[Summary]:
    cells = groupby(
        records, key=lambda record: (record.problem.env, record.problem.difficulty, record.policy)
    )
    return [summarize(*key, list(map(Outcome.of, own))) for key, own in cells]


def load_sweep(folder: Path) -> list[Cell]:
    cells = []
    for file in sweep_files(folder):
        outcomes: dict[tuple[str, int, str], list[Outcome]] = defaultdict(list)
        for row in saved_rows(file):
            outcomes[row["env"], row["difficulty"], row["policy"]].append(
                Outcome(
                    row["seed"], row["success"], row["reward"], len(row["turns"]), row["reason"], row["error"]
                )
            )
        cells += [Cell(summarize(*key, own), file) for key, own in outcomes.items()]
    return cells
