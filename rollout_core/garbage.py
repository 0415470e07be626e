"""Keeping the garbage collector from walks that find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_WALKS = 100_000
_USUAL = gc.get_threshold()


def collect_seldom() -> None:
    """For a command, which keeps most of what it makes until it ends."""
    gc.set_threshold(_OBJECTS_BETWEEN_WALKS)


def collect_as_usual() -> None:
    """For a forked worker, which inherits its parent's ways but drops each dump that it has read."""
    gc.set_threshold(*_USUAL)
    gc.enable()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading a dump makes a great many containers and no garbage, so each collection is a wasted walk."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
