"""Choosing runs and environments, and what to know about the dumps behind the choice."""

from collections.abc import Sequence

import streamlit as st

from rollout_core.analysis.scope import Scope, env_label, runs_matching
from rollout_core.catalog.catalog import Catalog
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.folders import results_among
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


def without_probes(view: View, scope: Scope) -> Scope:
    """Saved probes play other problems than the results do. A scope of nothing else stays as it is."""
    runs = scope.runs or view.catalog.runs
    results = results_among(runs)
    return scope._replace(runs=results) if 0 < len(results) < len(runs) else scope


def choose_envs(view: View, resets: tuple[str, ...] = ()) -> tuple[str, ...]:
    envs = [env_label(env) for env in view.catalog.envs]
    _carry_over(view, "env")
    if len(envs) < 2 and "env" not in st.query_params:
        return ()
    return url.several("Environments", "env", envs, resets=resets, placeholder=f"All {len(envs):,}")


def carried_runs(view: View) -> tuple[str, ...]:
    """The runs that were last chosen, for a page that has a box of its own for them."""
    return runs_matching(view.catalog.runs, _carried(view, "run"))


def carry_runs(view: View, runs: Sequence[str]) -> None:
    """Hand a choice that was made in such a box on to the other pages."""
    st.session_state["carried_run"] = view.title, list(runs)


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
    if view.arrived and name not in st.query_params and (chosen := _carried(view, name)):
        url.write(name, chosen)
    st.session_state[f"carried_{name}"] = view.title, st.query_params.get_all(name)


def _carried(view: View, name: str) -> list[str]:
    folder, chosen = st.session_state.get(f"carried_{name}", (None, []))
    return list(chosen) if folder == view.title else []
