from argparse import ArgumentParser, Namespace
from pathlib import Path

from rollout_core.analysis.plotting import PLOT_BY, curve_to_plot
from rollout_core.analysis.scope import chosen_scope
from rollout_core.cli.dump_options import PATH_HELP, open_path, warn_all
from rollout_core.cli.log_options import open_logs
from rollout_core.cli.output import output_file
from rollout_core.cli.scope_options import add_scope_options, add_split_option
from rollout_core.errors import UsageError
from rollout_core.figures.paper import COLUMN_WIDTH, FILE_TYPES, check_width, figure_bytes, paper_figure
from rollout_core.launch.dump_flags import add_dump_options, add_logs_option
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help=PATH_HELP)
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=Path, required=True, help="ends in .pdf, .svg or .png"
    )
    parser.add_argument(
        "--metric",
        metavar="NAME",
        help="success, reward, turns, length, a field, label.NAME, scan.NAME, or a logged key",
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        choices=PLOT_BY,
        help="a line for each run or each method (the default where there are seeds); a panel for each env",
    )
    add_split_option(parser, default="validation, where there are several")
    add_scope_options(parser)
    parser.add_argument(
        "--width", metavar="INCHES", type=float, default=COLUMN_WIDTH, help="default: one column, %(default)s"
    )
    add_logs_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    file_type = args.output.suffix.lower().removeprefix(".")
    if file_type not in FILE_TYPES:
        raise UsageError(f"{args.output}: the name must end in .pdf, .svg or .png")
    check_width(args.width)
    catalog = open_path(args.paths, args)
    scope = chosen_scope(catalog, args.run, args.env)
    plot = curve_to_plot(catalog, scope, args.metric, args.by, args.split, lambda: open_logs(catalog, args))
    warn_all(plot.cautions)
    picture = figure_bytes(paper_figure(plot.curve, args.width), file_type)
    with output_file(args.output, protected=catalog.source_paths()) as file:
        file.write(picture)
    print(f"Wrote {one_line(str(args.output))}", *map(one_line, plot.notes), sep="\n")
    return 0
