from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence

from rollout_core.analysis.across_envs import BOOTSTRAP_CAVEAT
from rollout_core.analysis.addresses import parse_address
from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.records import (
    AskedSummary,
    Record,
    part_names,
    summary_at,
    summary_gaps,
    summary_records,
    summary_warnings,
)
from rollout_core.analysis.summary import common_k
from rollout_core.analysis.wording import interval_caveat, method_notes
from rollout_core.catalog.catalog import Catalog
from rollout_core.cli.dump_options import PATH_HELP, open_path, warn_all
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.cli.scope_options import add_split_option
from rollout_core.errors import UsageError
from rollout_core.garbage import collector_paused
from rollout_core.launch.dump_flags import add_dump_options
from rollout_core.text import UNKNOWN, number, one_line, percent

Columns = dict[str, Callable[[Record], str]]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=f"{PATH_HELP}; PATH@STEP or PATH@last for one step")
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="NAME",
        help="method, for the mean of its seeds; env or any field, for a row for each value; repeatable",
    )
    add_split_option(parser)
    parser.add_argument(
        "--format", choices=["markdown", "latex", "csv"], type=str.lower, help="print a table for a paper"
    )
    add_json_option(parser)
    add_dump_options(parser)


@collector_paused()  # its walks find nothing, and with thousands of dumps are long
def run(args: Namespace) -> int:
    if args.json and args.format:
        raise UsageError("give either --json or --format, not both")
    address = parse_address(args.path)
    catalog = open_path(address.path, args)
    _print_summary(catalog, summary_at(catalog, address, args.by, args.split), args)
    return 0


def _print_summary(catalog: Catalog, asked: AskedSummary, args: Namespace) -> None:
    if not (args.json or args.format):
        warn_all(disagreements(catalog, asked.scope))
        records = summary_records(catalog, asked)
        _print_table(catalog, asked, records)
        print("", *map(one_line, [*summary_gaps(asked), *_notes(catalog, asked, records)]), sep="\n")
        return
    warn_all(summary_warnings(catalog, asked))
    if args.json:
        print_json(summary_records(catalog, asked))
    else:
        from rollout_core.analysis.summary_tables import summary_text

        text, cautions = summary_text(catalog, asked, args.format)
        warn_all(cautions)
        print(text, end="")


def _notes(catalog: Catalog, asked: AskedSummary, records: Sequence[Record]) -> list[str]:
    runs = asked.scope.runs or catalog.runs
    notes = method_notes(catalog, runs)
    if any(catalog.rules[run].kind == "unknown" for run in runs):
        notes.append("To say what counts as success, give a rule such as --success 'score >= 0.5'.")
    notes.append(interval_caveat(row.side for row in asked.rows))
    return notes + [BOOTSTRAP_CAVEAT] * any(record.get("iqm") is not None for record in records)


def _print_table(catalog: Catalog, asked: AskedSummary, records: Sequence[Record]) -> None:
    names = part_names(catalog, asked)
    columns = _figure_columns(records, common_k(asked.rows))
    leading = ["method" if asked.by.by_method else "run", *[asked.by.part_title] * bool(names)]
    cells = [
        [
            row.side.name.run,
            *([names[row.part.scope]] if names else []),
            (UNKNOWN if record["step"] is None else str(record["step"])) + " (partial)" * row.side.partial,
            *[row.side.seeds_text] * asked.by.by_method,
            *(cell(record) for cell in columns.values()),
        ]
        for row, record in zip(asked.rows, records, strict=True)
    ]
    headers = [*leading, "step", *["seeds"] * asked.by.by_method, *columns]
    print_table(headers, cells, text_columns=len(leading))


def _figure_columns(rows: Sequence[Record], k: int) -> Columns:
    """Those that say something about these rows."""

    def known(key: str) -> bool:
        return any(row.get(key) is not None for row in rows)

    def counts(*keys: str) -> Columns:
        return {key.replace("_", " "): _count(key) for key in keys if any(row[key] for row in rows)}

    columns = {"episodes": _count("episodes"), **counts("unknown", "rows_skipped")}
    if known("success_rate"):
        columns["success"] = lambda row: percent(row["success_rate"])
        columns["95% interval"] = lambda row: _interval(row, "", percent)
    columns |= counts("errors")
    if any(row["success_rate"] is None and row["recorded_success_rates"] for row in rows):
        columns["recorded rate"] = lambda row: ", ".join(
            f"{env} {percent(rate)}" for env, rate in row["recorded_success_rates"].items()
        )
    if k > 1:
        columns[f"pass@{k}"] = lambda row: percent(row["pass_at_k"].get(str(k)))
        columns[f"pass^{k}"] = lambda row: percent(row["pass_hat_k"].get(str(k)))
    if known("mean_reward"):
        columns["mean reward"] = lambda row: number(row["mean_reward"])
        if any(row["success_rate"] is None for row in rows):
            columns["reward interval"] = lambda row: _interval(row, "reward_", number)
    if known("iqm"):
        columns["mean of envs"] = lambda row: _aggregate(row, "env_mean")
        columns["IQM of envs"] = lambda row: _aggregate(row, "iqm")
    columns["turns"] = lambda row: UNKNOWN if row["mean_turns"] is None else f"{row['mean_turns']:.2f}"
    if not known("success_rate") and not known("mean_reward"):
        columns["length"] = lambda row: number(row["mean_length"])
    return columns


def _count(key: str) -> Callable[[Record], str]:
    return lambda row: f"{row[key]:,}"


def _aggregate(row: Record, key: str) -> str:
    spell = number if row["success_rate"] is None else percent
    interval = "" if row[f"{key}_ci_low"] is None else f" ({_interval(row, f'{key}_', spell)})"
    return spell(row[key]) + interval


def _interval(row: Record, prefix: str, spell: Callable[[float | None], str]) -> str:
    low, high = row[f"{prefix}ci_low"], row[f"{prefix}ci_high"]
    return UNKNOWN if low is None else f"{spell(low)} to {spell(high)}"
