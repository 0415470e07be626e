"""The options that `serve` and the environment commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, TypeVar

from rollout_core.cli.output import console, warn
from rollout_core.errors import UsageError
from rollout_core.probe.options import add_environment_options as add_environment_options
from rollout_core.probe.options import add_envs_option as add_envs_option
from rollout_core.probe.options import at_least as at_least

if TYPE_CHECKING:
    from rollout_core.envs.registry import Registry
    from rollout_core.probe.model import Server

T = TypeVar("T")
SEVERAL_ENVS = "an id, a collection such as C4, a comma list, or all"


def add_play_options(parser: ArgumentParser) -> None:
    parser.add_argument("--difficulty", type=at_least(0), default=0, help="default: 0")
    add_seed_option(parser)
    parser.add_argument(
        "--policy",
        default="random",
        help="empty, constant, random (the default), heuristic, oracle or model",
    )
    add_environment_options(parser)


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=at_least(0), default=42, help="of the first episode (default: 42)")


def registry_of(args: Namespace) -> "Registry":
    from rollout_core.envs.registry import load_registry

    with redirect_stdout(sys.stderr):
        registry = load_registry(args.envs)
    for fault in registry.faults:
        warn(fault)
    return registry


def server_of(args: Namespace) -> "Server | None":
    from rollout_core.probe.model import server_at

    server = server_at(args.endpoint, args.model)
    if server and args.policy != "model":
        raise UsageError("--endpoint and --model are for --policy model")
    return server


def collect(work: Callable[[], Iterable[T]], label: str, total: int | None = None) -> list[T]:
    """Do work in environments under a progress bar. Whatever they print goes to standard error."""
    from rich.progress import track

    screen = console(stderr=True)
    with redirect_stdout(sys.stderr):
        return list(
            track(work(), label, total=total, console=screen, transient=True, disable=not screen.is_terminal)
        )
