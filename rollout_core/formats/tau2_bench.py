"""tau2-bench results: one object with all simulations, or a file for each beside the run's settings."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.errors import NotADumpError
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.dialects.tool_results import tool_result
from rollout_core.formats.endings import error_text
from rollout_core.formats.format import EpisodeFiles, Format, SideFile
from rollout_core.formats.keys import ValueHasher
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_label, as_list, as_mapping, digest, without

_SIMULATION_FILE = r"/simulations/[^/]+\.json$"
_NORMAL_ENDS = ("user_stop", "agent_stop")
_LIMITS = ("max_steps", "timeout", "context_window_exceeded")
_NOT_COUNTED = "infrastructure_error"
_SUCCESS_TOLERANCE = 1e-6  # tau2's own


def _is_episode(row: Row) -> bool:
    return "task_id" in row and "termination_reason" in row and ("reward_info" in row or "start_time" in row)


def _is_results(row: Row) -> bool:
    return "tasks" in row and "agent_info" in as_mapping(row.get("info"))


def _claims(source: Source) -> bool:
    """Results are claimed whole, not as the simulations within them, so that their tasks can be read."""
    return source.mostly(_is_results) or (source.mostly(_is_episode) and not _is_results(source.header))


def _prepare(source: Source) -> None:
    if source.mostly(_is_results):
        whole = source.container
        source.use_items("simulations")
        if not whole.held_whole:  # the header of a large file has only the first tasks
            source.header["tasks"] = [task for _, task, _ in whole.items_under("tasks").records([])]
        with suppress(OSError):
            if not source.sample and source.file.beside("simulations").status().kind == "folder":
                raise NotADumpError("it holds the settings of a tau2 run, whose episodes lie in simulations/")
    elif not source.header and source.file_at(0).path.parent.name == "simulations":
        results = source.side_object(source.file_at(0).beside("../results.json"), source.notes.faults)
        source.header = without(results, "simulations", "simulation_index")


def _read(source: Source) -> Iterator[Episode]:
    info = as_mapping(source.header.get("info"))
    setting = as_mapping(info.get("environment_info"))
    env = as_label(setting.get("domain_name"))
    tasks = {as_id(task.get("id")): task for task in map(as_mapping, as_list(source.header.get("tasks")))}
    source.notes.meta = dict(info)
    source.notes.placement = _placement(source, as_label(as_mapping(info.get("agent_info")).get("llm")))
    for place, row in source.rows(_is_episode, keyed=False):
        task, grading = as_id(row["task_id"]), as_mapping(row.get("reward_info"))
        end = as_text(row["termination_reason"]).lower()
        score = None if end == _NOT_COUNTED else source.notes.number(grading, "reward")
        if end == _NOT_COUNTED:
            source.notes.remark(f"As in tau2's own figures, an episode that ended in {end} has no score.")
        if score is not None:
            source.notes.success_fields.add("reward_info.reward")
        is_spoken = bool(row.get("ticks")) and not row.get("messages")
        if is_spoken:
            source.notes.remark("A voice simulation is stored as ticks, which are not shown as a transcript.")
        policy = as_text(row.get("policy") or setting.get("policy"))
        messages = [Message("system", policy)] * bool(policy) + _conversation(row)
        yield Episode(
            # Without the reward, which grading the simulations again rewrites.
            key=ValueHasher().key(row.get("id"), row["task_id"], row.get("trial"), row.get("messages")),
            env=env,
            group=task,
            problem=None if task is None else digest("tau2", env or "", str(task)),
            success=None if score is None else abs(score - 1) <= _SUCCESS_TOLERANCE,
            score=score,
            error=None if end in ("", *_NORMAL_ENDS, *_LIMITS) else _error(row, end),
            truncated=end in _LIMITS if end in (*_NORMAL_ENDS, *_LIMITS) else None,
            turns=None if is_spoken else model_turns(messages),
            messages=messages,
            fields=without(row, "messages", "ticks", "policy")
            | {"reward_breakdown": grading.get("reward_breakdown"), "task": tasks.get(task)},
            rows=(place,),
        )


def _placement(source: Source, model: str | None) -> Placement | None:
    """A model's domains are one run. A name that the user gave to tell checkpoints apart is left to do so."""
    is_folder = source.container.kind == "folder"
    has_own_folder = is_folder or source.name == "results.json"
    name = source.path.parent.name if has_own_folder else PurePath(source.name).stem
    if model is None or any(word in name.lower() for word in ("step", "checkpoint", "ckpt", "seed")):
        return Placement(levels=1) if is_folder else None
    return Placement(levels=is_folder + has_own_folder, name=model, occasion=name)


def _error(row: Row, end: str) -> str:
    cause = error_text(as_mapping(row.get("info")).get("error"))
    return f"{end}: {cause}" if cause else end


def _conversation(row: Row) -> list[Message]:
    messages = []
    for written in map(as_mapping, as_list(row.get("messages"))):
        if written.get("role") == "tool":
            results = map(as_mapping, as_list(written.get("tool_messages")) or [written])
            messages += [
                tool_result(item.get("content"), failed=item.get("error") is True) for item in results
            ]
        else:
            messages += as_messages([{**written, "reasoning_content": _reasoning(written)}])
    return messages


def _reasoning(message: Mapping[str, Any]) -> Any:
    """It is kept only in the provider's own reply, of which older files have just the first choice."""
    reply = as_mapping(message.get("raw_data"))
    choice = as_mapping(next(iter(as_list(reply.get("choices"))), reply))
    return message.get("reasoning_content") or as_mapping(choice.get("message")).get("reasoning_content")


FORMAT = Format(
    "tau2-bench",
    _claims,
    _read,
    priority=60,
    prepare=_prepare,
    episode_files=(EpisodeFiles(_SIMULATION_FILE, head=rb'\A\s*\{\s*"id"\s*:\s*"[^"]*"\s*,\s*"task_id"'),),
    consults=(SideFile(_SIMULATION_FILE, "../results.json"), SideFile(r"/results\.json$", "simulations")),
)
