"""The cases that race this checkout against the first release, from the repository's history."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.indexing import check_summary
from benchmarks.processes import CHECKOUT, BenchmarkError, Finished, alternate, median_seconds, rollout_lens
from benchmarks.settings import Settings
from benchmarks.table import Row, megabytes, time_row
from benchmarks.verl_imitation import HABIT

_AGAINST = data.RELEASE


def report_and_changes(settings: Settings) -> Iterator[Row]:
    lines, page = data.training_run(), data.FOLDER / "report.html"
    data.preload(lines.files())

    def report(source: Path) -> Finished:
        finished = rollout_lens(data.empty_cache("report"), "report", lines.folder, "-o", page, source=source)
        if f"{lines.episodes:,} episodes" not in page.read_text(encoding="utf-8"):
            raise BenchmarkError(f"the report does not count {lines.episodes:,} episodes")
        return finished

    def changed() -> Finished:
        return rollout_lens(data.empty_cache("report"), "changes", lines.folder, "--json")

    ours, changes = alternate([lambda: report(CHECKOUT), changed], settings.repeats or 3)
    theirs = [report(data.release())]  # only once, since it takes minutes
    check_changes(changes[0].output)
    first = median_seconds(ours)
    yield time_row(
        "first `report` on the 2 kB rows, with Health's text", 1 / 4, first, median_seconds(theirs), _AGAINST
    )
    yield time_row("first `changes` on them", 1, median_seconds(changes), first, "`report`")
    peak = max(run.peak_bytes for run in changes)
    yield Row("its peak memory", "under 1 GB", megabytes(peak), peak < 1e9, megabytes(peak))


def check_changes(output: str) -> None:
    names = [change["name"] for change in json.loads(output)]
    if not any(HABIT.rstrip(".").lower() in name.lower() for name in names[:3]):
        raise BenchmarkError(f"changes lists {names[:3]}, and not the habit that the run learns")


def small_dumps(settings: Settings) -> Iterator[Row]:
    lines = data.small_dumps()

    def summaries(source: Path, repeats: int) -> list[Finished]:
        cache = data.kept_cache(f"small-{source.name}")
        rollout_lens(cache, "index", lines.folder, source=source)
        data.preload(filter(Path.is_file, cache.rglob("*")))
        return [rollout_lens(cache, "summary", lines.folder, "--json", source=source) for _ in range(repeats)]

    ours = summaries(CHECKOUT, settings.repeats or 5)
    theirs = summaries(data.release(), 1)  # only once, since it takes a minute
    check_summary(ours[0].output, lines)
    work = f"`summary` on {len(lines.files()):,} small dumps, warm"
    yield time_row(work, 1 / 10, median_seconds(ours), median_seconds(theirs), _AGAINST)
