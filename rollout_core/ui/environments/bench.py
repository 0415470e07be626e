"""What the page can play. It comes from the launch alone, never from a widget or the URL."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import streamlit as st

from rollout_core.envs.isolation.remote import load_isolated
from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.registry import Registry
from rollout_core.jobs.job import Job
from rollout_core.models.server import ModelServer
from rollout_core.probe.batch import run_probes
from rollout_core.probe.junk.tricks import TRICKS
from rollout_core.probe.plan import Probe, probe_name
from rollout_core.probe.players import policies_of
from rollout_core.probe.record import Record
from rollout_core.probe.runner import opened
from rollout_core.probe.sweep import new_sweep, play_sweep
from rollout_core.transcript.html import stylesheet
from rollout_core.ui import links, notices
from rollout_core.ui.environments import jobs
from rollout_core.ui.environments.kept import keep
from rollout_core.ui.streamlit_hooks import with_hooks
from rollout_core.ui.view import View

AXIS_PREFIX = "axis."  # of the URL's parameters that override an axis
MOST_BY_DEFAULT = 12


class Bench(NamedTuple):
    view: View
    registry: Registry
    server: ModelServer | None
    offered: dict[str, list[str]]  # each environment's scripted policies, once they have been asked for

    @property
    def default_envs(self) -> list[str]:
        """Whoever names environments at launch has come to look at those."""
        added = [env for source in self.registry.sources for env in self.registry.collections[source]]
        return list(dict.fromkeys(added or self.registry.specs))[:MOST_BY_DEFAULT]

    def policies(self, spec: EnvSpec) -> list[str]:
        if spec.id not in self.offered:
            with opened(spec) as env:
                self.offered[spec.id] = policies_of(spec, env)
        return sorted([*self.offered[spec.id], *["model"] * bool(self.server)], key=TRICKS.__contains__)

    def play(self, probe: Probe, job: Job[Any], *, counted: bool = True) -> list[Record]:
        """For a job's work. A model's episodes are saved as they finish."""
        records: list[Record] = []

        def watch(record: Record) -> None:
            records.append(record)
            if counted:
                jobs.watcher(job)(record)

        if probe.policy == "model":
            folder = new_sweep(probe_name([probe], self.server), [probe], self.server)
            play_sweep(folder, [probe], self.server, job.stop, watch)
            self.view.workspace.refresh()
        else:
            for record in run_probes([probe], stop=job.stop):
                watch(record)
        return records

    def open_episode(
        self, env_id: str, level: int, policy: str, seed: int, overrides: Mapping[str, float] | None = None
    ) -> NoReturn:
        """One that a scripted policy plays again from its seed."""
        axes = {AXIS_PREFIX + name: str(value) for name, value in (overrides or {}).items()}
        self._open(env_id, level, seed, {"policy": policy, **axes})

    def open_record(self, record: Record) -> NoReturn:
        """This very episode, whoever chose its actions."""
        env_id, _, level, _, seed = record.problem
        self._open(env_id, level, seed, {"kept": keep(record)})

    def _open(self, env_id: str, level: int, seed: int, more: Mapping[str, str]) -> NoReturn:
        address = {"section": "Episode", "env": env_id, "level": str(level), "seed": str(seed)}
        links.go_to(self.view, "environments", {**address, **more})


def open_bench(view: View) -> Bench:
    st.html(f"<style>{stylesheet()}{with_hooks(Path(__file__).with_name('style.css'))}</style>")
    launch = view.launch
    registry, offered = _loaded(launch.envs, launch.probing.step_timeout)
    if edited := registry.edited():
        _loaded.clear()
        jobs.forget_results()
        registry, offered = _loaded(launch.envs, launch.probing.step_timeout)
        notices.info(f"{', '.join(edited)} changed, so the environments were loaded again.")
    notices.warning(*registry.faults)
    return Bench(view, registry, launch.probing.server(launch.endpoint, launch.model), offered)


@st.cache_resource(max_entries=2, show_spinner="Loading the environments…")
def _loaded(sources: Sequence[str], step_timeout: float) -> tuple[Registry, dict[str, list[str]]]:
    return load_isolated(sources, step_timeout), {}
