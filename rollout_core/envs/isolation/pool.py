"""The workers that hold one set of environments, and whether their source has changed since."""

import threading
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rollout_core.envs.isolation.process import WorkerProcess
from rollout_core.errors import LensError

_TIME_TO_LOAD = 60  # seconds at least; imports may take longer than any step
_MOST_IDLE = 2


class WorkerPool:
    """A thread keeps one worker while it lives, so a hang in one piece of work holds up no other."""

    def __init__(self, sources: Sequence[str], step_timeout: float, hash_seed: int | None = None) -> None:
        self.step_timeout = step_timeout
        self._sources = tuple(sources)
        self._settings = {} if hash_seed is None else {"PYTHONHASHSEED": str(hash_seed)}
        self._workers: dict[threading.Thread, WorkerProcess] = {}
        self._stamps: dict[str, int | None] = {}
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _end_all, self._workers)
        self.contents = self._start()

    def call(self, name: str, *arguments: Any) -> Any:
        return self.worker().call(name, arguments, self.step_timeout)

    def worker(self) -> WorkerProcess:
        thread = threading.current_thread()
        own = self._workers.get(thread)
        if not (own and own.alive) and not self._inherit(thread):
            # A new process would run the new code, and mix two environments in one result.
            if edited := self.edited():
                raise LensError(f"{edited[0]} was edited while it was in use: run this again")
            self._start()
        return self._workers[thread]

    def edited(self) -> list[str]:
        return [Path(file).name for file, stamp in self._stamps.copy().items() if _stamp(file) != stamp]

    def _inherit(self, heir: threading.Thread) -> bool:
        """Take over the worker of a thread that has ended."""
        with self._lock:
            for thread in [thread for thread, worker in self._workers.items() if not worker.alive]:
                del self._workers[thread]
            ended = [thread for thread in self._workers if not thread.is_alive()]
            for thread in ended[1 + _MOST_IDLE :]:
                self._workers.pop(thread).end()
            if ended:
                self._workers[heir] = self._workers.pop(ended[0])
            return bool(ended)

    def _start(self) -> Any:
        worker = WorkerProcess(self._settings, partial(_note_files, self._stamps))
        with self._lock:
            self._workers[threading.current_thread()] = worker
        try:
            return worker.call("load", [self._sources], max(self.step_timeout, _TIME_TO_LOAD))
        except LensError:
            worker.end()
            raise


def _note_files(stamps: dict[str, int | None], files: Sequence[str]) -> None:
    for file in files:
        stamps.setdefault(file, _stamp(file))


def _stamp(file: str) -> int | None:
    try:
        return Path(file).stat().st_mtime_ns
    except OSError:
        return None


def _end_all(workers: dict[threading.Thread, WorkerProcess]) -> None:
    for worker in list(workers.values()):
        worker.end()
