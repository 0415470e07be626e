from argparse import ArgumentParser, Namespace
from pathlib import Path

from rollout_core.analysis.scope import EVERYTHING
from rollout_core.analysis.splits import of_split
from rollout_core.cli.dump_options import PATH_HELP, open_path
from rollout_core.cli.log_options import open_logs
from rollout_core.cli.output import output_file
from rollout_core.cli.scope_options import add_split_option
from rollout_core.launch.dump_flags import add_dump_options, add_logs_option
from rollout_core.report import report_html
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "-o", "--output", metavar="FILE.html", type=Path, required=True, help="the page to write"
    )
    add_split_option(parser)
    add_logs_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    catalog = open_path(args.path, args)
    scope = of_split(catalog, EVERYTHING, args.split)
    logs = open_logs(catalog, args)
    with output_file(args.output, protected=catalog.source_paths()) as file:
        file.write(report_html(catalog, scope, catalog.dumps[0].file.root.path.name, logs).encode())
    print(f"Wrote {one_line(str(args.output))}")
    return 0
