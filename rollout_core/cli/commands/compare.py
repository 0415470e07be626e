from argparse import ArgumentParser, Namespace

from rollout_core.analysis.sides import compare_paths
from rollout_core.analysis.wording import (
    SEEDS_CAVEAT,
    comparison_record,
    flip_counts,
    interval_text,
    qualifications,
    value_text,
    verdict,
)
from rollout_core.cli.dump_options import add_dump_options, open_path
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="a checkpoint, as PATH or PATH@STEP")
    parser.add_argument("b", metavar="B", help="another; the result is B minus A")
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    comparison = compare_paths(args.a, args.b, lambda path: open_path(path, args))
    if args.json:
        print_json(comparison_record(comparison))
        return 0
    rate = comparison.metric.is_rate
    print(
        *map(one_line, [verdict(comparison), *qualifications(comparison), *flip_counts(comparison), ""]),
        sep="\n",
    )
    rows = [
        [
            name,
            str(side.checkpoint),
            value_text(side.estimate.value, rate=rate),
            interval_text(side.estimate, rate=rate),
        ]
        for name, side in (("A", comparison.a), ("B", comparison.b))
    ]
    print_table(["", "checkpoint", comparison.metric.label.lower(), "95% interval"], rows, text_columns=2)
    print("", SEEDS_CAVEAT, sep="\n")
    return 0
