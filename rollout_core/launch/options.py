"""What the dashboard is started with: the same words after `serve` and after `streamlit run app.py --`."""

import ipaddress
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.index.discovery import Root, roots_of
from rollout_core.launch.dump_flags import add_dump_options, add_logs_option, add_tokenizer_option, choices_of
from rollout_core.launch.login import VARIABLE
from rollout_core.launch.parser import Parser
from rollout_core.probe.options import (
    ProbeOptions,
    add_environment_options,
    add_probe_options,
    probe_options_of,
)
from rollout_core.runs.plan import Choices
from rollout_core.trainer_logs.library import log_roots


class Launch(NamedTuple):
    roots: tuple[Root, ...]  # none means the demo
    choices: Choices
    follow_symlinks: bool
    tokenizer: str | None
    envs: tuple[str, ...]
    endpoint: str | None
    model: str | None
    allowed_hosts: tuple[str, ...]
    probing: ProbeOptions
    scans: tuple[str, ...]
    logs: tuple[Root, ...]
    token: bool


def add_launch_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="dumps, or folders of them (default: the demo)"
    )
    parser.add_argument(
        "--rollout_path", metavar="PATH", action="append", default=[], help="the same as PATH"
    )
    add_dump_options(parser)
    add_tokenizer_option(parser)
    add_logs_option(parser)
    parser.add_argument(
        "--scans",
        metavar="SPEC",
        action="append",
        default=[],
        help="module:attribute of a function that gives an episode a value (may be repeated)",
    )
    add_environment_options(parser)
    add_probe_options(parser)
    parser.add_argument(
        "--token",
        action="store_true",
        help=f"let in only those with the link that is printed; {VARIABLE} sets a token of your own",
    )
    parser.add_argument(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="also answer to this host name, such as a proxy's (may be repeated)",
    )


def launch_of(args: Namespace) -> Launch:
    paths = [*args.paths, *args.rollout_path]
    return Launch(
        roots_of(paths) if paths else (),
        choices_of(args),
        args.follow_symlinks,
        args.tokenizer,
        tuple(args.envs),
        args.endpoint,
        args.model,
        tuple(args.allow_host),
        probe_options_of(args),
        tuple(args.scans),
        log_roots(args.logs),
        args.token,
    )


def parse_launch(words: Sequence[str]) -> Launch:
    parser = Parser(prog="streamlit run app.py --", allow_abbrev=False)
    add_launch_options(parser)
    return launch_of(parser.parse_intermixed_args(words))


def launch_words(launch: Launch) -> list[str]:
    """The words from which `parse_launch` gives this launch again."""
    single = {"tokenizer": launch.tokenizer, "endpoint": launch.endpoint, "model": launch.model}
    return [
        *(root.store.address(root.path) for root in launch.roots),
        *launch.choices.words(),
        *launch.probing.words(),
        *(f"--scans={spec}" for spec in launch.scans),
        *(f"--logs={root.store.address(root.path)}" for root in launch.logs),
        *(f"--{name}={value}" for name, value in single.items() if value is not None),
        *(f"--envs={spec}" for spec in launch.envs),
        *(f"--allow-host={host}" for host in launch.allowed_hosts),
        *["--follow-symlinks"] * launch.follow_symlinks,
        *["--token"] * launch.token,
    ]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
