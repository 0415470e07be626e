"""The completions that TRL's trainers log: a column for each reward function, and no total."""

import re
from collections.abc import Iterator
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.chat import as_messages, model_turns, problem_of
from rollout_core.formats.dialects.templated import split_templated
from rollout_core.formats.endings import error_in, expected_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.trl_rewards import LoggedBatches, study_batches
from rollout_core.formats.user_metrics import total_of
from rollout_core.text import shorten
from rollout_core.values import as_label, as_list, as_step, without

_FILE_NAME = re.compile(r"completions_\d{5,}\.parquet")
_TOTALS = ("reward", "score", "total_reward")
_IMAGE_LEFT_OUT = {"type": "image"}


def is_trl(row: Row) -> bool:
    """A table that has a total is someone's own, and its total is the score."""
    return (
        _is_episode(row) and "step" in row and "advantage" in row and not any(key in row for key in _TOTALS)
    )


def _is_episode(row: Row) -> bool:
    return "prompt" in row and "completion" in row


def _claims(source: Source) -> bool:
    if _FILE_NAME.fullmatch(source.name):
        return source.mostly(lambda row: _is_episode(row) and "step" in row)
    return source.mostly(is_trl)


def read(source: Source) -> Iterator[Episode]:
    notes = source.notes
    if _FILE_NAME.fullmatch(source.name) and source.path.parent.name == "completions":
        notes.placement = Placement(levels=1)
    batches = study_batches(source)
    notes.scores_may_judge = len(batches.rewards) <= 1  # a sum of 1 may be the format reward alone
    for sentence in _remarks(batches):
        notes.remark(sentence)
    for place, row in source.rows(_is_episode):
        asked, replied = _messages(row["prompt"], row["completion"])
        env = as_label(row.get("data_source"))
        # TRL leaves images out, and then one prompt may stand for any number of problems.
        lacks_image = any(map(_lacks_image, as_list(row["prompt"])))
        yield Episode(
            step=as_step(row.get("step")),
            env=env,
            group=batches.group_at.get(place) if lacks_image else None,
            problem=None if lacks_image else problem_of(env, asked),
            expected=expected_in(row),
            success=notes.success(row),
            score=total_of(notes.number(row, name) for name in batches.rewards),
            error=error_in(without(row, *batches.rewards)),
            truncated=truncated_in(row),
            turns=model_turns(replied),
            messages=asked + replied,
            fields=without(row, "prompt", "completion"),
            rows=(place,),
        )


def _remarks(batches: LoggedBatches) -> Iterator[str]:
    summed, others = (shorten(", ".join(names), 300) for names in (batches.rewards, batches.other_numbers))
    if len(batches.rewards) > 1:
        yield f"TRL stores no total and no weights: the reward is our sum of {summed}, each with weight 1."
    elif summed:
        yield f"TRL stores no total and no weights: the reward is {summed}, with weight 1."
    if others:
        yield f"Left out of the reward, since TRL's advantages do not follow it: {others}."
    if batches.contradicted:
        yield "TRL's advantages do not follow this sum, so the trainer weighed the columns in another way."


def _messages(prompt: Any, completion: Any) -> tuple[list[Message], list[Message]]:
    if isinstance(prompt, str) and isinstance(completion, str):
        return split_templated(prompt, completion)
    return as_messages(_without_nulls(prompt)), as_messages(_without_nulls(completion), "assistant")


def _without_nulls(value: Any, depth: int = 6) -> Any:
    """Parquet gives each message, part and call the keys of all the others, with null values."""
    if depth and isinstance(value, dict):
        return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None}
    return [_without_nulls(item, depth - 1) for item in value] if depth and isinstance(value, list) else value


def _lacks_image(message: Any) -> bool:
    parts = as_list(message.get("content")) if isinstance(message, dict) else ()
    return _IMAGE_LEFT_OUT in map(_without_nulls, parts)


FORMAT = Format("trl", _claims, read, version=3, priority=45, fields_are_rewards=True)
