"""SWE-agent's trajectories: one file for each episode, named after its problem."""

from collections.abc import Iterator, Mapping
from typing import Any

from rollout_core.containers.compression import unpacked_name
from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.format import Format
from rollout_core.formats.keys import ValueHasher
from rollout_core.formats.source import Source
from rollout_core.formats.swe_bench import (
    Report,
    ending_of,
    instance_problem,
    reports_of,
    run_folder,
    trajectory_files,
)
from rollout_core.values import as_list, as_mapping, without

_ENDING = r"\.traj"


def _is_episode(row: Row) -> bool:
    return "trajectory" in row or "history" in row


def _claims(source: Source) -> bool:
    if unpacked_name(source.file_at(0).name).endswith(".traj"):
        return source.mostly(_is_episode)
    has_one_each = source.container.kind == "folder" or len(source.sample) == 1
    return has_one_each and source.mostly(
        lambda row: {"trajectory", "history", "info", "environment"} <= set(row)
    )


def _read(source: Source) -> Iterator[Episode]:
    report = Report(source, run_folder(source))
    report.explain_absence()
    for place, row in source.rows(_is_episode, keyed=False):
        name = unpacked_name(source.file_at(place).name).removesuffix(".json").removesuffix(".traj")
        instance, info = as_text(row.get("instance_id") or name), as_mapping(row.get("info"))
        messages, (error, truncated) = _history(row) or _turns(row), ending_of(info)
        episode = Episode(
            # Not the turns, each of which may repeat the whole chat.
            key=ValueHasher().key(row.get("history") or row.get("trajectory"), row.get("info")),
            problem=instance_problem(instance),
            error=error,
            truncated=truncated,
            turns=model_turns(messages),
            messages=messages,
            fields={"instance_id": instance} | without(row, "history", "trajectory", "attempts"),
            rows=(place,),
        )
        report.grade(episode, instance)
        yield episode


def _history(row: Row) -> list[Message]:
    messages: list[Message] = []
    for entry in filter(None, map(as_mapping, as_list(row.get("history")))):
        found = as_messages(
            [{**entry, "reasoning_content": entry.get("reasoning_content") or _thinking(entry)}]
        )
        messages += map(_demonstration, found) if entry.get("is_demo") else found
    return messages


def _thinking(entry: Mapping[str, Any]) -> str:
    blocks = map(as_mapping, as_list(entry.get("thinking_blocks")))
    return "\n".join(as_text(block["thinking"]) for block in blocks if block.get("thinking"))


def _demonstration(message: Message) -> Message:
    """A worked example is part of the prompt, whoever speaks in it."""
    calls = [f"{call.name} {call.arguments}" for call in message.tool_calls]
    return Message("user", "\n".join([f"[Demonstration: {message.role}]", message.content, *calls]))


def _turns(row: Row) -> list[Message]:
    """For a file from which the history was stripped to save space."""
    messages = []
    for turn in map(as_mapping, as_list(row.get("trajectory"))):
        messages.append(Message("assistant", as_text(turn.get("response") or turn.get("action"))))
        messages.append(Message("tool", as_text(turn.get("observation"))))
    return messages


FORMAT = Format(
    "swe-agent",
    _claims,
    _read,
    priority=60,
    episode_files=trajectory_files(_ENDING),
    consults=reports_of(_ENDING),
)
