"""tau-bench results. A simulated user opens each trial differently, so the problem is the task."""

from collections.abc import Iterator

from rollout_core.containers.container import Row
from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_list, as_mapping, as_step, digest, without


def _is_episode(row: Row) -> bool:
    return "task_id" in row or "traj" in row


def _read(source: Source) -> Iterator[Episode]:
    # Task ids start at 0 in every domain, so a problem is the id with its wording. A trial that crashed
    # records no wording, and takes that of the task's other trials.
    wordings: dict[int | str | None, tuple[str, str]] = {}
    for _, row in source.rows(_is_episode, quiet=True):
        task = as_id(row.get("task_id"))
        wordings[task] = max(wordings.get(task, ("", "")), _wording(row))
    for place, row in source.rows(_is_episode):
        task, messages = as_id(row.get("task_id")), as_messages(row.get("traj"))
        instruction, policy = wordings.get(task, ("", ""))
        yield Episode(
            step=as_step(row.get("step")),
            group=task,
            problem=None if task is None else digest(str(task), instruction or policy),
            success=source.notes.success(row),
            score=source.notes.number(row, "reward"),
            error=error_in(row),
            truncated=truncated_in(row),
            turns=model_turns(messages),
            messages=messages,
            fields=without(row, "traj"),
            rows=(place,),
        )


def _wording(row: Row) -> tuple[str, str]:
    """The user's instruction, and the system prompt that stands for the domain where that is missing."""
    instruction = as_mapping(as_mapping(row.get("info")).get("task")).get("instruction")
    first = as_messages(as_list(row.get("traj"))[:1])
    return as_text(instruction), "".join(message.content for message in first if message.role == "system")


FORMAT = Format(
    "tau-bench",
    lambda source: source.mostly(lambda row: "task_id" in row and "traj" in row),
    _read,
    priority=40,
    score_field="reward",
)
