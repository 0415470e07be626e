"""The cases that index much JSON Lines from an empty cache."""

import json
import os
import statistics
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks import data
from benchmarks.processes import RSS_UNIT, BenchmarkError, alternate, measure, private_folders, rollout_lens
from benchmarks.settings import Settings
from benchmarks.table import Row, megabytes, seconds, time_row

_FLAT = 1.1  # the growth in a worker's memory that still counts as none


class Cost(NamedTuple):
    seconds: float
    command_bytes: float
    worker_bytes: float
    processor_seconds: float


def index_tenfold(settings: Settings) -> Iterator[Row]:
    fewer, more = data.sweep(1, 25), data.sweep(10, 25)
    small, large = _costs([fewer, more], settings.repeats or 3)
    slower, bigger = large.seconds / small.seconds, large.worker_bytes / small.worker_bytes
    against = f"at {fewer.episodes:,}"
    yield Row(
        f"indexing 10× the episodes ({more.episodes:,})",
        "at most 11× the time",
        f"{slower:.1f}×",
        slower <= 11,
        seconds(large.seconds),
        f"{seconds(small.seconds)} {against}",
    )
    yield Row(
        "its peak memory per worker",
        f"flat (at most {_FLAT}×)",
        f"{bigger:.2f}×",
        bigger <= _FLAT,
        megabytes(large.worker_bytes),
        f"{megabytes(small.worker_bytes)} {against}",
    )


def index_long_file(settings: Settings) -> Iterator[Row]:
    lines = data.long_file()
    (cost,) = _costs([lines], settings.repeats or 1)
    size, cores = lines.size(), os.cpu_count() or 1
    busy = cost.processor_seconds / cost.seconds
    work = f"indexing a {size / 1e9:.1f} GB JSON Lines file ({lines.episodes:,} episodes)"
    yield Row(work, "every core", f"{busy:.1f} of {cores} busy", busy > 0.8 * cores, seconds(cost.seconds))
    # An upper bound: the two peaks need not coincide, and a forked worker shares pages with the command.
    total = cost.command_bytes + cores * cost.worker_bytes
    yield Row(
        "its peak memory",
        "under 500 MB",
        megabytes(total),
        total < 500e6,
        f"command {megabytes(cost.command_bytes)} + {cores} workers of {megabytes(cost.worker_bytes)}",
    )
    command = [sys.executable, "-m", "benchmarks.append_script", str(lines.files()[0])]
    appended = measure(command, private_folders(data.empty_cache(lines.folder.name)))
    cold, append = json.loads(appended.output)
    yield time_row("2 MB appended to it, under Follow", 1 / 25, append, cold, "a cold read")


def check_counts(lines: data.Lines) -> None:
    """This leaves the data set's cache warm."""
    cache = data.kept_cache(lines.folder.name)
    check_summary(rollout_lens(cache, "summary", lines.folder, "--json").output, lines)


def check_summary(output: str, lines: data.Lines) -> None:
    rows = json.loads(output)
    episodes = sum(row["episodes"] for row in rows)
    successes = sum(round(row["episodes"] * (row["success_rate"] or 0)) for row in rows)
    if (episodes, successes) != (lines.episodes, lines.successes):
        raise BenchmarkError(f"the index has {successes:,} successes in {episodes:,} episodes of {lines}")


def _costs(data_sets: Sequence[data.Lines], repeats: int) -> list[Cost]:
    for lines in data_sets:
        data.preload(lines.folder.rglob("*.jsonl"))
    costs = alternate([partial(_index, lines) for lines in data_sets], repeats)
    for lines in data_sets:
        check_counts(lines)
    return [Cost(*map(statistics.median, zip(*runs, strict=True))) for runs in costs]


def _index(lines: data.Lines) -> Cost:
    command = [sys.executable, "-m", "benchmarks.index_script", str(lines.folder)]
    finished = measure(command, private_folders(data.empty_cache(lines.folder.name)))
    own, worker = (int(peak) * RSS_UNIT for peak in finished.output.splitlines()[-1].split())
    return Cost(finished.seconds, own, worker, finished.processor_seconds)
