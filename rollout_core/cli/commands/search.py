from argparse import ArgumentParser, Namespace
from typing import Any

from rollout_core.analysis.curves import tallies
from rollout_core.analysis.listing import checkpoints_in
from rollout_core.analysis.matches import Search, held_as_ids, run_search, unsearched_warning
from rollout_core.cli.dump_options import PATH_HELP, open_path, progress_bar, warn_all
from rollout_core.cli.filter_options import add_query_options, query_of, selection_of
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.cli.scope_options import add_split_option
from rollout_core.launch.dump_flags import add_dump_options, add_tokenizer_option
from rollout_core.text import UNKNOWN, percent


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="matched literally and with its case, by default")
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    add_query_options(parser)
    add_split_option(parser)
    add_json_option(parser)
    add_dump_options(parser)
    add_tokenizer_option(parser)


def run(args: Namespace) -> int:
    query = query_of(args.text, args)
    catalog = open_path(args.path, args)
    place = selection_of(catalog, args)
    with progress_bar("Searching") as progress:
        matches = run_search(catalog, Search(query, place, progress))
    chosen = set(checkpoints_in(catalog, place))
    missed = 0 if query.tokenizer else int((held_as_ids(catalog) & (matches.matched == 0)).sum())
    warn_all([*matches.faults, *unsearched_warning(missed)])
    rows: list[dict[str, Any]] = [
        {
            "run": tally.checkpoint.run,
            "step": tally.checkpoint.step,
            "episodes": tally.episodes,
            "matches": int(tally.totals.sum()),
            "unknown": tally.unknown,
            "partial": tally.checkpoint in catalog.partial,
        }
        for tally in tallies(catalog, matches.matched)
        if tally.checkpoint in chosen
    ]
    if args.json:
        print_json(rows)
        return 0
    print_table(
        ["run", "step", "episodes", "without text", "matches", "share"],
        (
            [
                row["run"],
                (UNKNOWN if row["step"] is None else str(row["step"])) + " (partial)" * row["partial"],
                *(f"{row[key]:,}" for key in ("episodes", "unknown", "matches")),
                percent(
                    row["matches"] / searched if (searched := row["episodes"] - row["unknown"]) else None
                ),
            ]
            for row in rows
        ),
    )
    return 0
