"""Ending a command on Ctrl-C or SIGTERM so that every `finally` runs, and nothing is printed."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_RETRY_AFTER = 0.02  # seconds


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Raises `KeyboardInterrupt` for Ctrl-C, and `SystemExit` for SIGTERM.

    From then on SIGTERM is ignored, and a second Ctrl-C ends the process at once.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stops: list[BaseException] = []

    def stop(number: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stops.append(KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number))
        raise stops[-1]

    def stop_again(lost: "sys.UnraisableHookArgs") -> None:
        """Python prints and drops what is raised in a finaliser, and imports run many of those."""
        if lost.exc_value not in stops:
            usual_hook(lost)
            return
        number = signal.SIGINT if isinstance(lost.exc_value, KeyboardInterrupt) else signal.SIGTERM
        signal.signal(number, stop)
        threading.Timer(_RETRY_AFTER, signal.raise_signal, [number]).start()

    heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    usual = {number: signal.signal(number, stop) for number in heeded}
    usual_hook, sys.unraisablehook = sys.unraisablehook, stop_again
    try:
        yield
    except Exception:
        if stops:  # an extension module that is interrupted as it loads raises ImportError
            raise stops[-1] from None
        raise
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in () if stops else usual.items():
            signal.signal(number, handler)
