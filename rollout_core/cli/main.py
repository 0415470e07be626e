"""The entry point. Only the chosen command's module is imported, so that each starts quickly."""

import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence

from rollout_core.errors import LensError, UsageError
from rollout_core.launch.parser import Parser
from rollout_core.text import one_line

# Each command is a module in `commands` with `configure(parser)` and `run(args) -> int`.
COMMANDS = {
    "serve": "open the dashboard on results, or on the demo",
    "summary": "success rate, interval and pass@k for each checkpoint",
    "compare": "test the difference between two checkpoints",
    "report": "write one self-contained HTML page",
    "plot": "draw a metric over training, as a figure for a paper",
    "changes": "list what changed in the model's behaviour",
    "health": "list the findings on why training stalls or collapses",
    "logs": "list the curves in the trainer's own logs",
    "problems": "list each problem with its fate over a run",
    "labels": "list, export or import labels and notes",
    "scan": "give each episode a value from a search, a function or a model",
    "search": "count the episodes that contain a text, for each checkpoint",
    "inspect": "print one dump's summary and a few of its episodes",
    "structure": "list one file's tensors, fields and metadata",
    "export": "write one row per episode as JSON Lines, CSV or Parquet",
    "index": "read results into the cache ahead of time",
    "cache": "show the cache's size, or clear it",
    "probe": "play an environment with a policy and summarise the rewards",
    "validate": "prove by playing that each difficulty is solvable",
    "audit": "look for hackable rewards and other faults in environments",
    "episode": "play one episode and show its goal, turns and reward",
    "difficulty": "tabulate the difficulty axes",
    "smoke-test": "reset and step each environment once",
}


def main(argv: Sequence[str] | None = None) -> int:
    # Arrow's own allocator keeps what was freed: 100 MB more at a million episodes.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # dumps hold text that a locale may lack
    try:
        status = _dispatch(sys.argv[1:] if argv is None else list(argv))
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


def _dispatch(argv: list[str]) -> int:
    parser = Parser(prog="rollout-lens", description="Compare, read and diagnose rollout dumps.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"rollout_core.cli.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(execute=module.run)
    args = parser.parse_args(argv or ["--help"])
    status: int = args.execute(args)
    return status
