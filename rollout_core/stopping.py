"""Ctrl-C and SIGTERM: ending a command quietly so that every `finally` runs, or asking it to stop."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_RETRY_AFTER = 0.02  # seconds


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Raises `KeyboardInterrupt` for Ctrl-C, and `SystemExit` for SIGTERM.

    From then on SIGTERM is ignored, and a second Ctrl-C ends the process at once.
    """
    stops: list[BaseException] = []

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stops.append(_interruption(number))
        raise stops[-1]

    def stop_again(lost: "sys.UnraisableHookArgs") -> None:
        """Python prints and drops what is raised in a finaliser, and imports run many of those."""
        if lost.exc_value not in stops:
            usual_hook(lost)
            return
        number = signal.SIGINT if isinstance(lost.exc_value, KeyboardInterrupt) else signal.SIGTERM
        signal.signal(number, stop)
        threading.Timer(_RETRY_AFTER, signal.raise_signal, [number]).start()

    if not (usual := _take_over(stop)):
        yield
        return
    usual_hook, sys.unraisablehook = sys.unraisablehook, stop_again
    try:
        yield
    except Exception:
        if stops:  # an extension module that is interrupted as it loads raises ImportError
            raise stops[-1] from None
        raise
    finally:
        sys.unraisablehook = usual_hook
        if not stops:
            _hand_back(usual)


@contextmanager
def signals_as_a_request() -> Iterator[threading.Event]:
    """Yield an event that either signal sets, so that the block can save its work. A second interrupts it.

    When the block ends after a signal, this raises as `stop_on_signals` does.
    """
    stop = threading.Event()
    received: list[int] = []

    def request(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) > 1:
            raise _interruption(number)
        stop.set()

    usual = _take_over(request)
    try:
        yield stop
    finally:
        _hand_back(usual)
    if received:
        raise _interruption(received[0])


def _take_over(handler: Callable[[int, FrameType | None], None]) -> dict[int, Any]:
    """Returns the handlers that it replaced. Only the main thread may, and an ignored signal stays so."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in heeded}


def _hand_back(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        signal.signal(number, handler)


def _interruption(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
