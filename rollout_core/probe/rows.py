"""An episode as one line of a saved probe. docs/environments.md describes the format."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rollout_core.envs.protocol import StepResult
from rollout_core.episode import Message, ToolCall
from rollout_core.errors import ReadError
from rollout_core.formats.probe import VERSION, VERSION_KEY, check_version
from rollout_core.probe.record import PlayedTurn, Problem, Record, ReplyNotes

SavedRow = Mapping[str, Any]

_KINDS = {"env": str, "env_version": int, "difficulty": int, "seed": int, "axes": dict, "policy": str}
_OUTCOME = {"opening", "refused_action", "error", "reward", "success", "reason", "parts"}


def to_row(record: Record) -> dict[str, Any]:
    turns = [
        {
            "action": action,
            "tool_calls": [{"name": name, "arguments": text} for name, text in result.tool_calls],
            "valid": result.valid,
            "reward": result.reward,
            "messages": _messages(result.messages),
        }
        for action, result, _ in record.turns
    ]
    for turn, notes in zip(turns, record.replies, strict=False):
        turn["reply"] = notes._asdict()
    of_a_model = {"sampling": record.sampling, "cut": record.cut}
    return {
        VERSION_KEY: VERSION,
        **record.problem._asdict(),
        "policy": record.policy,
        "rollout": record.rollout,
        **(of_a_model if record.sampling else {}),
        "success": record.success,
        "reward": record.reward,
        "parts": {name: round(value, 12) for name, value in record.parts.items()},
        "truncated": record.truncated,
        "reason": record.reason,
        "error": record.error,
        "refused_action": record.refused_action,
        "goal": record.goal,
        "opening": _messages(record.opening),
        "turns": turns,
    }


def to_line(row: SavedRow) -> bytes:
    return json.dumps(row, separators=(",", ":"), default=float).encode("ascii") + b"\n"


def parse_line(line: bytes, file: Path, number: int) -> SavedRow:
    try:
        row: SavedRow = json.loads(line)
        check_version(row)
        whole = (
            all(isinstance(row[key], kind) for key, kind in _KINDS.items())
            and row.keys() >= _OUTCOME
            and all(isinstance(turn["action"], str) and "reward" in turn for turn in row["turns"])
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = False
    if not whole:
        raise broken_line(file, number)
    return row


def read_record(line: bytes, file: Path, number: int) -> Record:
    """A line holds only the sums of the reward's parts, so they go with the last turn."""
    row = parse_line(line, file, number)
    try:
        turns = list(map(_exchange, row["turns"]))
        if not row["error"]:
            ending = {key: row[key] for key in ("success", "reason", "parts")}
            last = replace(turns[-1].result, truncated=bool(row.get("truncated")), **ending)
            turns[-1] = turns[-1]._replace(result=last)
        return Record(
            problem=problem_of(row),
            opening=[Message(**message) for message in row["opening"]],
            turns=turns,
            replies=[ReplyNotes(**turn["reply"]) for turn in row["turns"] if "reply" in turn],
            sampling=row.get("sampling"),
            **{key: row[key] for key in ("policy", "rollout", "goal", "error", "refused_action")},
        )
    except (LookupError, TypeError):
        raise broken_line(file, number) from None


def problem_of(row: SavedRow) -> Problem:
    return Problem(*(row[name] for name in Problem._fields))


def broken_line(file: Path, number: int) -> ReadError:
    return ReadError(f"line {number} of {file} is not a whole saved episode")


def _exchange(turn: SavedRow) -> PlayedTurn:
    result = StepResult(
        messages=[Message(**message) for message in turn["messages"]],
        reward=turn["reward"],
        valid=turn["valid"],
        tool_calls=[ToolCall(**call) for call in turn["tool_calls"]],
    )
    return PlayedTurn(turn["action"], result, 0.0)


def _messages(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [{"role": message.role, "content": message.content} for message in messages]
