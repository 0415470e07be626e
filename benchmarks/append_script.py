"""Print the seconds to open a copy of a JSON Lines file, and to take in 2 MB more, as Follow does."""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import data
from benchmarks.processes import BenchmarkError
from benchmarks.verl_imitation import Batch, append_rows, verl_rows
from rollout_core.catalog.catalog import Catalog
from rollout_core.index.discovery import roots_of
from rollout_core.index.library import Library
from rollout_core.runs.plan import Choices

_APPENDS = 5
_LATER_STEP = 10_000


def _look(library: Library, earlier: Catalog | None) -> tuple[float, Catalog]:
    started = time.perf_counter()
    library.refresh(following=earlier is not None)
    catalog = Catalog(library.contents(), Choices(), earlier)
    return time.perf_counter() - started, catalog


def _measure(path: Path) -> tuple[float, float]:
    library, appends = Library(roots_of([path])), []
    cold, catalog = _look(library, None)
    for step in range(_LATER_STEP, _LATER_STEP + _APPENDS):
        before = len(catalog), catalog.columns.success.sum()
        successes = append_rows(path, verl_rows(Batch(step, 1024, 2000, 0.5, step)))
        taken, catalog = _look(library, catalog)
        if (len(catalog), catalog.columns.success.sum()) != (before[0] + 1024, before[1] + successes):
            raise BenchmarkError("the appended episodes are not those that were written")
        appends.append(taken)
    return cold, statistics.median(appends)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=data.FOLDER) as folder:
        print(json.dumps(_measure(Path(shutil.copy(sys.argv[1], folder)))))
