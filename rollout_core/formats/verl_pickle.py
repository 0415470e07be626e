"""verl's DataProto or TransferQueue batch. The response is token ids, so only the prompt has text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.dataproto import Batch, Tensor
from rollout_core.episode import Episode, Message
from rollout_core.formats import tensors, verl_uids
from rollout_core.formats.batch_keys import BatchKeys
from rollout_core.formats.dialects.chat import as_images, as_messages, problem_of
from rollout_core.formats.endings import error_in, expected_in, truncated_in
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.notes import SUCCESS_FIELDS
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.values import (
    as_flag,
    as_id,
    as_label,
    as_list,
    as_mapping,
    as_step,
    digest,
    first_present,
    is_chat,
    without,
)

_SCORES = ("token_level_scores", "rm_scores")
# What verl saves so that it can skip a rollout: <step>/<n>/tq_batch.pt, and earlier <step>/gen_batch.dp.
_SKIP_FILES = ("tq_batch.pt", "gen_batch.dp", "new_batch.dp")
_STEP_FOLDER = re.compile(r"(?:[a-z_]*step_?)?(\d{1,15})")


def _read(source: Source) -> Iterator[Episode]:
    batch, notes = source.batch, source.notes
    if batch is None:
        return
    notes.placement = _placement(source)
    columns, keys = _columns(batch), BatchKeys(batch, source.hasher, _SCORES)
    has_scores = tensors.per_row(batch, *_SCORES) is not None
    scores = tensors.row_scores(batch, *_SCORES)
    mask = tensors.per_row(batch, "response_mask")
    turns = [1] * batch.rows if mask is None else tensors.mask_runs(mask)
    steps = [as_step(meta.get("global_steps")) for rows, meta in batch.parts for _ in range(rows)]
    for group, rows in _episode_rows(batch):
        first, last = rows[0], rows[-1]
        opening, row = _row(columns, first), _row(columns, last)
        env, prompt = as_label(row.get("data_source")), _prompt(opening)
        whole_chat = as_mapping(row.get("messages")).get("messages", row.get("messages"))
        step = as_step(row.get("step"))
        episode = Episode(
            key=keys.key(sorted(rows)),
            step=steps[last] if step is None else step,
            env=env,
            group=as_id(row.get("uid", group)),
            problem=_problem(batch, first, opening, env, prompt),
            expected=expected_in(row),
            success=notes.success(row),
            score=scores[last] if has_scores else notes.number(row, "score", "reward"),
            error=error_in(row),
            truncated=truncated_in(row),
            turns=sum(turns[position] for position in rows),
            messages=as_messages(whole_chat) if is_chat(whole_chat) else prompt,
            fields=without(row, "raw_prompt", "messages"),
            rows=rows,
        )
        source.spend(episode)
        yield episode


def _episode_rows(batch: Batch) -> list[tuple[str | None, tuple[int, ...]]]:
    """Each episode's group and rows. A TransferQueue batch has a row for each call of the model."""
    names, tags = as_list(batch.meta.get("keys")), as_list(batch.meta.get("tags"))
    if len(names) != batch.rows:
        return [(None, (row,)) for row in range(batch.rows)]
    episodes: dict[tuple[str | None, str | int], list[tuple[int, int]]] = {}
    for row, name in enumerate(names):
        if verl_uids.is_padding(name) or (
            row < len(tags) and as_flag(as_mapping(tags[row]).get("is_padding"))
        ):
            continue
        prompt, rollout, output = verl_uids.parts_of(name) or (None, row, 0)
        episodes.setdefault((prompt, rollout), []).append((output, row))
    return [(prompt, tuple(row for _, row in sorted(outputs))) for (prompt, _), outputs in episodes.items()]


def _placement(source: Source) -> Placement | None:
    if source.name not in _SKIP_FILES:
        return None
    folders = [_STEP_FOLDER.fullmatch(folder.name) for folder in source.path.parents[:2]] + [None]
    levels = 2 if source.name == "tq_batch.pt" and folders[1] and source.path.parent.name.isdecimal() else 1
    if not (folder := folders[levels - 1]):
        return None
    saved = as_step(source.side_object(source.file.beside("meta.json")).get("global_steps"))
    return Placement(levels, step=int(folder[1]) if saved is None else saved)


def _row(columns: Mapping[str, Sequence[Any]], position: int) -> dict[str, Any]:
    """With what the reward function returned beside the rest, as in verl's JSON Lines."""
    row = {name: column[position] for name, column in columns.items()}
    returned = as_mapping(row.get("extra_fields")).get("reward_extra_info", row.get("reward_extra_info"))
    return {name: value for name, value in as_mapping(returned).items() if type(name) is str} | row


def _columns(batch: Batch) -> dict[str, Sequence[Any]]:
    """Everything that has one value for each row, tensors of single numbers included."""
    columns: dict[str, Sequence[Any]] = {
        name: tensor.array().ravel().tolist()
        for name, tensor in batch.tensors.items()
        if tensor.shape == (batch.rows,) or (name in SUCCESS_FIELDS and tensor.shape == (batch.rows, 1))
    }
    return columns | {name: column for name, column in batch.columns.items() if len(column) == batch.rows}


def _prompt(row: Mapping[str, Any]) -> list[Message]:
    messages = as_messages(row.get("raw_prompt"))
    images = as_images(first_present(as_mapping(row.get("multi_modal_data")), ("image", "images")))
    if images and not any(message.images for message in messages):
        messages = messages or [Message("user", "")]
        messages[-1] = messages[-1]._replace(images=images)
    return messages


def _problem(
    batch: Batch, position: int, row: Mapping[str, Any], env: str | None, prompt: Sequence[Message]
) -> str | None:
    problem = problem_of(env, prompt)
    if not any(message.content for message in prompt):
        ids = tensors.prompt_ids(batch, position)
        if ids is not None and len(ids):
            problem = digest(env or "", problem or "", ids.astype("<i8").tobytes())
    pixels = as_mapping(row.get("multi_modal_inputs")).get("pixel_values")
    if problem and isinstance(pixels, Tensor) and not pixels.jagged and not any(m.images for m in prompt):
        return digest(problem, pixels.array().tobytes())
    return problem


FORMAT = Format(
    "verl-pickle",
    lambda source: source.batch is not None,
    _read,
    priority=30,
    score_field="token_level_scores",
    consults=(SideFile(r"/(tq_batch\.pt|(gen|new)_batch\.dp)$", "meta.json"),),
    ignores=(SideFile(r"/new_batch\.dp$", "gen_batch.dp"),),  # the prompts of the same rollouts
)
