"""`rollout-lens difficulty`: the value of every axis at every level."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, print_table, warn
from rollout_core.envs.registry import DEFAULT_ENV
from rollout_core.errors import UsageError
from rollout_core.probe.record import axis_text, axis_values, levels_within

_DEFAULT_LEVELS = range(16)
_MOST_LEVELS = 10_000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default=DEFAULT_ENV, help="default: the twelve shop axes")
    parser.add_argument("--range", type=_levels, metavar="LOW-HIGH", help="or one level (default: 0-15)")
    options.add_envs_options(parser)
    add_json_option(parser)


def run(args: Namespace) -> int:
    spec, *others = options.registry_of(args).select(args.env)
    if any(list(other.axes) != list(spec.axes) for other in others):
        raise UsageError(f"the environments of {args.env} have different axes: name one")
    levels = args.range or levels_within(spec, _DEFAULT_LEVELS)
    rows = [{"d": level, **axis_values(spec, level)} for level in levels]
    if not spec.axes:
        warn(f"{spec.id} states no axes")
    if args.json:
        print_json(rows)
        return 0
    print_table(list(rows[0]), ([axis_text(value) for value in row.values()] for row in rows), text_columns=0)
    if spec.axes:
        print()
        meanings = ([axis.name, axis.formula, axis.governs] for axis in spec.axes)
        print_table(["axis", "formula", "governs"], meanings, text_columns=3)
    return 0


def _levels(text: str) -> range:
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text.strip())
    if match is None:
        raise ArgumentTypeError(f"must be levels from 0 upwards, such as 0-15 or 7, not {text!r}")
    levels = range(int(match[1]), int(match[2] or match[1]) + 1)
    if not levels:
        raise ArgumentTypeError(f"{text} is reversed: put the lower level first")
    if len(levels) > _MOST_LEVELS:
        raise ArgumentTypeError(f"may span at most {_MOST_LEVELS:,} levels")
    return levels
