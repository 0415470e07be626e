"""`summary` against the one query that a researcher would write instead."""

import json
import math
import sys
from collections.abc import Iterator

from benchmarks import data
from benchmarks.processes import BenchmarkError, alternate, measure, median_seconds, rollout_lens
from benchmarks.settings import Settings
from benchmarks.table import Row, time_row

_QUERY = """
import json, sys, duckdb
query = "SELECT step, count(*), avg(score) FROM read_json(?) GROUP BY step ORDER BY step"
duckdb.execute("SET enable_progress_bar = false")
print(json.dumps(duckdb.sql(query.replace("?", repr(sys.argv[1]))).fetchall()))
"""


def summarize(settings: Settings) -> Iterator[Row]:
    yield from _race("2 kB verl rows", data.training_run(), settings)
    yield from _race("the same with uids", data.training_run_with_uids(), settings)
    yield from _race("40 kB agent episodes", data.agent_run(), settings)


def check_steps(ours: str, theirs: str) -> None:
    rows = [(row["step"], row["episodes"], row["mean_score"]) for row in json.loads(ours)]
    expected = json.loads(theirs)
    if len(rows) != len(expected) or not all(
        list(row[:2]) == right[:2] and math.isclose(row[2], right[2], abs_tol=1e-9)
        for row, right in zip(rows, expected, strict=True)
    ):
        raise BenchmarkError(f"summary gives {rows[:2]} for {len(rows)} steps, and DuckDB {expected[:2]}")


def _race(what: str, lines: data.Lines, settings: Settings) -> Iterator[Row]:
    name = lines.folder.name
    data.preload(lines.files())
    cold, warm, theirs = alternate(
        [
            lambda: rollout_lens(data.empty_cache(name), "summary", lines.folder, "--json"),
            lambda: rollout_lens(data.kept_cache(name), "summary", lines.folder, "--json"),
            lambda: measure([sys.executable, "-c", _QUERY, lines.folder / "*" / "*.jsonl"]),
        ],
        settings.repeats or 3,
    )
    for run in (*cold, *warm):
        check_steps(run.output, theirs[0].output)
    work = f"`summary`, {what} ({lines.episodes:,} in {lines.size() / 1e9:.1f} GB), cold"
    yield time_row(work, 4, median_seconds(cold), median_seconds(theirs), "DuckDB")
    yield time_row("the same, warm", 1, median_seconds(warm), median_seconds(theirs), "DuckDB")
