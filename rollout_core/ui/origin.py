"""What a page says where what it shows is not the user's results, or it has none."""

from itertools import compress

import numpy as np
import streamlit as st

from rollout_core.catalog.codes import Ints
from rollout_core.text import count_of
from rollout_core.ui import notices
from rollout_core.ui.folders import results_among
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
    elif not results_among(view.catalog.runs):
        _explain_emptiness(view)
        notices.heading("Your saved probes")


def show_probes_among(view: View, ids: Ints | None = None) -> None:
    """Say how many of these episodes, or of all, are not the opened folders' own."""
    catalog, results = view.catalog, set(results_among(view.catalog.runs))
    if len(results) in (0, len(catalog.runs)):
        return
    is_probe = np.array([dump.run not in results for dump in catalog.dumps])
    if ids is None:
        count = sum(dump.info.episodes for dump in compress(catalog.dumps, is_probe))
    else:
        count = int(is_probe[catalog.columns.dump[ids]].sum())
    if count and (ids is None or count < len(ids)):
        notices.caption(f"That includes {count_of(count, 'episode')} of your saved probes.")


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
