"""Choosing runs and environments, and what to know about the dumps behind the choice."""

import fnmatch

import streamlit as st

from rollout_core.analysis.scope import Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.view import View


def choose_runs(view: View, resets: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The chosen runs, or none for all. Patterns that match no run are returned as they are."""
    runs = view.catalog.runs
    if len(runs) < 2 and "run" not in st.query_params:
        return ()
    patterns = url.several(
        "Runs",
        "run",
        runs,
        resets=resets,
        placeholder=f"All {len(runs):,}; pick, or type ppo*",
        accept_new_options=True,
    )
    return tuple(run for run in runs if any(_matches(run, pattern, runs) for pattern in patterns)) or patterns


def choose_envs(view: View, resets: tuple[str, ...] = ()) -> tuple[str, ...]:
    envs = [env_label(env) for env in view.catalog.envs]
    if len(envs) < 2 and "env" not in st.query_params:
        return ()
    return url.several("Environments", "env", envs, resets=resets, placeholder=f"All {len(envs):,}")


def require_match(view: View, scope: Scope) -> None:
    if not view.snapshot.compute(_env_labels, scope):
        if not view.partial:
            notices.warning(f"No episodes match {', '.join([*scope.runs, *scope.envs])}.")
        st.stop()


def show_gaps(view: View, scope: Scope) -> None:
    """Whatever is missing from the numbers of these runs."""
    if lines := view.catalog.plan.warnings(scope.runs):
        notices.warning(f"These numbers come with {count_of(len(lines), 'warning')}:", *lines)


def _env_labels(catalog: Catalog, scope: Scope) -> list[str]:
    return scope.env_labels(catalog)


def _matches(run: str, pattern: str, runs: list[str]) -> bool:
    """A run's whole name means that run alone, even if it has a * or a [ in it."""
    return run == pattern if pattern in runs else fnmatch.fnmatchcase(run, pattern)
