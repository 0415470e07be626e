"""A played episode in the terminal."""

from collections.abc import Mapping
from textwrap import indent

from rollout_core.cli.output import console
from rollout_core.episode import Message
from rollout_core.probe.goals import goal_texts
from rollout_core.probe.record import Record
from rollout_core.text import count_of, number, one_line, printable, shorten

_BRIEF = 300  # characters of a tool result, a system prompt or reasoning


def print_title(record: Record) -> None:
    env, _, difficulty, _, seed = record.problem
    _heading(f"{env}, difficulty {difficulty}, seed {seed}, policy {record.policy}", spaced=False)


def print_goal(record: Record) -> None:
    if record.goal is not None:
        _heading("Hidden goal")
        for name, value in goal_texts(record.goal).items():
            print_block(name, value)


def print_opening(record: Record, *, whole: bool) -> None:
    _heading("Opening")
    for message in record.opening:
        _message(message, whole)


def print_turn(record: Record, position: int, *, whole: bool, timed: bool = False) -> None:
    turn = record.turns[position]
    reply = record.replies[position] if record.replies else None
    notes = [f"Turn {position + 1}", f"reward {number(turn.result.reward)}"]
    notes += [] if turn.result.valid else ["malformed"]
    notes += ["cut at the length limit"] if reply and reply.cut else []
    notes += ["the server seems to have dropped context"] if reply and reply.dropped_context else []
    notes += [f"{1000 * turn.seconds:.2f} ms"] if timed else []
    _heading(", ".join(notes))
    if reply and reply.reasoning:
        print_block("reasoning", reply.reasoning if whole else shorten(reply.reasoning, _BRIEF))
    print_block("assistant", turn.action)
    for name, arguments in turn.result.tool_calls:
        print_block("tool call", f"{name} {arguments}")
    for message in turn.result.messages:
        _message(message, whole)


def print_result(record: Record) -> None:
    _heading("Result")
    if record.refused_action is not None:
        print_block("last action", record.refused_action)
    print_block("outcome", f"{record.outcome} after {count_of(len(record.turns), 'turn')}")
    print_block("reward", number(record.reward))
    print_parts(record.parts)


def print_parts(parts: Mapping[str, float]) -> None:
    if parts:
        print_block("reward parts", ", ".join(f"{name} {number(value)}" for name, value in parts.items()))


def print_block(label: str, text: str) -> None:
    # Indented, a text's own lines cannot pass for our labels.
    body = "\n" + indent(printable(text), "    ") if "\n" in text else f" {printable(text)}"
    print(f"  {one_line(label)}:{body}")


def _message(message: Message, whole: bool) -> None:
    whole = whole or message.role not in ("tool", "system")
    print_block(message.role, message.content if whole else shorten(message.content, _BRIEF))


def _heading(text: str, *, spaced: bool = True) -> None:
    console().print(("\n" if spaced else "") + one_line(text), style="bold", soft_wrap=True)
