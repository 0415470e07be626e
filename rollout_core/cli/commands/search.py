from argparse import ArgumentParser, Namespace
from typing import Any

from rollout_core.analysis.curves import tallies
from rollout_core.catalog.search import Query, search
from rollout_core.cli.dump_options import PATH_HELP, add_dump_options, open_path, progress_bar, warn_all
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.errors import UsageError
from rollout_core.text import UNKNOWN, percent


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="matched literally, and with its case")
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "--regex", action="store_true", help="TEXT is a regular expression; (?i) ignores case"
    )
    parser.add_argument("--role", help="search only messages of this role, such as assistant or tool")
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    if not args.text:
        raise UsageError("TEXT is empty")
    query = Query(args.text, args.regex, args.role)
    query.pattern()
    catalog = open_path(args.path, args)
    with progress_bar("Searching") as progress:
        matches = search(catalog, query, progress=progress)
    warn_all(matches.faults)
    rows: list[dict[str, Any]] = [
        {
            "run": tally.checkpoint.run,
            "step": tally.checkpoint.step,
            "episodes": tally.episodes,
            "matches": int(tally.totals.sum()),
            "unknown": tally.unknown,
        }
        for tally in tallies(catalog, matches.matched)
    ]
    if args.json:
        print_json(rows)
        return 0
    print_table(
        ["run", "step", "episodes", "without text", "matches", "share"],
        (
            [
                row["run"],
                UNKNOWN if row["step"] is None else str(row["step"]),
                *(f"{row[key]:,}" for key in ("episodes", "unknown", "matches")),
                percent(
                    row["matches"] / searched if (searched := row["episodes"] - row["unknown"]) else None
                ),
            ]
            for row in rows
        ),
    )
    return 0
