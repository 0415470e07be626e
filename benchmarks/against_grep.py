"""`search` against `grep -c`."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.processes import BenchmarkError, Finished, alternate, measure, median_seconds, rollout_lens
from benchmarks.settings import Settings
from benchmarks.table import Row, time_row

_TEXT = "full marks"


def search(settings: Settings) -> Iterator[Row]:
    lines = data.training_run()
    data.preload(lines.files())

    def ours(cache: Path) -> Finished:
        return rollout_lens(cache, "search", _TEXT, lines.folder, "--json")

    def indexed() -> Path:
        rollout_lens(data.empty_cache("search"), "index", lines.folder)
        return data.kept_cache("search")

    first, later, theirs = alternate(
        [
            lambda: ours(indexed()),
            lambda: ours(data.kept_cache("search")),
            lambda: measure(["grep", "-c", _TEXT, *lines.files()]),
        ],
        settings.repeats or 3,
    )
    for run in (*first, *later):
        check_matches(run.output, theirs[0].output)
    grep = median_seconds(theirs)
    yield time_row("first `search` of the 2 kB rows, once indexed", 20, median_seconds(first), grep, "grep")
    yield time_row("a later `search`", 3, median_seconds(later), grep, "grep")


def check_matches(ours: str, theirs: str) -> None:
    counted = (line.rpartition(":") for line in theirs.splitlines())
    expected = {int(Path(name).stem): int(count) for name, _, count in counted}
    found = {row["step"]: row["matches"] for row in json.loads(ours)}
    if found != expected:
        raise BenchmarkError(f"search finds {sum(found.values()):,}, and grep {sum(expected.values()):,}")
