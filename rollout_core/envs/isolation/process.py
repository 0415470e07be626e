"""One worker process, as its parent sees it: every call has a time limit, and can be broken off."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from rollout_core.errors import LensError

_POLLING = 0.1  # seconds between looks at the stop event
_LAST_CHANCE = 0.5  # seconds that a call still gets once the work is to stop
_TIME_TO_CLOSE = 5.0  # seconds between asking a worker to end and killing it
_STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class HangError(LensError):
    """A call ran past its time limit, and its process was ended."""


class Interrupted(BaseException):
    """The work was stopped during a call. It says nothing about the environment, so no episode records it."""


@contextmanager
def stopped_by(stop: threading.Event | None) -> Iterator[None]:
    """In the block, once `stop` is set, this thread's slow calls and scripted turns raise `Interrupted`."""
    token = _STOP.set(stop)
    try:
        yield
    finally:
        _STOP.reset(token)


def raise_if_stopped() -> None:
    if (stop := _STOP.get()) and stop.is_set():
        raise Interrupted


class WorkerProcess:
    def __init__(self, settings: Mapping[str, str], note_files: Callable[[Sequence[str]], None]) -> None:
        """`note_files` is told of the source files that the worker imports."""
        self.alive = True
        self._note_files = note_files
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "rollout_core.envs.isolation.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **settings},
            start_new_session=True,  # Ctrl-C is for the parent, and what the worker starts ends with it
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._turn = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def call(self, name: str, arguments: Sequence[Any], limit: float) -> Any:
        request = pickle.dumps((name, arguments, limit))
        with self._turn:
            try:
                with suppress(OSError, ValueError):  # it has ended, which the answer will say
                    self._requests.write(request)
                    self._requests.flush()
                value, error, files = self._answer(limit)
            except BaseException:
                self.end(busy=True)
                raise
        self._note_files(files)
        if error is not None:
            raise LensError(error)
        return value

    def end(self, *, busy: bool = False) -> None:
        """Returns at once. The worker gets a few seconds to close its instances."""
        if not self.alive:
            return
        self.alive = False
        with suppress(OSError):
            self._requests.close()
        if busy:
            self._process.terminate()
        try:
            threading.Thread(target=self._reap, daemon=False).start()
        except RuntimeError:  # Python is exiting, and starts no more threads
            self._reap()

    def _answer(self, limit: float) -> Any:
        started, stop = time.monotonic(), _STOP.get()
        while self.alive:
            try:
                answer = self._answers.get(timeout=min(_POLLING, limit))
            except Empty:
                waited = time.monotonic() - started
                if stop and stop.is_set() and waited > _LAST_CHANCE:
                    raise Interrupted from None
                if waited > limit:
                    raise HangError(f"no answer within {limit:g} s (see --step-timeout)") from None
            else:
                if answer is not None:
                    return answer
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)
                break
        raise LensError(f"its process ended with status {self._process.poll()}")

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stdout) as answers, suppress(Exception):
            while True:
                self._answers.put(pickle.load(answers))
        self._answers.put(None)

    def _reap(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_TIME_TO_CLOSE)
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
