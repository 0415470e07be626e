"""AReaL's `rollout/<version>/<task>.jsonl`: a file is one group, and its folder is the step."""

import re
from collections.abc import Iterator

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.calls import goes_on
from rollout_core.formats.dialects.chat import as_text, model_turns, opening, problem_of
from rollout_core.formats.dialects.templated import (
    awaits_reply,
    is_templated,
    split_templated,
    templated_messages,
)
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import EpisodeFiles, Format
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_step, without

_FOLDERS = re.compile(r"(?:/(rollout|eval-rollout))?/(-?\d{1,15})$")
_SPLITS = {"rollout": "train", "eval-rollout": "eval"}
_MARKS = {"task_id", "sample_idx", "tail_version"}


def _is_episode(row: Row) -> bool:
    return "prompt" in row and "completion" in row


def _read(source: Source) -> Iterator[Episode]:
    if match := _FOLDERS.search(source.folder.as_posix()):
        source.notes.placement = Placement(
            2 if match[1] else 1, split=_SPLITS.get(match[1]), step=int(match[2])
        )
    first_task, first_asked = None, list[Message]()
    for place, row in source.rows(_is_episode):
        asked, replied = _exchange(as_text(row["prompt"]), as_text(row["completion"]))
        task = as_id(row.get("task_id"))
        # An agent may leave a row for each of its calls, of which only the first has the bare prompt.
        if task is None or task != first_task or not goes_on(first_asked, asked):
            first_task, first_asked = task, asked
        yield Episode(
            step=as_step(row.get("tail_version")),
            group=task,
            problem=problem_of(None, first_asked),
            success=source.notes.success(row),
            score=source.notes.number(row, "reward"),
            error=error_in(row),
            truncated=truncated_in(row),
            turns=model_turns(replied),
            messages=asked + replied,
            fields=without(row, "prompt", "completion"),
            rows=(place,),
        )


def _exchange(prompt: str, completion: str) -> tuple[list[Message], list[Message]]:
    """AReaL cuts as many tokens from the end as the model wrote, which is right only for a single turn."""
    asked, replied = split_templated(prompt, completion)
    if not is_templated(prompt) or (awaits_reply(prompt) and len(replied) == 1):
        return asked, replied
    messages = templated_messages(prompt + completion)
    count = len(opening(messages))
    return messages[:count], messages[count:]


FORMAT = Format(
    "areal",
    lambda source: source.mostly(lambda row: _is_episode(row) and _MARKS.issubset(row)),
    _read,
    score_field="reward",
    episode_files=(EpisodeFiles(r"/-?\d+/\d+\.jsonl$", head=rb'"sample_idx".*"tail_version"'),),
)
