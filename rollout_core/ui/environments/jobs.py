"""The page's long work. It belongs to the server, so a reload finds it again."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st

from rollout_core.envs.isolation.process import Interrupted, stopped_by
from rollout_core.jobs.board import BOARD
from rollout_core.jobs.job import Job, Result
from rollout_core.probe.record import Record
from rollout_core.ui import job_progress, notices

SWEEP = "environments/saving/Probe"
_SAVING = "environments/saving/"  # shown in every section while they run
_PASSING = "environments/passing/"
_RESULTS_KEPT = 12  # of each kind
_DRAWN = "jobs_drawn"


def start(name: str, work: Callable[[Job[Result]], Result], total: int, key: object) -> Job[Result | None]:
    def stoppable(job: Job[Any]) -> Result | None:
        with stopped_by(job.stop), suppress(Interrupted):
            return work(job)
        return None

    return BOARD.start(name, stoppable, total, key)


def watcher(job: Job[Any]) -> Callable[[Record], None]:
    def watch(record: Record) -> None:
        job.advance()
        if record.error:
            job.report(record.error)

    return watch


def compute(
    slot: str,
    key: object,
    total: int,
    unit: str,
    work: Callable[[Job[Result]], Result],
    *,
    paid: bool = False,
) -> Result | None:
    """The result for `key` once it is whole. Paid work waits for a button, so a link alone starts none."""
    kind = _SAVING if paid else _PASSING
    name = next((name for name, job in BOARD.named(f"{kind}{slot}/").items() if job.key == key), None)
    _drop_if_running(st.session_state.get(f"job_{slot}"), unless=name)
    if name is None:
        if paid and not st.button("Ask the model", key=f"start_{slot}", type="primary"):
            return None
        _make_room(kind)
        name = f"{kind}{slot}/{uuid.uuid4().hex}"
        start(name, work, total, key)
    st.session_state[f"job_{slot}"] = name
    st.session_state.setdefault(_DRAWN, set()).add(name)
    job = BOARD.find(name)
    if job is None or not job_progress.finished(job, slot, unit):
        return None
    if not job.fault and not job.cancelled:
        result: Result | None = job.result
        return result
    if job.fault:
        notices.error(job.fault)
    else:
        kept = " The model's episodes are among the saved probes." if paid and job.done else ""
        notices.info(f"Cancelled after {job.done:,} of {job.total:,} {unit}.{kept}")
    st.button("Run again", key=f"again_{slot}", on_click=BOARD.forget, args=(name,))
    return None


def drop(slot: str) -> None:
    _drop_if_running(st.session_state.get(f"job_{slot}"))


def forget_results() -> None:
    for name in BOARD.named(_PASSING):
        BOARD.forget(name)


def begin_page() -> None:
    st.session_state[_DRAWN] = set()


def show_running(name: str, job: Job[Any]) -> None:
    st.session_state.setdefault(_DRAWN, set()).add(name)
    job_progress.show_progress(job, name, "done" if name != SWEEP else "episodes")


def show_others() -> None:
    """Work that pays or saves is never out of sight, whichever section is open."""
    for name, job in BOARD.named(_SAVING).items():
        if job.running and name not in st.session_state[_DRAWN]:
            notices.caption(f"Running in the {name.split('/')[2]} section:")
            show_running(name, job)


def _drop_if_running(name: str | None, unless: str | None = None) -> None:
    job = BOARD.find(name) if name and name != unless else None
    if job and job.running:
        BOARD.forget(name or "")


def _make_room(kind: str) -> None:
    ended = [name for name, job in BOARD.named(kind).items() if not job.running and name != SWEEP]
    for name in ended[:-_RESULTS_KEPT]:
        BOARD.forget(name)
