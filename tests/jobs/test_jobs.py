import signal
import threading

import pytest

from rollout_core.errors import LensError
from rollout_core.jobs.board import JobBoard
from rollout_core.jobs.job import Job
from rollout_core.jobs.together import together
from rollout_core.stopping import signals_as_a_request


def test_a_running_job_is_found_again_and_not_started_twice():
    board, reported = JobBoard(), threading.Event()

    def work(job):
        job.advance(2)
        for error in ("slow", "lost", "lost"):
            job.report(error)
        reported.set()
        job.stop.wait(30)
        return "kept"

    job = board.start("scan", work, 5)
    assert reported.wait(30)
    assert board.start("scan", work, 5) is board.find("scan") is job
    assert (job.running, job.done, job.errors()) == (True, 2, [("lost", 2), ("slow", 1)])
    board.stop_all()
    assert (job.running, job.cancelled, job.result) == (False, True, "kept")
    assert board.start("scan", lambda job: None, 1) is not job


def test_what_a_job_raises_is_its_fault():
    job = Job(lambda job: 1 / 0, 1)
    assert job.wait(30)
    assert job.fault == "ZeroDivisionError: division by zero"


def test_calls_under_way_are_kept_when_one_raises():
    raised, results = threading.Event(), []

    def work(item):
        if item == 0:
            raised.set()
            raise LensError("refused")
        raised.wait(30)
        return item

    with pytest.raises(LensError, match="refused"):
        results.extend(together(work, range(3), 3, threading.Event()))
    assert sorted(results) == [1, 2]


def test_nothing_is_begun_after_a_stop():
    stop = threading.Event()
    assert list(together(lambda item: stop.set() or item, range(9), 1, stop)) == [0]


@pytest.mark.parametrize(
    ("number", "raised"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_lets_the_block_finish(number, raised):
    before, seen = signal.getsignal(number), []

    def command():
        with signals_as_a_request() as stop:
            signal.raise_signal(number)
            seen.append(stop.is_set())

    with pytest.raises(raised):
        command()
    assert (seen, signal.getsignal(number)) == ([True], before)


def test_a_signal_that_the_shell_has_us_ignore_stops_nothing():
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        with signals_as_a_request() as stop:
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert not stop.is_set()
