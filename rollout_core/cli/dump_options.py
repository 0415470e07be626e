"""The options that every command over dumps shares, and opening dumps as they say."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rollout_core.catalog.direct import require_dumps
from rollout_core.cli.output import console, warn
from rollout_core.runs.plan import Choices

if TYPE_CHECKING:
    from rollout_core.catalog.catalog import Catalog
    from rollout_core.index.workers import Progress

PATH_HELP = "a dump, or a folder that holds dumps"
_WARNINGS_SHOWN = 50


def add_dump_options(parser: ArgumentParser) -> None:
    parser.add_argument("--success", metavar="RULE", help="a field, or a comparison such as 'score >= 0.5'")
    parser.add_argument("--group-by", metavar="FIELD", help="the field that names an episode's problem")
    parser.add_argument("--layout", metavar="REGEX", help="finds the groups run and step in a dump's path")
    add_symlinks_option(parser)


def add_symlinks_option(parser: ArgumentParser) -> None:
    parser.add_argument("--follow-symlinks", action="store_true", help="follow links that lead out of PATH")


def add_tokenizer_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tokenizer", metavar="NAME", help="a hub name or a folder; decodes token ids to text"
    )


def choices_of(args: Namespace) -> Choices:
    return Choices(args.success, args.group_by, args.layout)


def open_path(path: str, args: Namespace, meanwhile: Callable[[], object] = lambda: None) -> "Catalog":
    """Index a path, and warn of all that could not be read. `meanwhile` is called as the workers work."""
    from rollout_core.catalog.catalog import open_catalog

    def progress(done: int, total: int) -> None:
        draw(done, total)
        if done:
            meanwhile()

    with progress_bar("Indexing") as draw:
        catalog = open_catalog(
            [path], choices_of(args), follow_symlinks=args.follow_symlinks, progress=progress
        )
    require_dumps(catalog.plan, path)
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
