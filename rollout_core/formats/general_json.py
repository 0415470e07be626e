"""Any JSON with chat messages under some key, or with a prompt and a response.

Its ids are not trusted: they may be row numbers that name another task at each checkpoint.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.chat import as_messages, model_turns, opening, problem_of
from rollout_core.formats.endings import error_in, expected_in, truncated_in
from rollout_core.formats.format import Format
from rollout_core.formats.notes import SUCCESS_FIELDS, ReaderNotes
from rollout_core.formats.source import Source
from rollout_core.formats.user_metrics import env_among
from rollout_core.values import as_list, as_mapping, is_chat, lower_keys, without

STEP_KEYS = ("step", "global_step", "global_steps")
PROMPT_KEYS = ("instruction", "prompt", "input", "question", "query", "problem")
RESPONSE_KEYS = ("response", "completion", "output", "generation", "generated_text", "model_output")
SCORE_KEYS = ("score", "reward", "total_reward", "final_reward", "episode_reward")
_ENV_KEYS = ("data_source", "env", "env_name", "environment", "env_id")
_OUTCOME_SECTIONS = ("metadata", "metrics", "info", "result")


class _Chat(NamedTuple):
    prompt: list[Message]
    rest: list[Message]
    keys: tuple[str, ...]  # those it was taken from


def _chat(row: Row) -> _Chat | None:
    prompt_keys = [key for key in PROMPT_KEYS if _is_speech(row.get(key))]
    response_key = next((key for key in RESPONSE_KEYS if _is_speech(row.get(key))), None)
    chats = [(key, as_messages(value)) for key, value in _chat_lists(row) if key not in PROMPT_KEYS]
    # Of several lists, the one in which the model speaks most is the episode.
    key, messages = max(chats, key=lambda chat: model_turns(chat[1]), default=("", []))
    if opening(messages) and model_turns(messages):
        asked = len(opening(messages))
        return _Chat(messages[:asked], messages[asked:], (key,) if is_chat(row[key]) else ())
    if prompt_keys[:1] != ["instruction"]:  # an instruction has its input beside it
        del prompt_keys[1:]
    prompt = [message for name in prompt_keys for message in as_messages(row[name])]
    if response_key and (prompt_keys or opening(messages)):
        response = as_messages(row[response_key], "assistant")
        return _Chat(prompt or list(opening(messages)), response, (*prompt_keys, response_key))
    if messages:
        asked = len(opening(messages))
        return _Chat(prompt + messages[:asked], messages[asked:], (*prompt_keys, key))
    if prompt_keys:
        asked = len(opening(prompt))
        return _Chat(prompt[:asked], prompt[asked:], tuple(prompt_keys))
    return _Chat([], as_messages(row[response_key], "assistant"), (response_key,)) if response_key else None


def _is_speech(value: Any) -> bool:
    items = as_list(value)
    return isinstance(value, str) or is_chat(value) or (len(items) == 1 and isinstance(items[0], str))


def _chat_lists(row: Row) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        for candidate in value.values() if isinstance(value, dict) else [value]:
            if is_chat(candidate):
                yield key, candidate


def has_a_reply(row: Row) -> bool:
    chat = _chat(row)
    return chat is not None and bool(chat.rest) and (bool(chat.prompt) or any(map(is_chat, row.values())))


def is_episode(row: Row) -> bool:
    return any(key in row for key in (*PROMPT_KEYS, *RESPONSE_KEYS)) or any(_chat_lists(row))


def _read(source: Source) -> Iterator[Episode]:
    for place, row in source.rows(is_episode):
        yield episode_of(row, (place,), source.notes)


def episode_of(row: Row, rows: Sequence[int], notes: ReaderNotes) -> Episode:
    chat, outcome = _chat(row) or _Chat([], [], ()), _outcome(row)
    env = env_among(outcome, _ENV_KEYS)
    return Episode(
        step=notes.step(row, *STEP_KEYS),
        env=env,
        problem=problem_of(env, chat.prompt),
        success=notes.success(outcome),
        score=notes.number(outcome, *SCORE_KEYS),
        expected=expected_in(row),
        error=error_in(row),
        truncated=truncated_in(row),
        turns=model_turns(chat.rest),
        messages=chat.prompt + chat.rest,
        fields=without(row, *chat.keys),
        rows=rows,
    )


def _outcome(row: Row) -> Row:
    """The row, over what its sections say. A kind of value that the row itself has comes from it alone."""
    outcome = dict(row)
    for keys in (SUCCESS_FIELDS, SCORE_KEYS, _ENV_KEYS):
        for section in _OUTCOME_SECTIONS:
            if not any(key in outcome for key in keys):
                found = lower_keys(as_mapping(row.get(section)))
                outcome |= {key: found[key] for key in keys if key in found}
    return outcome


FORMAT = Format(
    "json", lambda source: any(map(has_a_reply, source.sample)), _read, priority=0, row_by_row=True
)
