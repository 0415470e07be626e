"""The threads and processes that work on files, and going on after a worker's death."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
)
from multiprocessing.connection import Connection

from rollout_core.errors import ReadError
from rollout_core.index import worker_process
from rollout_core.index.workers import DIED, Item, Result, attempt
from rollout_core.storage import LOCAL

_MOST_WORKERS = 16
_THREADS = 8
_TRIES_ALONE = 2
_BATCH_BYTES = 2**22
_BATCH_FILES = 64
_BATCHES_FOR_A_WORKER = 8  # at least, so that all finish at about the same time


def can_fork() -> bool:
    """Forking starts a worker at once, but is unsafe among threads."""
    return sys.platform == "linux" and threading.active_count() == 1


def in_threads(
    work: Callable[[Item], Result], files: Sequence[Item]
) -> Iterator[tuple[Item, Result | ReadError]]:
    """For work that mostly waits, as for small remote files, or is too short to start processes for."""
    executor = ThreadPoolExecutor(_THREADS)
    try:
        futures = {executor.submit(attempt, work, file): file for file in files}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def in_processes(
    work: Callable[[Item], Result], files: Sequence[Item], costs: Sequence[int]
) -> Iterator[tuple[Item, Result | ReadError]]:
    # A worker that waits for a download leaves its core free for another.
    waiting = 2 if any(file.root.store != LOCAL for file in files) else 1
    workers, pending = min(waiting * _cores(), _MOST_WORKERS), dict(enumerate(files))
    batches = _batches(costs, workers)
    while pending:
        for number, result in _until_broken(work, files, batches, workers):
            yield pending.pop(number), result
        # A worker died. Without batches, its file is among the next few, so each gets a process alone.
        if all(len(batch) == 1 for batch in batches):
            for number in list(pending)[: workers + 1]:
                yield pending.pop(number), _alone(work, files[number])
        batches = [[number] for number in pending]


def _batches(costs: Sequence[int], workers: int) -> list[list[int]]:
    """The files' numbers. Handing over a small file by itself would cost as much as reading it."""
    limit = min(_BATCH_BYTES, sum(costs) // (_BATCHES_FOR_A_WORKER * workers))
    batches: list[list[int]] = []
    held = 0
    for number, cost in enumerate(costs):
        if not batches or held + cost > limit or len(batches[-1]) == _BATCH_FILES:
            batches.append([])
            held = 0
        batches[-1].append(number)
        held += cost
    return batches


def _alone(work: Callable[[Item], Result], file: Item) -> Result | ReadError:
    for _ in range(_TRIES_ALONE):
        for _, result in list(_until_broken(work, [file], [[0]], 1)):
            return result
    return ReadError(DIED)


def _attempt_each(work: Callable[[Item], Result], files: Sequence[Item]) -> list[Result | ReadError]:
    return [attempt(work, file) for file in files]


def _until_broken(
    work: Callable[[Item], Result], files: Sequence[Item], batches: Sequence[list[int]], workers: int
) -> Iterator[tuple[int, Result | ReadError]]:
    futures: dict[Future[list[Result | ReadError]], list[int]] = {}
    orders, give_order = multiprocessing.Pipe(duplex=False)
    executor = _executor(min(workers, len(batches)), orders)
    try:
        for place, batch in enumerate(batches):
            own = [files[number] for number in batch]
            with worker_process.signals_held(place < workers):  # these calls start the processes
                futures[executor.submit(worker_process.run, _attempt_each, work, own)] = batch
        for future in as_completed(futures):
            results = future.result()
            yield from zip(futures.pop(future), results, strict=True)
    except BrokenExecutor:
        return
    finally:
        if futures:
            give_order.send("stop")
        for future in futures:
            future.cancel()
        executor.shutdown()
        give_order.close()
        orders.close()


def _executor(workers: int, orders: Connection) -> Executor:
    start, arguments = worker_process.start, (os.getpid(), orders)
    if can_fork():
        return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), start, arguments)
    # The standard library's other methods run the caller's script again.
    import loky

    if os.name == "posix":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # started later, it would release the signals that are held
    executor: Executor = loky.ProcessPoolExecutor(workers, initializer=start, initargs=arguments)
    return executor


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1
