"""Choosing runs and environments, and what to know about the dumps behind the choice."""

import fnmatch

import streamlit as st

from rollout_core.analysis.scope import Scope, env_label
from rollout_core.index.catalog import Catalog
from rollout_core.text import count_of
from rollout_core.ui import notices, url
from rollout_core.ui.folders import SAVED_PROBES
from rollout_core.ui.server import on_loopback
from rollout_core.ui.view import View

_CAUSES_SHOWN = 50


def require_episodes(view: View) -> None:
    """Stop the page, with the next step, where there is nothing to show."""
    if not len(view.catalog):
        _explain_emptiness(view)
        st.stop()


def show_origin(view: View) -> None:
    """Say so where what the page shows is not the user's results."""
    if view.is_demo:
        notices.info(
            "This is the demo: three made-up runs, played by scripted policies in a small Sokoban. "
            "To see your own results, start with: rollout-lens serve PATH"
        )
    elif all(run.startswith(SAVED_PROBES) for run in view.catalog.runs):
        _explain_emptiness(view)
        notices.heading("Your saved probes")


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
        notices.warning(f"Not everything is counted ({count_of(len(lines), 'warning')}):", *lines)


def _env_labels(catalog: Catalog, scope: Scope) -> list[str]:
    return scope.env_labels(catalog)


def _matches(run: str, pattern: str, runs: list[str]) -> bool:
    """A run's whole name means that run alone, even if it has a * or a [ in it."""
    return run == pattern if pattern in runs else fnmatch.fnmatchcase(run, pattern)


def _explain_emptiness(view: View) -> None:
    if view.partial:
        return
    notices.heading(f"No episodes in {view.title} yet")
    notices.info(
        "Rollout Lens reads verl and RAGEN pickles, and JSON or JSON Lines with chats, at any depth.",
        "verl writes them when trainer.validation_data_dir or trainer.rollout_data_dir is set.",
        "Turn on Follow in the sidebar to see dumps as they arrive, or drop one on the Files page"
        + (", or open another folder in the sidebar." if on_loopback() else "."),
    )
    unused = [file for file in view.catalog.plan.unused if file.found or not file.harmless]
    notices.warning(*(f"{file.name}: {file.cause}" for file in unused[:_CAUSES_SHOWN]))
