"""The flags that say how dumps are read."""

from argparse import ArgumentParser, Namespace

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
    add_symlinks_option(parser)


def add_symlinks_option(parser: ArgumentParser) -> None:
    parser.add_argument("--follow-symlinks", action="store_true", help="follow links that lead out of PATH")


def add_tokenizer_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tokenizer", metavar="NAME", help="a hub name or a folder; decodes token ids to text"
    )


def choices_of(args: Namespace) -> Choices:
    return Choices(args.success, args.group_by, args.layout, args.errors)
