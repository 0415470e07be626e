"""Work that outlasts one run of the script, under a progress bar that can be cancelled."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import streamlit as st

from rollout_core.probe.runner import describe
from rollout_core.ui import notices

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE = 1.0  # seconds to wait for a result before showing a bar
_POLLING = 0.5  # seconds
_ABANDONED_AFTER = 150  # seconds unwatched; a hidden tab still asks once a minute


class Job(Generic[Result]):
    def __init__(
        self, key: object, total: int, work: Callable[["Job[Result]"], Result], *, saves: bool
    ) -> None:
        self.key, self.total, self.done = key, total, 0
        self.result: Result | None = None
        self.fault: str | None = None
        self.cancelled = False
        self.watched = time.monotonic()
        self._saves = saves
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self.thread.start()

    @property
    def whole(self) -> bool:
        return self.fault is None and self.done == self.total

    def track(self, items: Iterable[Item]) -> Iterator[Item]:
        """Count items, and stop early once nobody wants the rest."""
        for item in items:
            self.done += 1
            yield item
            if self.cancelled or (not self._saves and time.monotonic() > self.watched + _ABANDONED_AFTER):
                return

    def cancel(self) -> None:
        self.cancelled = True

    def _run(self, work: Callable[["Job[Result]"], Result]) -> None:
        try:
            self.result = work(self)
        except Exception as error:  # this thread has nobody to raise to, so the page shows it
            self.fault = describe(error)


def compute(
    slot: str, key: object, total: int, unit: str, work: Callable[[Job[Result]], Result], *, ask: bool = False
) -> Result | None:
    """The result for `key` once it is whole. With `ask`, as for a paid model, a link alone starts nothing."""
    slot = f"job_{slot}"
    job: Job[Result] | None = st.session_state.get(slot)
    if job is None or job.key != key:
        if job:
            job.cancel()
        if ask and not st.button("Ask the model", key=f"start_{slot}", type="primary"):
            return None
        job = st.session_state[slot] = Job(key, total, work, saves=False)
    if not finished(job, slot, unit):
        return None
    if job.whole:
        return job.result
    if job.fault:
        notices.error(job.fault)
    else:
        notices.info(f"Cancelled after {job.done:,} of {job.total:,} {unit}.")
    st.button("Run again", key=f"again_{slot}", on_click=st.session_state.pop, args=(slot, None))
    return None


def finished(job: Job[Result], slot: str, unit: str) -> bool:
    """Until it is, show the job's progress; the page then runs again."""
    job.thread.join(_PATIENCE)
    if not job.thread.is_alive():
        return True
    st.fragment(_show_progress, run_every=_POLLING)(job, slot, unit)
    return False


def _show_progress(job: Job[Result], slot: str, unit: str) -> None:
    if not job.thread.is_alive():
        st.rerun()
    job.watched = time.monotonic()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = "Stopping…" if job.cancelled else f"{job.done:,} of {job.total:,} {unit}"
        st.progress(job.done / job.total, words)
        st.button("Cancel", key=f"cancel_{slot}", on_click=job.cancel, disabled=job.cancelled)
