"""A running job on a page: its progress, its errors so far, and Cancel."""

from typing import Any

import streamlit as st

from rollout_core.jobs.job import Job
from rollout_core.text import count_of
from rollout_core.ui import notices

PATIENCE = 1.0  # seconds to wait for a result before showing a bar
_POLLING = 0.5  # seconds
_CAUSES_SHOWN = 3


def finished(job: Job[Any], slot: str, unit: str) -> bool:
    """Until it is, show the job's progress; the page then runs again. `slot` keeps widget keys apart."""
    if job.wait(PATIENCE):
        return True
    show_progress(job, slot, unit)
    return False


def show_progress(job: Job[Any], slot: str, unit: str) -> None:
    st.fragment(_show_progress, run_every=_POLLING)(job, slot, unit)


def show_errors(job: Job[Any]) -> None:
    causes = job.errors()[:_CAUSES_SHOWN]
    for cause, count in causes:
        notices.warning(f"{count_of(count, 'error')}: {cause}")
    if others := job.n_errors - sum(count for _, count in causes):
        st.caption(f"And {count_of(others, 'other error')}.")


def _show_progress(job: Job[Any], slot: str, unit: str) -> None:
    if not job.running:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = "Stopping…" if job.cancelled else f"{job.done:,} of {job.total:,} {unit}"
        st.progress(min(job.done / max(job.total, 1), 1.0), words)
        st.button("Cancel", key=f"cancel_{slot}", on_click=job.cancel, disabled=job.cancelled)
    show_errors(job)
