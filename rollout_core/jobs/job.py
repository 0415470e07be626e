"""One piece of work on a thread of its own."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from rollout_core.errors import LensError
from rollout_core.text import shorten

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_CAUSES = 100  # different error texts kept; a server may put a request's id in each


class Job(Generic[Result]):
    """Starts at once. `work` reports through `advance` and `report`, and returns soon after `stop` is set.

    It should store what is worth keeping as it goes, since the process may be killed.
    """

    def __init__(self, work: Callable[["Job[Result]"], Result], total: int, key: object = None) -> None:
        self.key = key  # what the work is about, for whoever finds the job later
        self.total, self.done = total, 0
        self.n_errors = 0
        self.result: Result | None = None
        self.fault: str | None = None  # what `work` raised
        self.stop = threading.Event()
        self._causes: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def cancelled(self) -> bool:
        return self.stop.is_set()

    def cancel(self) -> None:
        self.stop.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended."""
        self._thread.join(seconds)
        return not self.running

    def advance(self, count: int = 1) -> None:
        with self._lock:
            self.done += count

    def report(self, error: str) -> None:
        """Note a failure that the work goes on after."""
        with self._lock:
            self.n_errors += 1
            if error in self._causes or len(self._causes) < _MOST_CAUSES:
                self._causes[error] += 1

    def errors(self) -> list[tuple[str, int]]:
        """What was reported so far and how often, commonest first."""
        with self._lock:
            return self._causes.most_common()

    def track(self, items: Iterable[Item]) -> Iterator[Item]:
        """Count items, and take no more once cancelled. For work that loses nothing by being dropped."""
        for item in items:
            self.advance()
            yield item
            if self.cancelled:
                return

    def _run(self, work: Callable[["Job[Result]"], Result]) -> None:
        try:
            self.result = work(self)
        except LensError as error:  # this thread has nobody to raise to
            self.fault = str(error)
        except BaseException as error:
            self.fault = shorten(f"{type(error).__name__}: {error}", 500)
