from argparse import ArgumentParser, Namespace
from typing import get_args

from rollout_core.analysis.behaviour.top import changes_behind
from rollout_core.analysis.health import diagnose
from rollout_core.analysis.health.absences import omissions, silences
from rollout_core.analysis.health.finding import Severity, by_run
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.analysis.splits import of_split
from rollout_core.cli.dump_options import PATH_HELP, open_path, progress_bar, warn_all
from rollout_core.cli.log_options import open_logs
from rollout_core.cli.output import add_json_option, print_json
from rollout_core.cli.scope_options import add_split_option
from rollout_core.launch.dump_flags import add_dump_options, add_logs_option
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument(
        "--fail-on",
        choices=("collapse", "warning"),
        type=str.lower,
        help="exit with 1 if there is a finding of this level, or a graver one",
    )
    add_split_option(parser)
    add_logs_option(parser)
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    catalog = open_path(args.path, args)
    scope, logs = of_split(catalog, EVERYTHING, args.split), open_logs(catalog, args)
    with progress_bar("Reading text") as progress:
        diagnosis = diagnose(catalog, scope, progress, logs)
    warn_all(diagnosis.warnings)
    if args.json:
        warn_all(omissions(diagnosis))
        print_json([finding.record() for finding in diagnosis.findings])
    else:
        lines = []
        for name, findings in by_run(diagnosis.findings).items():
            lines.append(name)
            for finding in findings:
                lines.append(f"  step {finding.onset}, {finding.severity} ({finding.kind}): {finding.text}")
                if top := changes_behind(catalog, finding, scope):
                    lines += [f"    {top.title}:", *(f"    - {line}" for line in top.lines)]
            lines.append("")
        print(*map(one_line, [*lines, *silences(diagnosis)]), sep="\n")
    gravest = min((finding.gravity for finding in diagnosis.findings), default=None)
    return int(
        bool(args.fail_on) and gravest is not None and gravest <= get_args(Severity).index(args.fail_on)
    )
