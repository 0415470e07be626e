"""Running a pure function over many files on every core, and surviving a worker's death."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, as_completed
from typing import TypeVar

from rollout_core.errors import ReadError
from rollout_core.index.discovery import DumpFile

Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # files done, and files in all

_WORTH_A_PROCESS = 2**24  # bytes to read
_MOST_WORKERS = 16
_TRIES_ALONE = 2


def map_files(
    work: Callable[[DumpFile], Result],
    files: Sequence[DumpFile],
    cost: Callable[[DumpFile], int] = lambda file: file.size,
) -> Iterator[tuple[DumpFile, Result | ReadError]]:
    """Each file with its result, in the order of finishing. `work` must be picklable.

    `cost` is the bytes that it reads for a file. Starting processes takes longer than reading a few.
    """
    if sum(map(cost, files)) < _WORTH_A_PROCESS:
        for file in files:
            yield file, _attempt(work, file)
        return
    pending = list(files)
    while pending:
        finished = set()
        for file, result in _until_broken(work, pending, min(len(pending), _cores())):
            finished.add(file.name)
            yield file, result
        pending = [file for file in pending if file.name not in finished]
        # A worker died. Whichever file it held is among the next few, so each of those gets a process alone.
        suspects, pending = pending[: _cores() + 1], pending[_cores() + 1 :]
        yield from ((file, _alone(work, file)) for file in suspects)


def _alone(work: Callable[[DumpFile], Result], file: DumpFile) -> Result | ReadError:
    for _ in range(_TRIES_ALONE):
        for _, result in list(_until_broken(work, [file], 1)):
            return result
    return ReadError("the process that was reading it died, perhaps for lack of memory")


def _attempt(work: Callable[[DumpFile], Result], file: DumpFile) -> Result | ReadError:
    try:
        return work(file)
    except ReadError as error:
        return error


def _until_broken(
    work: Callable[[DumpFile], Result], files: Sequence[DumpFile], workers: int
) -> Iterator[tuple[DumpFile, Result | ReadError]]:
    executor = _executor(workers)
    futures: dict[Future[Result | ReadError], DumpFile] = {}
    try:
        for file in files:
            futures[executor.submit(_attempt, work, file)] = file
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    except BrokenExecutor:
        return
    finally:
        for future in futures:
            future.cancel()
        executor.shutdown()


def _executor(workers: int) -> Executor:
    if sys.platform == "linux" and threading.active_count() == 1:
        return ProcessPoolExecutor(
            workers, multiprocessing.get_context("fork"), _start_worker, (os.getpid(),)
        )
    # Forking is unsafe among threads, and the standard library's other methods run the caller's script again.
    import loky

    executor: Executor = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),))
    return executor


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    gc.freeze()
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)
