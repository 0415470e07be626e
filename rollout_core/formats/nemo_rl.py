"""NeMo RL's `train_data_step<N>.jsonl` and `val_data_step<N>.jsonl`, where each value is a list of one."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, TokenValues
from rollout_core.formats.dialects.chat import as_messages, as_texts, model_turns, problem_of
from rollout_core.formats.dialects.templated import (
    awaits_reply,
    is_templated,
    split_after_chat,
    split_templated,
    templated_messages,
)
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import as_ids, lined_up
from rollout_core.values import as_label, as_list, as_mapping, as_step, is_chat, without

_FILE_NAME = re.compile(r"(train|val)_data_step_?(\d{1,15})\.jsonl")
_PER_TOKEN = ("token_loss_mask", "advantages", "generation_logprobs", "prev_logprobs", "reference_logprobs")
_TWO_REWARDS = (
    "The score is rewards. Under dynamic sampling the file also has filtered_rewards, which differs from it "
    "here, and is a field."
)


def _is_episode(row: Row) -> bool:
    return isinstance(row.get("content"), list) and "idx" in row


def _claims(source: Source) -> bool:
    is_named = _FILE_NAME.fullmatch(source.name) is not None
    return source.mostly(lambda row: _is_episode(row) and (is_named or "rewards" in row))


def _read(source: Source) -> Iterator[Episode]:
    if named := _FILE_NAME.fullmatch(source.name):
        source.notes.placement = Placement(split=named[1], step=int(named[2]))
    for place, wrapped in source.rows(_is_episode):
        row = {key: value[0] if len(as_list(value)) == 1 else value for key, value in wrapped.items()}
        asked, replied = _exchange(_turns(row["content"]))
        env = as_label(row.get("task_name") or as_mapping(row.get("agent_ref")).get("name"))
        if row.get("filtered_rewards", row.get("rewards")) != row.get("rewards"):
            source.notes.remark(_TWO_REWARDS)
        yield Episode(
            env=env,
            problem=problem_of(env, asked),
            success=source.notes.success(row),
            score=source.notes.number(row, "rewards"),
            error=error_in(row),
            truncated=truncated_in(row),
            turns=model_turns(replied),
            messages=asked + replied,
            tokens=_tokens(row) if source.detailed else None,
            fields=without(row, "content", "token_ids", *_PER_TOKEN),
            rows=(place,),
        )


def _turns(content: Any) -> list[Message]:
    """Training leaves the roles out: after the prompt, the model and the environment take turns."""
    if is_chat(content) or isinstance(content, dict):
        return as_messages(content)
    texts = as_texts([content] if isinstance(content, str) else as_list(content))
    asked = _prompt_pieces(texts)
    roles = ("assistant", "environment")
    return [Message("user" if at < asked else roles[(at - asked) % 2], text) for at, text in enumerate(texts)]


def _prompt_pieces(texts: Sequence[str]) -> int:
    """A system prompt may be templated by itself, and so be a text of its own."""
    for count, text in enumerate(texts, 1):
        if not is_templated(text):
            break
        if awaits_reply(text):
            return count
    return 1


def _exchange(turns: Sequence[Message]) -> tuple[list[Message], list[Message]]:
    """Each text is as the model saw or wrote it, so it may hold a template's tokens and several messages."""
    first = next((at for at, turn in enumerate(turns) if turn.role == "assistant"), len(turns))
    prompt, rest = "".join(turn.content for turn in turns[:first]), list(turns[first:])
    if not is_templated(prompt):
        return list(turns[:first]), rest
    asked, replied = split_templated(prompt, rest[0].content if rest else "")
    for turn in rest[1:]:
        is_reply = turn.role == "assistant"
        replied += split_after_chat(turn.content) if is_reply else templated_messages(turn.content, turn.role)
    return asked, replied if rest else []


def _tokens(row: Row) -> TokenValues | None:
    ids = as_ids(row.get("token_ids"))
    length = as_step(row.get("input_lengths")) or len(ids)  # the rest is padding
    values = {
        name: numbers[:length] for name, numbers in lined_up(row, 0, len(ids)).items() if name in _PER_TOKEN
    }
    if not ids or length < 0:
        return None
    generated = list(map(bool, values.get("token_loss_mask", ())))
    prompt_length = generated.index(True) if any(generated) else 0
    return TokenValues(values, ids[:length], None, prompt_length, generated or None)


FORMAT = Format("nemo-rl", _claims, _read, version=2, row_by_row=True, score_field="rewards")
