"""The cases that race the command line against verl's own loader."""

import json
import math
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import baseline, data
from benchmarks.processes import BenchmarkError, Finished, alternate, median_seconds, rollout_lens
from benchmarks.settings import Settings
from benchmarks.table import Row, megabytes, seconds
from rollout_core.text import number


def inspect_default(settings: Settings) -> Iterator[Row]:
    dump = data.default_dump(settings.dump)
    ours, theirs = _race_inspect(dump, settings.repeats or 5)
    yield _speed_row(f"`inspect --summary` on a {megabytes(dump.stat().st_size)} dump", 8, ours, theirs)


def inspect_huge(settings: Settings) -> Iterator[Row]:
    dump = data.huge_dump()
    ours, theirs = _race_inspect(dump, settings.repeats or 3)
    yield _speed_row(f"`inspect --summary` on a {dump.stat().st_size / 1e9:.1f} GB dump", 8, ours, theirs)
    small, large = (statistics.median(run.peak_bytes for run in runs) for runs in (ours, theirs))
    ratio = large / small
    yield Row("its peak memory", "1/8", f"1/{ratio:.1f}", ratio >= 8, megabytes(small), megabytes(large))


def summarize_copies(settings: Settings) -> Iterator[Row]:
    baseline.prepare()
    folder = data.copies_of(data.default_dump(settings.dump))
    files = sorted(folder.rglob("*.pkl"))
    data.preload(files)
    cold, warm, theirs = alternate(
        [
            lambda: rollout_lens(data.empty_cache("summary"), "summary", folder, "--json"),
            lambda: rollout_lens(data.kept_cache("summary"), "summary", folder, "--json"),
            lambda: baseline.load(files),
        ],
        settings.repeats or 5,
    )
    for run in (*cold, *warm):
        check_summary(run.output, baseline.answer_of(theirs[0]))
    yield _speed_row(f"`summary` on {len(files)} copies of the default dump, empty cache", 3, cold, theirs)
    yield _speed_row("the same, warm cache", 10, warm, theirs)


def check_summary(output: str, answer: baseline.Answer) -> None:
    """The files are copies, so their order does not matter."""
    ours = [(row["episodes"], row["mean_score"]) for row in json.loads(output)]
    if len(ours) != len(answer.files) or not all(
        episodes == rows and math.isclose(mean, expected, rel_tol=1e-6, abs_tol=1e-6)
        for (episodes, mean), (rows, expected) in zip(ours, answer.files, strict=True)
    ):
        raise BenchmarkError(f"summary gives {ours[:2]} for {len(ours)} dumps, and verl {answer.files[:2]}")


def check_inspect(output: str, answer: baseline.Answer) -> None:
    ((rows, mean),) = answer.files
    printed = re.search(r"([\d,]+) episodes?\n.*Mean score: +(\S+)", output, re.DOTALL)
    if not printed or printed.groups() != (f"{rows:,}", number(mean)):
        raise BenchmarkError(f"verl gives {rows} rows with a mean score of {mean}, and inspect:\n{output}")


def _race_inspect(dump: Path, repeats: int) -> tuple[list[Finished], list[Finished]]:
    baseline.prepare()
    data.preload([dump])
    ours, theirs = alternate(
        [
            lambda: rollout_lens(data.empty_cache("inspect"), "inspect", dump, "--summary"),
            lambda: baseline.load([dump]),
        ],
        repeats,
    )
    for run in ours:
        check_inspect(run.output, baseline.answer_of(theirs[0]))
    return ours, theirs


def _speed_row(work: str, target: int, ours: Sequence[Finished], theirs: Sequence[Finished]) -> Row:
    ratio = median_seconds(theirs) / median_seconds(ours)
    imports = statistics.median(baseline.answer_of(run).import_seconds for run in theirs)
    reference = f"verl {seconds(median_seconds(theirs))}, of which imports {seconds(imports)}"
    return Row(
        work,
        f"{target}× faster",
        f"{ratio:.1f}× faster",
        ratio >= target,
        seconds(median_seconds(ours)),
        reference,
    )
