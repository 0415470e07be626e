"""Scans as jobs of the server, which go on whoever watches them."""

from typing import NamedTuple

from rollout_core.annotations.scans import SETTLED, Scan, ScanAnswer
from rollout_core.catalog.codes import Ints
from rollout_core.errors import LensError
from rollout_core.jobs.board import BOARD
from rollout_core.jobs.job import Job
from rollout_core.models.server import ModelServer
from rollout_core.scans.functions import ScanFunction, load_function
from rollout_core.scans.scanning import Scanning
from rollout_core.ui import notices
from rollout_core.ui.episodes.labelling import require_writing
from rollout_core.ui.job_progress import finished, show_errors
from rollout_core.ui.view import View
from rollout_core.values import digest

_SCAN, _TRIAL = "scan:", "scan trial:"


class ScanJob(NamedTuple):
    scan: Scan
    job: Job[Scanning]


def server_of(view: View) -> ModelServer | None:
    return view.launch.probing.server(view.launch.endpoint, view.launch.model)


def function_named(view: View, source: str) -> ScanFunction:
    return load_function(source, view.catalog.choices, view.launch.tokenizer)


def obstacle(view: View, scan: Scan) -> str | None:
    """Why this server cannot go on with a scan. It runs only the model and functions named at its launch."""
    definition, server = scan.definition, server_of(view)
    if scan.by_model and (server is None or server.model != definition.model):
        return f"To scan more episodes here, start the server with --endpoint URL --model {definition.model}."
    if definition.kind == "function" and definition.text not in view.launch.scans:
        return f"To scan more episodes here, start the server with --scans {definition.text}."
    if definition.kind == "function" and function_named(view, definition.text).definition != definition:
        return "The function or an override has changed since. Run it as a new scan under this name."
    return None


def start(view: View, scan: Scan, ids: Ints, *, trial: bool = False) -> None:
    require_writing()
    if cause := obstacle(view, scan):
        raise LensError(cause)
    catalog, server, tokenizer = view.catalog, server_of(view), view.launch.tokenizer

    def work(job: Job[Scanning]) -> Scanning:
        def watch(answer: ScanAnswer) -> None:
            job.advance()
            if answer.status not in SETTLED:
                job.report(answer.reason)

        scanning = Scanning(catalog, scan, job.stop, tokenizer, adopting=not trial, watch=watch)
        if scan.by_model and server:
            scanning.ask_model(ids, server)
        elif scan.definition.kind == "function":
            scanning.call_function(ids, function_named(view, scan.definition.text))
        else:
            scanning.search_text(ids)
        return scanning

    if BOARD.start(_job_name(scan.name, trial), work, len(ids), scan).key != scan:
        raise LensError("another version of this scan is running; wait for it, or cancel it")


def latest(name: str, *, trial: bool = False) -> ScanJob | None:
    job = BOARD.find(_job_name(name, trial))
    return ScanJob(job.key, job) if job and isinstance(job.key, Scan) else None


def started_names() -> list[str]:
    return [name.removeprefix(_SCAN) for name in BOARD.named(_SCAN)]


def running_names() -> list[str]:
    return [name.removeprefix(_SCAN) for name, job in BOARD.named(_SCAN).items() if job.running]


def show(job: Job[Scanning], name: str) -> bool:
    """Its progress or how it ended. Returns whether it has."""
    if not finished(job, f"scan_{digest(name)}", "episodes"):
        return False
    if job.fault:
        notices.error(f"The scan stopped: {job.fault}.", "The answers so far are kept.")
    elif job.cancelled:
        notices.info(f"Cancelled after {job.done:,} of {job.total:,} episodes. Their answers are kept.")
    show_errors(job)
    return True


def _job_name(name: str, trial: bool) -> str:
    return (_TRIAL if trial else _SCAN) + name
