import sys
from argparse import ArgumentParser, Namespace

from rollout_core.analysis import verdicts
from rollout_core.analysis.across_envs import BOOTSTRAP_CAVEAT
from rollout_core.analysis.addresses import ADDRESS_HELP, AddressedComparison, compare_paths
from rollout_core.analysis.gate import check_margin, gate_text, is_worse
from rollout_core.analysis.records import comparison_record
from rollout_core.analysis.wording import estimate_text, interval_caveat, interval_text, value_text
from rollout_core.cli.dump_options import open_path, warn_all
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.cli.scope_options import add_split_option
from rollout_core.launch.dump_flags import add_dump_options
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=f"a checkpoint or a folder of seeds, as {ADDRESS_HELP}")
    parser.add_argument("b", metavar="B", help="another; the result is B minus A")
    add_split_option(parser, default="validation, where a side has several")
    parser.add_argument(
        "--fail-if-worse",
        metavar="MARGIN",
        type=float,
        help="exit 1 if the whole interval lies below minus MARGIN; 0.02 is two points of success",
    )
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    margin = args.fail_if_worse
    check_margin(margin)
    result = compare_paths(args.a, args.b, lambda path: open_path(path, args), args.split)
    worse = is_worse(result.comparison, margin)
    cautions = [*result.cautions, *verdicts.cautions(result.comparison)]
    if args.json:
        warn_all(cautions)
        print_json(comparison_record(result, margin))
    else:
        _print_words(result, cautions)
    if margin is not None:
        print(gate_text(result.comparison, margin), file=sys.stderr)
    return 1 if worse else 0


def _print_words(result: AddressedComparison, cautions: list[str]) -> None:
    comparison, across = result.comparison, result.across_envs
    rate, sides = comparison.metric.is_rate, (comparison.a, comparison.b)
    lines = [
        verdicts.verdict(comparison),
        *verdicts.qualifications(comparison),
        *cautions,
        *verdicts.flip_counts(comparison),
        *([verdicts.improvement_text(across)] if across else []),
    ]
    print(*map(one_line, lines), "", sep="\n")
    columns = {
        "": ["A", "B"],
        "checkpoint": [f"{side.checkpoint}{' (partial)' * side.side.partial}" for side in sides],
        comparison.metric.label.lower(): [value_text(side.estimate.value, rate=rate) for side in sides],
        "95% interval": [interval_text(side.estimate, rate=rate) for side in sides],
    }
    if any(side.errors for side in sides):
        columns["errors"] = [f"{side.errors:,}" for side in sides]
    if comparison.by_seed:
        columns["seeds"] = [side.side.seeds_text for side in sides]
    if across:
        for title, *estimates in zip(("mean of envs", "IQM of envs"), across.a, across.b, strict=True):
            columns[title] = [estimate_text(estimate, rate=rate) for estimate in estimates]
    print_table(list(columns), zip(*columns.values(), strict=True), text_columns=2)
    print("", interval_caveat(side.side for side in sides), *[BOOTSTRAP_CAVEAT] * bool(across), sep="\n")
