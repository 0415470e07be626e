"""RAGEN's JSON Lines export, whose own `success` and `total_reward` are false and 0 on every row."""

import re
from collections.abc import Iterator, Sequence

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, Turn
from rollout_core.formats.dialects.chat import as_messages, model_turns, opening, problem_of
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.ragen_metrics import untagged
from rollout_core.formats.source import Source
from rollout_core.values import as_flag, as_id, as_label, as_mapping, as_number, as_step, without

_REWARD = re.compile(r"\(reward: ([^\s()]{1,40})\)\s*$")


def _metadata(row: Row) -> Row:
    return {
        key if "/" in key else key.lower(): value for key, value in as_mapping(row.get("metadata")).items()
    }


def _is_ragen(row: Row) -> bool:
    metadata = _metadata(row)
    tagged = any(key.lower().endswith("/success") for key in metadata)
    return "messages" in row and (tagged or ("custom_id" in row and "group_id" in metadata))


def _is_episode(row: Row) -> bool:
    return "messages" in row or "metadata" in row


def _read(source: Source) -> Iterator[Episode]:
    totals_real = success_real = False
    for _, row in source.rows(_is_episode, quiet=True):
        metadata = _metadata(row)
        totals_real |= bool(as_number(metadata.get("total_reward")))
        success_real |= bool(as_flag(metadata.get("success")))
        if totals_real and success_real:
            break
    faulty = ["success"] * (not success_real) + ["total_reward"] * (not totals_real)
    for place, row in source.rows(_is_episode):
        tag, metadata = untagged(without(_metadata(row), *faulty))
        env, messages = as_label(tag), as_messages(row.get("messages"))
        fields = without(row, "messages", "metadata") | without(metadata, "total_reward")
        yield Episode(
            step=as_step(row.get("step")),
            env=env,
            group=as_id(metadata.get("group_id")),
            problem=problem_of(env, opening(messages)),
            success=source.notes.success(metadata, ("success",)),
            reward=source.notes.number(metadata, "total_reward"),
            error=error_in(fields),
            truncated=truncated_in(fields),
            turns=model_turns(messages) if messages else None,
            messages=messages,
            turn_records=_turn_records(messages),
            fields=fields,
            rows=(place,),
        )


def _turn_records(messages: Sequence[Message]) -> list[Turn]:
    """A state ends with the reward of the action that follows it. Zeros and the first are left out."""
    records: list[Turn] = []
    for position, message in enumerate(messages):
        if message.role == "assistant":
            match = _REWARD.search(messages[position - 1].content[-80:]) if position else None
            records.append(Turn(as_number(match[1]) if match else 0.0 if records else None))
    return records


FORMAT = Format(
    "ragen-jsonl",
    lambda source: source.mostly(_is_ragen),
    _read,
    priority=40,
    judges_apart=True,
    backs_up=".pkl",
)
