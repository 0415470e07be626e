"""Probes over environments, levels and policies, kept as a folder with one run for each policy."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.errors import LensError
from rollout_core.models.server import ModelServer
from rollout_core.paths import data_folder
from rollout_core.probe.journal import Journal, records_in
from rollout_core.probe.plan import Probe, sampling_of
from rollout_core.probe.record import EpisodeKey, Record
from rollout_core.probe.saved import check_writable, file_name, numbered, writing_in
from rollout_core.probe.summary import Outcome, ProbeSummary, summarize

_PLAN = ".plan.json"  # hidden, so that it is not taken for a dump
_PLAN_VERSION = 1
_SETTINGS = ("difficulty", "policy", "episodes", "seed", "overrides", "rollouts")

CellKey = tuple[str, int, str]  # environment, difficulty and player


class SweepCell(NamedTuple):
    summary: ProbeSummary
    file: Path


class SavedSweep(NamedTuple):
    cells: list[SweepCell]
    planned: int | None  # None where the folder has no plan

    @property
    def n_played(self) -> int:
        return sum(cell.summary.n_episodes for cell in self.cells)


def sweeps_folder() -> Path:
    return (data_folder() / "probes").resolve()


def saved_sweeps() -> list[Path]:
    """The newest first."""
    changed = {}
    for folder in sweeps_folder().glob("*/"):
        with suppress(OSError, ValueError):  # it is being deleted, or holds no episodes
            changed[folder] = max(file.stat().st_mtime_ns for file in sweep_files(folder))
    return sorted(changed, key=changed.__getitem__, reverse=True)


def new_sweep(name: str, probes: Sequence[Probe] = (), server: ModelServer | None = None) -> Path:
    """With `probes`, the folder keeps their plan, so that it can be resumed."""
    parent = sweeps_folder()
    check_writable(parent)
    with writing_in(parent):
        folder = next(path for stem in numbered(file_name(name)) if _made(path := parent / stem))
        if probes:
            (folder / _PLAN).write_text(json.dumps(_plan_of(probes, server)), encoding="ascii")
    return folder


def find_sweep(probes: Sequence[Probe], server: ModelServer | None) -> Path | None:
    """The newest with this very plan."""
    plan = _plan_of(probes, server)
    return next((folder for folder in saved_sweeps() if _read_plan(folder) == plan), None)


def journal_in(folder: Path, player: str) -> Journal:
    """Each policy gets a folder, and so a run, of its own: a rate over several would mean nothing."""
    return Journal(folder / file_name(player) / "episodes.jsonl", resume=True)


def play_sweep(
    folder: Path,
    probes: Sequence[Probe],
    server: ModelServer | None,
    stop: threading.Event | None,
    watch: Callable[[Record], None],
) -> None:
    """Play what the folder lacks. `probes` come policy by policy."""
    for player, own in groupby(probes, key=lambda probe: probe.player_name(server)):
        journal_in(folder, player).play(list(own), server, stop, watch)


def planned_probes(folder: Path, specs: Mapping[str, EnvSpec], server: ModelServer | None) -> list[Probe]:
    """Raises `LensError` where what would be played now is not what was played then."""
    plan = _read_plan(folder)
    if plan is None:
        raise LensError("it has no plan")
    probes = []
    for entry in plan["probes"]:
        spec = specs.get(entry["env"])
        if spec is None or spec.version != entry["env_version"]:
            raise LensError(f"it needs version {entry['env_version']} of {entry['env']}, which is not loaded")
        probes.append(Probe(spec, **{name: entry[name] for name in _SETTINGS}))
    if plan["model"] != _plan_of(probes, server)["model"]:
        given = {name.replace("_", "-"): value for name, value in plan["model"].items() if value is not None}
        flags = " ".join(f"--{name} {value}" for name, value in given.items())
        raise LensError(f"it needs a server that was started with {flags} and no other sampling flag")
    return probes


def sweep_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/episodes*.jsonl"))


def load_sweep(folder: Path) -> SavedSweep:
    plan = _read_plan(folder)
    sizes = {
        (entry["env"], entry["difficulty"], entry["player"]): entry["episodes"] * entry["rollouts"]
        for entry in (plan["probes"] if plan else ())
    }
    cells = []
    for file in sweep_files(folder):
        outcomes: dict[CellKey, dict[EpisodeKey, Outcome]] = defaultdict(dict)
        for record, _ in records_in(file):
            outcomes[record.problem.env, record.problem.difficulty, record.policy][record.key] = Outcome.of(
                record
            )
        cells += [
            SweepCell(summarize(*key, list(own.values()), sizes.get(key)), file)
            for key, own in outcomes.items()
        ]
    return SavedSweep(cells, sum(sizes.values()) or None)


def _plan_of(probes: Sequence[Probe], server: ModelServer | None) -> dict[str, Any]:
    paid = any(probe.policy == "model" for probe in probes)
    return {
        "version": _PLAN_VERSION,
        "model": {"model": server.model, **sampling_of(server)} if paid and server else None,
        "probes": [
            {"env": probe.spec.id, "env_version": probe.spec.version, "player": probe.player_name(server)}
            | {name: getattr(probe, name) for name in _SETTINGS}
            for probe in probes
        ],
    }


def _read_plan(folder: Path) -> dict[str, Any] | None:
    """The episodes stand without it, so one that cannot be read is as good as none."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        plan: dict[str, Any] = json.loads((folder / _PLAN).read_bytes())
        whole = all(entry.keys() >= {"env", "env_version", "player", *_SETTINGS} for entry in plan["probes"])
        if whole and "model" in plan and plan["version"] == _PLAN_VERSION:
            return plan
    return None


def _made(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True
