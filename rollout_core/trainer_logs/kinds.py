"""The kinds of log, and telling which one a file may be from its name."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rollout_core.trainer_logs import console, json_logs
from rollout_core.trainer_logs.points import ParsedBlock

_CONSOLE_NAME = re.compile(r".*\.(log|out|err|txt)(\.\d+)?|.*\.o\d+|[^.]+")


class LogKind(NamedTuple):
    name: str
    precision: int  # where two logs of one training give a value, the higher wins
    parse_block: Callable[[bytes], ParsedBlock]
    parse_rest: Callable[[bytes], ParsedBlock]  # what `parse_block` left at the end of the file


def _parse_events(block: bytes) -> ParsedBlock:
    from rollout_core.trainer_logs.tensorboard import parse_events

    return parse_events(block)


def _parse_nothing(block: bytes) -> ParsedBlock:
    return ParsedBlock([], 0)


# Older releases of verl print three decimals, and TensorBoard keeps 32 bits.
CONSOLE = LogKind("console", 0, console.parse_console, console.parse_unfinished_line)
TENSORBOARD = LogKind("TensorBoard", 1, _parse_events, _parse_nothing)
VERL_FILE = LogKind("verl's file", 2, json_logs.parse_verl_rows, json_logs.parse_unfinished_row)
TRAINER_STATE = LogKind("trainer state", 3, _parse_nothing, json_logs.parse_trainer_state)


def kind_by_name(name: str) -> LogKind | None:
    name = name.lower()
    if "tfevents" in name:
        return TENSORBOARD
    if name == "trainer_state.json":
        return TRAINER_STATE
    if name.endswith(".jsonl"):
        return VERL_FILE
    return CONSOLE if _CONSOLE_NAME.fullmatch(name) else None
