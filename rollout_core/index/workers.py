"""Running a pure function over many files on every core, and surviving a worker's death."""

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
from typing import Protocol, TypeVar

from rollout_core.errors import ReadError
from rollout_core.index import worker_process
from rollout_core.index.dump_file import Root
from rollout_core.storage import LOCAL


class Readable(Protocol):
    """A file, or a part of one."""

    @property
    def root(self) -> Root: ...
    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=Readable)
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # files done, and files in all


class MapFiles(Protocol):
    """What `map_files` does on this machine, and `RayCluster.map_files` on others."""

    def __call__(
        self, work: Callable[[Item], Result], files: Sequence[Item], cost: Callable[[Item], int] = ...
    ) -> Iterator[tuple[Item, Result | ReadError]]: ...


DIED = "the process that was reading it died, perhaps for lack of memory"
_WORTH_A_PROCESS = 2**24  # bytes to read
_MOST_WORKERS = 16
_DOWNLOADS_AT_ONCE = 8
_TRIES_ALONE = 2


def size_of(file: Readable) -> int:
    return file.size


def map_files(
    work: Callable[[Item], Result], files: Sequence[Item], cost: Callable[[Item], int] = size_of
) -> Iterator[tuple[Item, Result | ReadError]]:
    """Each file with its result, in the order of finishing. `work` must be picklable.

    `cost` is the bytes that it reads for a file. Starting processes takes longer than reading a few.
    """
    if sum(map(cost, files)) >= _WORTH_A_PROCESS:
        return _in_processes(work, files)
    if sum(file.root.store != LOCAL for file in files) > 1:
        return _in_threads(work, files)
    return ((file, attempt(work, file)) for file in files)


def attempt(work: Callable[[Item], Result], file: Item) -> Result | ReadError:
    try:
        return work(file)
    except ReadError as error:
        return error


def _in_threads(
    work: Callable[[Item], Result], files: Sequence[Item]
) -> Iterator[tuple[Item, Result | ReadError]]:
    """Small remote files cost little but the wait for each."""
    executor = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        futures = {executor.submit(attempt, work, file): file for file in files}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _in_processes(
    work: Callable[[Item], Result], files: Sequence[Item]
) -> Iterator[tuple[Item, Result | ReadError]]:
    # A worker that waits for a download leaves its core free for another.
    waiting = 2 if any(file.root.store != LOCAL for file in files) else 1
    workers, pending = min(waiting * _cores(), _MOST_WORKERS), dict(enumerate(files))
    while pending:
        for number, result in _until_broken(work, dict(pending), min(len(pending), workers)):
            yield pending.pop(number), result
        # A worker died. Whichever file it held is among the next few, so each of those gets a process alone.
        for number in list(pending)[: workers + 1]:
            file = pending.pop(number)
            yield file, _alone(work, file)


def _alone(work: Callable[[Item], Result], file: Item) -> Result | ReadError:
    for _ in range(_TRIES_ALONE):
        for _, result in list(_until_broken(work, {0: file}, 1)):
            return result
    return ReadError(DIED)


def _until_broken(
    work: Callable[[Item], Result], files: dict[int, Item], workers: int
) -> Iterator[tuple[int, Result | ReadError]]:
    futures: dict[Future[Result | ReadError], int] = {}
    orders, give_order = multiprocessing.Pipe(duplex=False)
    executor = _executor(workers, orders)
    try:
        for place, (number, file) in enumerate(files.items()):
            with worker_process.signals_held(place < workers):  # these calls start the processes
                futures[executor.submit(worker_process.run, attempt, work, file)] = number
        for future in as_completed(futures):
            result = future.result()
            yield futures.pop(future), result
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
    if sys.platform == "linux" and threading.active_count() == 1:
        return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), start, arguments)
    # Forking is unsafe among threads, and the standard library's other methods run the caller's script again.
    import loky

    if os.name == "posix":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # started later, it would release the signals that are held
    executor: Executor = loky.ProcessPoolExecutor(workers, initializer=start, initargs=arguments)
    return executor


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1
