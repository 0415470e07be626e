"""The jobs of this process, by name. Every browser sees the same ones, so a reload loses nothing."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rollout_core.jobs.job import Job, Result

_PATIENCE = 10  # seconds for all jobs to store what they have


class JobBoard:
    def __init__(self) -> None:
        self._jobs: dict[str, Job[Any]] = {}
        self._lock = threading.Lock()

    def start(
        self, name: str, work: Callable[[Job[Result]], Result], total: int, key: object = None
    ) -> Job[Result]:
        """Start a job, unless one of this name is running: then that one is returned."""
        with self._lock:
            job = self._jobs.get(name)
            if job is None or not job.running:
                job = self._jobs[name] = Job(work, total, key)
            return job

    def find(self, name: str) -> Job[Any] | None:
        """The latest job of this name, running or ended."""
        return self._jobs.get(name)

    def named(self, prefix: str) -> dict[str, Job[Any]]:
        with self._lock:
            return {name: job for name, job in self._jobs.items() if name.startswith(prefix)}

    def forget(self, name: str) -> None:
        """Drop a job, and cancel it if it still runs."""
        with self._lock:
            if job := self._jobs.pop(name, None):
                job.cancel()

    def stop_all(self) -> None:
        """For when the server ends: cancel every job, and give them time to store what they have."""
        jobs = self.named("").values()
        for job in jobs:
            job.cancel()
        deadline = time.monotonic() + _PATIENCE
        for job in jobs:
            job.wait(max(deadline - time.monotonic(), 0))


BOARD = JobBoard()
