"""Timing whole processes."""

import compileall
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

CHECKOUT = Path(__file__).resolve().parents[1]
RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes in one of getrusage's


class BenchmarkError(Exception):
    """A process failed or gave a wrong answer, so its time means nothing."""


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, of its largest process
    output: str
    processor_seconds: float  # its workers' included


def measure(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, cwd: Path = CHECKOUT
) -> Finished:
    """A child's peak memory starts from its parent's, so this process must stay smaller than any of them."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            words = " ".join(map(str, command[:6]))
            raise BenchmarkError(f"{words} ended with status {process.returncode}: {errors.read()[-2000:]}")
        return Finished(seconds, usage.ru_maxrss * RSS_UNIT, output.read(), usage.ru_utime + usage.ru_stime)


def private_folders(cache: Path) -> dict[str, str]:
    """The variables that keep a run out of the user's own cache and saved probes."""
    return {"ROLLOUT_LENS_CACHE": str(cache), "ROLLOUT_LENS_DATA": str(cache / "saved")}


def rollout_lens(cache: Path, *words: str | Path, source: Path = CHECKOUT) -> Finished:
    return measure([sys.executable, "-m", "rollout_core", *words], private_folders(cache), compiled(source))


@functools.cache
def compiled(source: Path) -> Path:
    """As installing does."""
    compileall.compile_dir(source / "rollout_core", quiet=1)
    return source


def alternate(jobs: Sequence[Callable[[], Result]], repeats: int) -> list[list[Result]]:
    """Each job's results. Taking turns spreads any drift in the machine's speed evenly over the jobs."""
    rounds = [[job() for job in jobs] for _ in range(repeats)]
    return [list(results) for results in zip(*rounds, strict=True)]


def median_seconds(runs: Sequence[Finished]) -> float:
    return statistics.median(run.seconds for run in runs)


def tell(message: str) -> None:
    print(f"{message}…", file=sys.stderr, flush=True)
