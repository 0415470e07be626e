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
    st.fragment(_show_progress, run_every=_POLLING)(job, slot, unit, _Addresses())


def show_errors(job: Job[Any]) -> None:
    causes = job.errors()[:_CAUSES_SHOWN]
    for cause, count in causes:
        notices.warning(f"{count_of(count, 'error')}: {cause}")
    if others := job.n_errors - sum(count for _, count in causes):
        st.caption(f"And {count_of(others, 'other error')}.")


class _Addresses:
    """A tick brings the URL that the browser had when it sent it, which a click may since have changed.

    Running the page with that would undo the click. So a URL other than the one that the page was drawn with
    counts only once a second tick has brought it too, and it is then the page that is behind.
    """

    def __init__(self) -> None:
        self._drawn = self._last = _address()

    def call_for_a_run(self, *, job_ended: bool) -> bool:
        before, self._last = self._last, _address()
        return job_ended if self._last == self._drawn else self._last == before


def _address() -> dict[str, list[str]]:
    return {name: values for name in st.query_params if (values := st.query_params.get_all(name))}


def _show_progress(job: Job[Any], slot: str, unit: str, addresses: _Addresses) -> None:
    if addresses.call_for_a_run(job_ended=not job.running):
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = "Stopping…" if job.cancelled else f"{job.done:,} of {job.total:,} {unit}"
        st.progress(min(job.done / max(job.total, 1), 1.0), words)
        st.button("Cancel", key=f"cancel_{slot}", on_click=job.cancel, disabled=job.cancelled)
    show_errors(job)
