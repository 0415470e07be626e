from argparse import ArgumentParser, Namespace

import numpy as np

from rollout_core.catalog.catalog import open_catalog
from rollout_core.cli.dump_options import progress_bar
from rollout_core.cli.log_options import open_logs
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.launch.dump_flags import add_dump_options, add_logs_option, choices_of
from rollout_core.text import UNKNOWN, number, one_line
from rollout_core.trainer_logs.curves import TrainingCurves, require_logs
from rollout_core.trainer_logs.quantities import quantity_of
from rollout_core.trainer_logs.series import LogSeries

_HEADERS = ("key", "quantity", "steps", "values", "first", "last", "lowest", "highest", "NaN")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a trainer's log, or a folder that holds logs and dumps")
    add_logs_option(parser)
    parser.add_argument(
        "--key",
        metavar="NAME",
        action="append",
        default=[],
        help="only this quantity, key, or pattern such as 'actor/*'; may be repeated",
    )
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    with progress_bar("Indexing") as progress:
        catalog = open_catalog(
            [args.path], choices_of(args), follow_symlinks=args.follow_symlinks, progress=progress
        )
    curves = open_logs(catalog, args)
    require_logs(curves, args.path)
    curves = curves.only(args.key)
    if args.json:
        print_json(curves.records())
        return 0
    for position, training in enumerate(curves.trainings):
        print(("\n" if position else "") + one_line(_heading(training)))
        print_table(_HEADERS, map(_row, training.series.values()), text_columns=2)
    return 0


def _heading(training: TrainingCurves) -> str:
    return f"{', '.join(training.runs) or 'No run'}: from {', '.join(training.files)}"


def _row(series: LogSeries) -> list[str]:
    finite = series.values[np.isfinite(series.values)]
    figures = [
        series.values[0],
        series.values[-1],
        *((finite.min(), finite.max()) if len(finite) else [np.nan] * 2),
    ]
    return [
        series.key,
        quantity_of(series.key) or "",
        f"{series.steps[0]} to {series.steps[-1]}",
        f"{len(series.steps):,}",
        *(number(value) if np.isfinite(value) else UNKNOWN for value in figures),
        f"{len(series.values) - len(finite):,}" if len(finite) < len(series.values) else "",
    ]
