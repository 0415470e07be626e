"""The entry point. Only the chosen command's module is imported, so that each starts quickly."""

import errno
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NoReturn

import rollout_core
from rollout_core.cli.narrow_locale import PLAINER_SIGNS
from rollout_core.errors import LensError, UsageError
from rollout_core.garbage import collect_seldom
from rollout_core.stopping import stop_on_signals
from rollout_core.text import one_line

# Each command is a module in `commands` with `configure(parser)` and `run(args) -> int`.
COMMANDS_BY_QUESTION = {
    "See it all": {
        "serve": "open the dashboard on results, or on the demo",
        "report": "write one self-contained HTML page",
    },
    "Is it getting better, really?": {
        "summary": "success rate, interval and pass@k for each checkpoint",
        "compare": "test the difference between two checkpoints, or two methods",
        "problems": "list each problem with its fate over a run",
        "plot": "draw a metric over training, as a figure for a paper",
    },
    "What did the model do?": {
        "inspect": "print one dump's summary and a few of its episodes",
        "search": "count the episodes that contain a text, for each checkpoint",
        "labels": "list, export or import labels and notes",
        "export": "write episodes as a table, or as data to train on",
    },
    "What changed, and is it cheating?": {
        "changes": "list what changed in the model's behaviour",
        "scan": "give each episode a value from a search, a function or a model",
    },
    "Why is training stalling?": {
        "health": "list the findings on why training stalls or collapses",
        "logs": "list the curves in the trainer's own logs",
    },
    "Is my environment solvable and unhackable?": {
        "probe": "play an environment with a policy and summarise the rewards",
        "validate": "prove by playing that each difficulty is solvable",
        "audit": "look for hackable rewards and other faults in environments",
        "episode": "play one episode and show its goal, turns and reward",
        "difficulty": "tabulate the difficulty axes",
        "smoke-test": "reset and step each environment once",
    },
    "What is in my files?": {
        "structure": "list one file's tensors, fields and metadata",
        "index": "read results into the cache ahead of time",
        "cache": "show the cache's size, or clear it",
    },
}
COMMANDS = {name: purpose for group in COMMANDS_BY_QUESTION.values() for name, purpose in group.items()}


def start() -> NoReturn:
    """`main`, in a process that ends with it."""
    if sys.argv[1:2] != ["serve"]:
        collect_seldom()
    status = main()
    gc.freeze()  # or Python would walk every object once more on its way out
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    # Arrow's own allocator keeps what was freed: 100 MB more at a million episodes.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    words = sys.argv[1:] if argv is None else list(argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=PLAINER_SIGNS)
    try:
        with nullcontext() if words[:1] == ["serve"] else stop_on_signals():  # the server has its own way
            status = _dispatch(words)
            sys.stdout.flush()
        return status
    except LensError as error:
        print(f"rollout-lens: {one_line(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _discard_output()  # the reader, such as `head`, has what it wanted
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _discard_output()
        print(
            f"rollout-lens: the output cannot be written: {os.strerror(error.errno).lower()}", file=sys.stderr
        )
        return 1


def _discard_output() -> None:
    """Python would fail again when it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _overview() -> str:
    lines = ["Compare, read and diagnose rollout dumps. `rollout-lens COMMAND --help` says more."]
    for question, group in COMMANDS_BY_QUESTION.items():
        lines += "", question, *(f"  {name:<12}{purpose}" for name, purpose in group.items())
    return "\n".join(lines)


def _dispatch(argv: list[str]) -> int:
    from argparse import SUPPRESS, RawDescriptionHelpFormatter

    from rollout_core.launch.parser import Parser

    parser = Parser(
        prog="rollout-lens",
        usage="rollout-lens [--version] COMMAND ...",
        description=_overview(),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"rollout-lens {rollout_core.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", prog="rollout-lens", help=SUPPRESS)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, description=purpose, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"rollout_core.cli.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(execute=module.run)
    args = parser.parse_args(argv or ["--help"])
    status: int = args.execute(args)
    return status
