"""What the page can play. It comes from the launch alone, never from a widget or the URL."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

import streamlit as st

from rollout_core.envs.protocol import EnvSpec
from rollout_core.envs.registry import Registry, load_registry
from rollout_core.probe.model import Server, server_at
from rollout_core.probe.players import policies_of
from rollout_core.probe.runner import build
from rollout_core.transcript.html import stylesheet
from rollout_core.ui import links, notices
from rollout_core.ui.view import View

AXIS_PREFIX = "axis."  # of the URL's parameters that override an axis
_MOST_BY_DEFAULT = 12


class Bench(NamedTuple):
    view: View
    registry: Registry
    server: Server | None

    @property
    def default_envs(self) -> list[str]:
        """Whoever names environments at launch has come to look at those."""
        added = [env for source in self.registry.sources for env in self.registry.collections[source]]
        return list(dict.fromkeys(added or self.registry.specs))[:_MOST_BY_DEFAULT]

    def policies(self, spec: EnvSpec) -> list[str]:
        return _scripted_policies(spec.id, self.view.launch.envs) + ["model"] * (self.server is not None)

    def open_episode(
        self, env_id: str, level: int, policy: str, seed: int, overrides: Mapping[str, float] | None = None
    ) -> NoReturn:
        axes = {AXIS_PREFIX + name: str(value) for name, value in (overrides or {}).items()}
        address = {
            "section": "Episode",
            "env": env_id,
            "level": str(level),
            "policy": policy,
            "seed": str(seed),
        }
        links.go_to(self.view, "environments", {**address, **axes})


def open_bench(view: View) -> Bench:
    st.html(
        f"<style>{stylesheet()}{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"
    )
    registry = _registry(view.launch.envs)
    notices.warning(*registry.faults)
    return Bench(view, registry, server_at(view.launch.endpoint, view.launch.model))


@st.cache_resource(max_entries=2, show_spinner="Loading the environments…")
def _registry(sources: tuple[str, ...]) -> Registry:
    return load_registry(sources)


@st.cache_data(max_entries=500, show_spinner=False)
def _scripted_policies(env_id: str, sources: tuple[str, ...]) -> list[str]:
    spec = _registry(sources).specs[env_id]
    return policies_of(spec, build(spec))
