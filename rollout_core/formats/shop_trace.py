"""ShopRLVE's traces: one JSON file for each episode, and a folder of them is one dump."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from rollout_core.containers.json_rows import Row
from rollout_core.episode import Episode, Message, ToolCall
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, opening, problem_of
from rollout_core.formats.source import Format, Source
from rollout_core.values import as_flag, as_label, as_list, as_mapping, digest, without

_NAME = re.compile(r"episode_\d+_[A-Z]+_d\d+_s-?\d+\.json", re.IGNORECASE)
_HEAD = re.compile(rb'\s*\{\s*"env_id".{0,400}"reward_breakdown"', re.DOTALL)


@functools.lru_cache(maxsize=2**16)
def is_trace(path: Path, modified_ns: int) -> bool:
    """A cheap guess, since every scan of a folder makes it. A new `modified_ns` makes it anew."""
    if path.suffix.lower() != ".json":
        return False
    if _NAME.fullmatch(path.name):
        return True
    try:
        with path.open("rb") as file:
            return bool(_HEAD.match(file.read(512)))
    except OSError:
        return False


def _is_episode(row: Row) -> bool:
    return "conversation" in row and "reward_breakdown" in row


def _read(source: Source) -> Iterator[Episode]:
    for place, row in source.rows(_is_episode):
        env, conversation = as_label(row.get("env_id")), as_messages(row["conversation"])
        breakdown, finished = as_mapping(row["reward_breakdown"]), as_flag(row.get("done")) is not False
        # The seed alone does not name a task, since the catalog has a seed of its own.
        asked = problem_of(env, opening(conversation)) or env or ""
        yield Episode(
            env=env,
            problem=digest(asked, as_label(row.get("difficulty")) or "", as_label(row.get("seed")) or ""),
            success=source.notes.success(breakdown) if finished else None,
            score=source.notes.number(row, "reward") if finished else None,
            turns=model_turns(conversation),
            messages=conversation
            + [_tool_message(call) for call in as_list(row.get("tool_results_history"))],
            fields=without(row, "conversation", "tool_results_history"),
            rows=(place,),
        )


def _tool_message(value: object) -> Message:
    """A trace does not say in which turn a tool was called, so these follow the conversation."""
    call = as_mapping(value)
    outcome = f"error: {as_text(call['error'])}" if call.get("error") else as_text(call.get("result"))
    return Message("tool", outcome, (ToolCall(as_text(call.get("name")), as_text(call.get("args"))),))


FORMAT = Format("shoprlve-trace", lambda source: source.mostly(_is_episode), _read)
