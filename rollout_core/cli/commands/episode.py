"""`rollout-lens episode`: one episode, with what the policy could not see."""

from argparse import ArgumentParser, Namespace
from textwrap import indent

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import console
from rollout_core.envs.registry import DEFAULT_ENV
from rollout_core.episode import Message
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.goals import goal_texts
from rollout_core.probe.record import Exchange, Record
from rollout_core.text import count_of, number, one_line, printable, shorten

_BRIEF = 300  # characters of a tool result or a system prompt


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default=DEFAULT_ENV, help="default: %(default)s")
    options.add_play_options(parser)
    parser.add_argument(
        "--verbose", action="store_true", help="add whole tool results, the whole system prompt and timings"
    )


def run(args: Namespace) -> int:
    probe = Probe(options.registry_of(args).one(args.env), args.difficulty, args.policy, 1, args.seed)
    server = options.server_of(args)
    (record,) = options.collect(lambda: run_probe(probe, server), "Playing")
    _heading(f"{record.problem.env}, difficulty {args.difficulty}, seed {args.seed}, policy {record.policy}")
    if record.goal is not None:
        _heading("Hidden goal", spaced=True)
        for name, value in goal_texts(record.goal).items():
            _block(name, value)
    _heading("Opening", spaced=True)
    for message in record.opening:
        _message(message, args.verbose)
    for count, turn in enumerate(record.turns, 1):
        _turn(count, turn, args.verbose)
    _result(record)
    return int(record.error is not None)


def _turn(count: int, turn: Exchange, verbose: bool) -> None:
    notes = [f"Turn {count}", f"reward {number(turn.result.reward)}"]
    notes += [] if turn.result.valid else ["malformed"]
    notes += [f"{1000 * turn.seconds:.2f} ms"] if verbose else []
    _heading(", ".join(notes), spaced=True)
    _block("assistant", turn.action)
    for name, arguments in turn.result.tool_calls:
        _block("tool call", f"{name} {arguments}")
    for message in turn.result.messages:
        _message(message, verbose)


def _result(record: Record) -> None:
    _heading("Result", spaced=True)
    if record.refused_action is not None:
        _block("last action", record.refused_action)
    _block("outcome", f"{record.outcome} after {count_of(len(record.turns), 'turn')}")
    _block("reward", number(record.reward))
    if record.parts:
        _block("reward parts", ", ".join(f"{name} {number(value)}" for name, value in record.parts.items()))


def _message(message: Message, verbose: bool) -> None:
    whole = verbose or message.role not in ("tool", "system")
    _block(message.role, message.content if whole else shorten(message.content, _BRIEF))


def _heading(text: str, *, spaced: bool = False) -> None:
    console().print(("\n" if spaced else "") + one_line(text), style="bold", soft_wrap=True)


def _block(label: str, text: str) -> None:
    # Indented, a text's own lines cannot pass for our labels.
    body = "\n" + indent(printable(text), "    ") if "\n" in text else f" {printable(text)}"
    print(f"  {one_line(label)}:{body}")
