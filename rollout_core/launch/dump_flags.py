"""The flags that say how dumps are read."""

from argparse import Action, ArgumentParser, Namespace
from typing import Any

from rollout_core.formats.plugins import use_formats
from rollout_core.runs.plan import ERROR_CHOICES, Choices


def add_dump_options(parser: ArgumentParser) -> None:
    parser.add_argument("--success", metavar="RULE", help="a field, or a comparison such as 'score >= 0.5'")
    parser.add_argument("--group-by", metavar="FIELD", help="the field that names an episode's problem")
    parser.add_argument(
        "--layout", metavar="REGEX", help="finds the groups run, step, method, seed or split in a dump's path"
    )
    parser.add_argument(
        "--errors",
        choices=ERROR_CHOICES,
        type=str.lower,
        help="whether episodes that ended in an error count with their recorded score (default: include)",
    )
    add_formats_option(parser)
    add_symlinks_option(parser)


class _UseFormats(Action):
    def __call__(self, parser: ArgumentParser, args: Namespace, spec: Any, flag: str | None = None) -> None:
        use_formats([spec])


def add_formats_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--formats",
        metavar="SPEC",
        action=_UseFormats,
        help="module:attribute of a format of your own (may be repeated)",
    )


def add_symlinks_option(parser: ArgumentParser) -> None:
    parser.add_argument("--follow-symlinks", action="store_true", help="follow links that lead out of PATH")


def add_logs_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--logs",
        metavar="PATH",
        action="append",
        default=[],
        help="a trainer's log, or a folder of them, that lies elsewhere (may be repeated)",
    )


def add_tokenizer_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tokenizer", metavar="NAME", help="a hub name or a folder; decodes token ids to text"
    )


def choices_of(args: Namespace) -> Choices:
    return Choices(args.success, args.group_by, args.layout, args.errors)
