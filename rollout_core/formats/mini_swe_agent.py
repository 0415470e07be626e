"""mini-swe-agent's trajectories: one file for each episode. The oldest are a bare list of messages."""

from collections.abc import Iterator, Mapping
from typing import Any

from rollout_core.containers.compression import unpacked_name
from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, opening, problem_of
from rollout_core.formats.dialects.responses import response_messages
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

_SUFFIX = ".traj.json"
_ENDING = r"\.traj\.json"
_ANY_TASK = "last_mini_run"  # the name under which an interactive run is saved


def _is_episode(row: Row) -> bool:
    return "messages" in row


def _claims(source: Source) -> bool:
    if unpacked_name(source.file_at(0).name).endswith(_SUFFIX):
        return source.mostly(_is_episode)
    return source.mostly(lambda row: as_text(row.get("trajectory_format")).startswith("mini-swe-agent"))


def _read(source: Source) -> Iterator[Episode]:
    report = Report(source, run_folder(source))
    report.explain_absence()
    for place, row in source.rows(_is_episode, keyed=False):
        written = list(map(as_mapping, as_list(row["messages"])))
        ends = [item for item in written if item.get("role") == "exit"]
        messages = [message for item in written if item.get("role") != "exit" for message in _messages(item)]
        info = as_mapping(row.get("info")) or (as_mapping(ends[-1].get("extra")) if ends else {})
        instance, (error, truncated) = _instance(source, place, row), ending_of(info)
        patch = as_text(info.get("submission"))
        episode = Episode(
            key=ValueHasher().key(row.get("instance_id"), row["messages"]),
            problem=instance_problem(instance) if instance else problem_of(None, opening(messages)),
            error=error,
            truncated=truncated,
            turns=model_turns(messages),
            messages=messages,
            final_state=Message("tool", f"Submitted:\n{patch}") if ends and patch and not error else None,
            fields={"instance_id": instance or None} | without(row, "messages"),
            rows=(place,),
        )
        report.grade(episode, instance)
        yield episode


def _instance(source: Source, place: int, row: Row) -> str:
    name = unpacked_name(source.file_at(place).name)
    named = name.removesuffix(_SUFFIX) if name.endswith(_SUFFIX) else ""
    return as_text(row.get("instance_id")) or ("" if named == _ANY_TASK else named)


def _messages(item: Mapping[str, Any]) -> list[Message]:
    """With a model behind the Responses API, a turn is the whole response and a tool's answer is an item."""
    if "role" in item:
        return as_messages([item])
    return response_messages(
        item["output"] if isinstance(item.get("output"), list) and "call_id" not in item else [item]
    )


FORMAT = Format(
    "mini-swe-agent",
    _claims,
    _read,
    priority=60,
    episode_files=trajectory_files(_ENDING),
    consults=reports_of(_ENDING),
)
