"""The life of a worker: it starts and stops without a word, and leaves no temporary file.

A signal does not end it at once. One that died while sending a result would leave the pool waiting for
the rest, so it gives up its work and refuses more, until the pool lets it go.
"""

import _thread
import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any, TypeVar

from rollout_core.garbage import collect_as_usual

Result = TypeVar("Result")

_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_GRACE = 2  # seconds


class _Stopped(BaseException):
    """No reader catches it."""


class _WorkerState:
    working = False
    stopping = False


@contextmanager
def signals_held(holding: bool) -> Iterator[None]:
    """A process that is started meanwhile gets no signal until it is ready for one."""
    if not holding or os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start(parent: int, orders: Connection) -> None:
    """The worker stops when `parent` has gone, or when anything is sent through `orders`."""
    for number in _SIGNALS:
        signal.signal(number, _stop)
    gc.freeze()
    collect_as_usual()
    threading.Thread(target=_watch, args=(parent, orders), daemon=True).start()
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def run(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        try:
            _WorkerState.working = True
            if not _WorkerState.stopping:
                return function(*arguments)
        finally:
            _WorkerState.working = False
    except _Stopped:
        pass
    raise BrokenExecutor("the worker was stopped")


def _stop(number: int, frame: FrameType | None) -> None:
    is_first, _WorkerState.stopping = not _WorkerState.stopping, True
    if is_first and _WorkerState.working:
        raise _Stopped


def _watch(parent: int, orders: Connection) -> None:
    try:
        while os.getppid() == parent and not _WorkerState.stopping and not orders.poll(0.2):
            pass
    finally:
        _thread.interrupt_main()
        time.sleep(_GRACE)
        os._exit(1)
