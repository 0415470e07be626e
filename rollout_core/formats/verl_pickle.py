"""A DataProto saved by verl's trainer. The response is token ids, so only the prompt has text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.dataproto import Batch, Tensor
from rollout_core.episode import Episode, Message
from rollout_core.formats import tensors
from rollout_core.formats.dialects.chat import as_images, as_messages, is_chat, problem_of
from rollout_core.formats.source import SUCCESS_FIELDS, Format, Source
from rollout_core.values import (
    as_id,
    as_label,
    as_mapping,
    as_step,
    digest,
    first_present,
    without,
)


def _read(source: Source) -> Iterator[Episode]:
    batch, notes = source.batch, source.notes
    if batch is None:
        return
    columns = _columns(batch)
    has_scores = tensors.per_row(batch, "token_level_scores", "rm_scores") is not None
    scores = tensors.row_scores(batch, "token_level_scores", "rm_scores")
    mask = tensors.per_row(batch, "response_mask")
    turns = [1] * batch.rows if mask is None else tensors.mask_runs(mask)
    steps = [as_step(meta.get("global_steps")) for rows, meta in batch.parts for _ in range(rows)]
    for position in range(batch.rows):
        row = {name: column[position] for name, column in columns.items()}
        env, prompt = as_label(row.get("data_source")), _prompt(row)
        whole_chat = as_mapping(row.get("messages")).get("messages", row.get("messages"))
        step = as_step(row.get("step"))
        episode = Episode(
            step=steps[position] if step is None else step,
            env=env,
            group=as_id(row.get("uid")),
            problem=_problem(batch, position, row, env, prompt),
            success=notes.success(row),
            score=scores[position] if has_scores else notes.number(row, "score", "reward"),
            turns=turns[position],
            messages=as_messages(whole_chat) if is_chat(whole_chat) else prompt,
            fields=without(row, "raw_prompt", "messages"),
            rows=(position,),
        )
        source.spend(episode)
        yield episode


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


FORMAT = Format("verl-pickle", lambda source: source.batch is not None, _read)
