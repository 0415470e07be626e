"""The options that the environment commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, TypeVar

from rollout_core.cli.output import console, warn
from rollout_core.errors import UsageError
from rollout_core.models.server import ModelServer
from rollout_core.probe import options

if TYPE_CHECKING:
    from rollout_core.envs.registry import Registry

T = TypeVar("T")
SEVERAL_ENVS = "an id, a collection such as C4, a comma list, or all"


def add_envs_options(parser: ArgumentParser) -> None:
    options.add_envs_option(parser)
    options.add_step_timeout_option(parser)


def add_model_options(parser: ArgumentParser) -> None:
    options.add_environment_options(parser)
    options.add_request_options(parser)
    options.add_step_timeout_option(parser)


def add_play_options(parser: ArgumentParser, last_policies: str = "or model") -> None:
    parser.add_argument("--difficulty", type=options.at_least(0), default=0, help="default: 0")
    add_seed_option(parser)
    parser.add_argument(
        "--policy",
        default="random",
        help=f"empty, constant, random (the default), heuristic, oracle, an audit's trick, {last_policies}",
    )
    add_model_options(parser)


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=options.at_least(0), default=42, help="of the first episode (default: 42)"
    )


def registry_of(args: Namespace) -> "Registry":
    from rollout_core.envs.isolation.remote import load_isolated

    registry = load_isolated(args.envs, options.probe_options_of(args).step_timeout)
    for fault in registry.faults:
        warn(fault)
    return registry


def server_of(args: Namespace) -> ModelServer | None:
    server = options.probe_options_of(args).server(args.endpoint, args.model)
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
