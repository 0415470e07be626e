"""What a page says when it has none of the user's results to show."""

import streamlit as st

from rollout_core.ui import notices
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
            "This is the demo: made-up runs, played by scripted policies in a small Sokoban. "
            "To see your own results, start with: rollout-lens serve PATH"
        )
    elif all(run.startswith(SAVED_PROBES) for run in view.catalog.runs):
        _explain_emptiness(view)
        notices.heading("Your saved probes")


def _explain_emptiness(view: View) -> None:
    if view.partial:
        return
    notices.heading(f"No episodes in {view.title} yet")
    notices.info(
        "Rollout Lens reads what verl, RAGEN, TRL, slime, Inspect and most other trainers and harnesses "
        "write, at any depth.",
        "verl writes them when trainer.validation_data_dir or trainer.rollout_data_dir is set.",
        "Turn on Follow in the sidebar to see dumps as they arrive, or upload one under Files"
        + (", or open another folder in the sidebar." if on_loopback() else "."),
    )
    unused = [file for file in view.catalog.plan.unused if file.file or not file.harmless]
    notices.warning(*(f"{file.name}: {file.cause}" for file in unused[:_CAUSES_SHOWN]))
