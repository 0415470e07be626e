from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any

from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.scope import EVERYTHING, env_label
from rollout_core.analysis.summary import summarize
from rollout_core.analysis.wording import SEEDS_CAVEAT, method_notes, unknown_notes
from rollout_core.cli.dump_options import PATH_HELP, add_dump_options, open_path, warn_all
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.stats import distributions
from rollout_core.text import UNKNOWN, number, one_line, percent

Row = dict[str, Any]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--by", choices=["env"], help="one row for each environment too")
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    catalog = open_path(args.path, args, meanwhile=distributions)
    rows = summarize(catalog, by_env=args.by == "env")
    warn_all(disagreements(catalog, EVERYTHING))
    if args.json:
        warn_all(unknown_notes(catalog))
        print_json(rows)
        return 0
    notes = method_notes(catalog, catalog.runs)
    if any(rule.kind == "unknown" for rule in catalog.rules.values()):
        notes.append("To say what counts as success, give a rule such as --success 'score >= 0.5'.")
    columns = _columns(rows, by_env=args.by == "env")
    cells = [[cell(row) for cell in columns.values()] for row in rows]
    print_table(list(columns), cells, text_columns=1 + (args.by == "env"))
    print("", *map(one_line, notes), SEEDS_CAVEAT, sep="\n")
    return 0


def _columns(rows: Sequence[Row], *, by_env: bool) -> dict[str, Callable[[Row], str]]:
    """Those that say something about these rows."""
    columns: dict[str, Callable[[Row], str]] = {"run": lambda row: row["run"]}
    if by_env:
        columns["env"] = lambda row: env_label(row["env"])
    columns["step"] = lambda row: UNKNOWN if row["step"] is None else str(row["step"])
    columns["episodes"] = lambda row: f"{row['episodes']:,}"
    if any(row["unknown"] for row in rows):
        columns["unknown"] = lambda row: f"{row['unknown']:,}"
    if any(row["rows_skipped"] for row in rows):
        columns["rows skipped"] = lambda row: f"{row['rows_skipped']:,}"
    if any(row["success_rate"] is not None for row in rows):
        columns["success"] = lambda row: percent(row["success_rate"])
        columns["95% interval"] = lambda row: _interval(row["ci_low"], row["ci_high"], percent)
    if any(row["success_rate"] is None and row["recorded_success_rates"] for row in rows):
        columns["recorded rate"] = lambda row: ", ".join(
            f"{env} {percent(rate)}" for env, rate in row["recorded_success_rates"].items()
        )
    k = min((row["group_size"] for row in rows if row["group_size"]), default=1)
    if k > 1 and all(str(k) in row["pass_at_k"] for row in rows if row["group_size"]):
        columns[f"pass@{k}"] = lambda row: percent(row["pass_at_k"].get(str(k)))
        columns[f"pass^{k}"] = lambda row: percent(row["pass_hat_k"].get(str(k)))
    columns["mean reward"] = lambda row: number(row["mean_reward"])
    if any(row["success_rate"] is None for row in rows):
        columns["reward interval"] = lambda row: _interval(
            row["reward_ci_low"], row["reward_ci_high"], number
        )
    columns["turns"] = lambda row: UNKNOWN if row["mean_turns"] is None else f"{row['mean_turns']:.2f}"
    return columns


def _interval(low: float | None, high: float | None, spell: Callable[[float | None], str]) -> str:
    return UNKNOWN if low is None else f"{spell(low)} to {spell(high)}"
