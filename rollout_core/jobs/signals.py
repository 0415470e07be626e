"""Ctrl-C and SIGTERM as a request to stop, so that a command can store what it has first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def signals_as_a_request() -> Iterator[threading.Event]:
    """Yield an event that either signal sets. A second signal interrupts the block itself.

    When the block ends after a signal, this raises `KeyboardInterrupt`, or exits with 143 for SIGTERM.
    """
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
        yield stop
        return
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        received.append(number)
        if len(received) > 1:
            raise _interruption(number)
        stop.set()

    before = [signal.signal(number, handle) for number in _SIGNALS]
    try:
        yield stop
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler)
    if received:
        raise _interruption(received[0])


def _interruption(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
