"""Run the cases and print their table."""

import argparse
import os
import platform
import sys
from pathlib import Path

from benchmarks import (
    against_duckdb,
    against_grep,
    against_release,
    against_verl,
    browsing,
    indexing,
    no_slower,
)
from benchmarks.processes import BenchmarkError, tell
from benchmarks.settings import Settings
from benchmarks.table import Row, markdown

# The browser comes last, since driving it makes this process larger (see `processes.measure`).
_CASES = {
    "duckdb": against_duckdb.summarize,
    "grep": against_grep.search,
    "inspect": against_verl.inspect_default,
    "summary": against_verl.summarize_copies,
    "huge": against_verl.inspect_huge,
    "report": against_release.report_and_changes,
    "small": against_release.small_dumps,
    "commands": no_slower.commands,
    "probe": no_slower.probes,
    "scaling": indexing.index_tenfold,
    "jsonl": indexing.index_long_file,
    "problems": browsing.open_problems,
    "pages": no_slower.pages,
    "browser": browsing.browse,
}


def main() -> int:
    """The status is 1 if a case failed or gave a wrong answer. A missed target is only reported."""
    chosen, settings = _parse()
    rows: list[Row] = []
    failed = False
    for name in filter(chosen.__contains__, _CASES):
        tell(f"Running {name}")
        try:
            for row in _CASES[name](settings):
                tell(f"  {row.work}: {row.result}")
                rows.append(row)
        except BenchmarkError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed = True
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}\n", flush=True)
    if rows:
        print(
            markdown(rows), "\nFigures are medians, with the files in the page cache.\n", sep="\n", flush=True
        )
    return int(failed)


def _parse() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(_CASES)} (default: all)")
    parser.add_argument(
        "--dump",
        type=Path,
        metavar="FILE",
        help="a RAGEN pickle with a row per episode, perhaps .xz, for inspect and summary. The baseline "
        "unpickles it, so give only one that you trust",
    )
    parser.add_argument(
        "--repeats", type=int, metavar="N", help="runs of each side (default: it varies by case)"
    )
    args = parser.parse_args()
    if unknown := set(args.cases) - set(_CASES):
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(_CASES)}")
    if args.repeats is not None and args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if args.dump and not args.dump.is_file():
        parser.error(f"{args.dump} is not a file")
    return args.cases or list(_CASES), Settings(args.dump, args.repeats)


if __name__ == "__main__":
    sys.exit(main())
