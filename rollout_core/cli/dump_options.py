"""Opening dumps as a command's flags say, with progress and warnings."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rollout_core.cli.output import console, warn
from rollout_core.launch.dump_flags import choices_of
from rollout_core.runs.plan import require_dumps

if TYPE_CHECKING:
    from rollout_core.catalog.catalog import Catalog
    from rollout_core.index.workers import Progress

PATH_HELP = "a dump, or a folder that holds dumps"
_WARNINGS_SHOWN = 50


def open_path(path: str | Sequence[str], args: Namespace) -> "Catalog":
    """Index a path, and warn of all that could not be read."""
    from rollout_core.catalog.catalog import open_catalog

    paths = [path] if isinstance(path, str) else path
    with progress_bar("Indexing") as progress:
        catalog = open_catalog(
            paths, choices_of(args), follow_symlinks=args.follow_symlinks, progress=progress
        )
    require_dumps(catalog.plan, ", ".join(paths))
    warn_all(catalog.plan.warnings())
    return catalog


def warn_all(warnings: Sequence[str]) -> None:
    for warning in warnings[:_WARNINGS_SHOWN]:
        warn(warning)
    if len(warnings) > _WARNINGS_SHOWN:
        warn(f"and {len(warnings) - _WARNINGS_SHOWN:,} more, which the Files page lists")


@contextmanager
def progress_bar(label: str) -> Iterator["Progress"]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    # Without a thread of its own to refresh it, the bar leaves this process free to fork its workers.
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console(stderr=True),
        transient=True,
        auto_refresh=False,
    )
    task, drawn = bar.add_task(label, total=None), 0.0

    def report(done: int, total: int) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > 0.1:
            bar.update(task, completed=done, total=total, refresh=True)
            drawn = time.monotonic()

    with bar:
        yield report
