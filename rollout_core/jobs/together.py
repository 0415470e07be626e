"""Many calls at once, for work that mostly waits."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue

from rollout_core.jobs.job import Item, Result


def together(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, stop: threading.Event
) -> Iterator[Result]:
    """`work(item)` for each item, `workers` at a time, in the order in which they finish.

    Items are drawn only as they are needed, on the caller's thread. Once `stop` is set or a call raises, no
    more are begun, but the results of those under way still come. The first exception is raised after them,
    unless `stop` is set: a call that was broken off has nothing to report.
    """
    finished: SimpleQueue[tuple[Result] | BaseException] = SimpleQueue()

    def call(item: Item) -> None:
        try:
            finished.put((work(item),))
        except BaseException as error:
            finished.put(error)

    waiting, under_way = iter(items), 0
    failure: BaseException | None = None
    while True:
        while under_way < workers and failure is None and not stop.is_set():
            try:
                item = next(waiting)
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            # A pool's threads are joined at exit, so a second Ctrl-C would have to wait for them.
            threading.Thread(target=call, args=(item,), daemon=True).start()
            under_way += 1
        if not under_way:
            break
        outcome = finished.get()
        under_way -= 1
        if isinstance(outcome, tuple):
            yield outcome[0]
        elif failure is None and not stop.is_set():
            failure = outcome
    if failure is not None:
        raise failure
