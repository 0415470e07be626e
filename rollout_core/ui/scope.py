"""Choosing runs and environments, and what to know about the dumps behind the choice."""

import streamlit as st

from rollout_core.analysis.scope import Scope, env_label, runs_matching
from rollout_core.catalog.catalog import Catalog
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.view import View

_PAGES_ABOUT_RUNS = ("compare", "behaviour", "health")


def choose_runs(view: View, resets: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The chosen runs, or none for all. Patterns that match no run are returned as they are."""
    runs = view.catalog.runs
    _carry_over(view, "run")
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
    return runs_matching(runs, patterns) or patterns


def choose_envs(view: View, resets: tuple[str, ...] = ()) -> tuple[str, ...]:
    envs = [env_label(env) for env in view.catalog.envs]
    _carry_over(view, "env")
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
    if lines := view.snapshot.compute(_warnings, scope.runs):
        notices.warning(f"These numbers come with {count_of(len(lines), 'warning')}:", *lines)


def _warnings(catalog: Catalog, runs: tuple[str, ...]) -> list[str]:
    return catalog.plan.warnings(runs)


def _env_labels(catalog: Catalog, scope: Scope) -> list[str]:
    return scope.env_labels(catalog)


def _carry_over(view: View, name: str) -> None:
    """Keep a choice from one page about whole runs to the next, unless a link makes its own."""
    if view.page not in _PAGES_ABOUT_RUNS:
        return
    key = f"carried_{name}"
    folder, chosen = st.session_state.get(key, (None, []))
    if view.arrived and chosen and folder == view.title and name not in st.query_params:
        url.write(name, chosen)
    st.session_state[key] = view.title, st.query_params.get_all(name)
