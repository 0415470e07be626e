"""`episode --policy human`: a person plays in the terminal."""

import importlib
import sys
from contextlib import suppress
from pathlib import Path

from rollout_core.cli import episode_text as text
from rollout_core.cli.output import warn
from rollout_core.errors import LensError
from rollout_core.probe.game import HumanGame
from rollout_core.text import one_line

_HELP = (
    "\nType an action, ending a line with \\ to go on in the next. /undo takes a turn back, /hint asks the "
    "oracle, /save saves the episode and /quit leaves."
)


def play_in_terminal(game: HumanGame, out: Path | None) -> None:
    """With `out`, the episode is saved there on leaving, as well as by /save."""
    if sys.stdin.isatty():
        with suppress(ImportError):
            importlib.import_module(
                "readline"
            )  # for editing and history, and for lines over 4,096 characters
    text.print_title(game.record)
    text.print_opening(game.record, whole=True)
    if game.over:
        text.print_result(game.record)
        return
    print(_HELP)
    while (typed := _read()) is not None and typed.strip() != "/quit":
        try:
            _obey(game, typed, out)
        except LensError as error:
            warn(str(error))
    if out and game.record.actions and not game.saved:
        _save(game, out)


def _obey(game: HumanGame, typed: str, out: Path | None) -> None:
    match typed.strip():
        case "/undo":
            taken = game.take_back()
            print("There is no turn to take back." if taken is None else "That turn is taken back.")
        case "/hint" if not game.over:
            text.print_block("the oracle would play", game.hint())
        case "/save":
            _save(game, out)
        case _ if game.over:
            print("The episode is over: /undo, /save or /quit.")
        case _:
            _play(game, typed)


def _play(game: HumanGame, action: str) -> None:
    game.play(action)
    record = game.record
    if not record.error:
        text.print_turn(record, len(record.turns) - 1, whole=True)
    if game.over:
        text.print_result(record)
        text.print_goal(record)
    else:
        text.print_parts(record.turns[-1].result.parts)


def _save(game: HumanGame, out: Path | None) -> None:
    print(f"Saved {one_line(str(game.save(out)))}")


def _read() -> str | None:
    """None at the end of the input."""
    try:
        lines = [input("\n> ")]
        while lines[-1].endswith("\\"):
            lines[-1:] = [lines[-1][:-1], input("  ")]
    except EOFError:
        print()
        return None
    return "\n".join(lines)
