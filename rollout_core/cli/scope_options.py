"""The flags that choose among runs, environments and splits."""

from argparse import ArgumentParser

from rollout_core.analysis.splits import SPLIT_NAMES


def add_split_option(parser: ArgumentParser, default: str = "all") -> None:
    parser.add_argument(
        "--split", choices=SPLIT_NAMES, type=str.lower, help=f"only runs of this split (default: {default})"
    )


def add_scope_options(parser: ArgumentParser) -> None:
    repeatable = {"--run": "a run's name, or a pattern such as 'ppo*'", "--env": "an environment"}
    for flag, about in repeatable.items():
        parser.add_argument(flag, action="append", default=[], metavar="NAME", help=f"{about}; repeatable")
