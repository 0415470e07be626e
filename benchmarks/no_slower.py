"""The first release's own cases, raced against it: none may have become slower by more than a tenth."""

import json
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import browsing, data
from benchmarks.processes import (
    CHECKOUT,
    Finished,
    alternate,
    compiled,
    measure,
    median_seconds,
    rollout_lens,
)
from benchmarks.settings import Settings
from benchmarks.table import Row, time_row

_NO_SLOWER = 1.1
_PROBE_SCRIPT = Path(__file__).with_name("probe_script.py")


def commands(settings: Settings) -> Iterator[Row]:
    dump, repeats = data.default_dump(settings.dump), settings.repeats or 3
    copies, short_rows = data.copies_of(dump), data.sweep(1, 25).folder
    works: dict[str, tuple[int, bool, tuple[str | Path, ...]]] = {
        "`inspect --summary` on the default dump": (7 * repeats, True, ("inspect", dump, "--summary")),
        "on the 1.2 GB dump": (3 * repeats, True, ("inspect", data.huge_dump(), "--summary")),
        "`summary` on copies of the default dump, cold": (repeats, True, ("summary", copies, "--json")),
        "the same, warm": (repeats, False, ("summary", copies, "--json")),
        "`index` on 102,400 short rows": (repeats, True, ("index", short_rows)),
    }
    for work, (times, cold, words) in works.items():
        ours, theirs = _race(times, cold, *words)
        yield _row(work, median_seconds(ours), median_seconds(theirs))


def probes(settings: Settings) -> Iterator[Row]:
    """Each is so short that the machine's other work would decide a median, so the least time counts."""

    def seconds(source: Path) -> dict[str, float]:
        finished = measure([sys.executable, _PROBE_SCRIPT], {"PYTHONPATH": str(compiled(source))})
        by_env: dict[str, float] = json.loads(finished.output)
        return by_env

    runs = alternate([partial(seconds, source) for source in _sources()], settings.repeats or 11)
    for env in runs[1][0]:
        ours, theirs = (1000 * min(run[env] for run in own) for own in runs)
        yield _row(f"1,000 `random` episodes of {env}", ours, theirs)


def pages(settings: Settings) -> Iterator[Row]:
    repeats = settings.repeats or 3
    visits = (partial(browsing.open_demo, source) for source in _sources())
    ours, theirs = alternate(list(visits), repeats)
    yield from _rows(ours, theirs)
    clicks = (partial(browsing.click_through_episodes, source) for source in _sources())
    ours, theirs = alternate(list(clicks), repeats)
    yield from _rows(ours, theirs)


def _race(repeats: int, cold: bool, *words: str | Path) -> list[list[Finished]]:
    def run(source: Path) -> Finished:
        cache = (data.empty_cache if cold else data.kept_cache)(f"commands-{source.name}")
        return rollout_lens(cache, *words, source=source)

    return alternate([lambda: run(CHECKOUT), lambda: run(data.release())], repeats)


def _sources() -> tuple[Path, Path]:
    return CHECKOUT, data.release()


def _rows(ours: list[dict[str, float]], theirs: list[dict[str, float]]) -> Iterator[Row]:
    for work in ours[0]:
        yield _row(work, *(statistics.median(run[work] for run in own) for own in (ours, theirs)))


def _row(work: str, ours: float, theirs: float) -> Row:
    return time_row(work, _NO_SLOWER, ours, theirs, data.RELEASE)
