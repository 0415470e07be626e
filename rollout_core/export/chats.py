"""Messages as chat templates take them, and where a prompt ends."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import pyarrow as pa

from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.call_ids import in_call_order
from rollout_core.formats.dialects.calls import NOTE

_ROLES = {"environment": "user"}  # which chat templates do not know
_FUNCTION = pa.struct({"name": pa.string(), "arguments": pa.string()})
_PLAIN = {"role": pa.string(), "content": pa.string()}
_CALLS = pa.list_(pa.struct({"type": pa.string(), "function": _FUNCTION}))


def chat_of(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """In OpenAI's shape. A result that holds its own call is preceded by that call."""
    chat: list[dict[str, Any]] = []
    for message in in_call_order(messages):
        calls = [
            {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
        if calls and message.role == "tool":
            chat.append({"role": "assistant", "content": "", "tool_calls": calls})
            calls = []
        extras = {"reasoning_content": message.reasoning, "tool_calls": calls}
        present = {name: value for name, value in extras.items() if value}
        chat.append({"role": _ROLES.get(message.role, message.role), "content": message.content, **present})
    return chat


def first_chat(messages: Sequence[Message]) -> Sequence[Message]:
    """Of an episode with several branches or agents, whose chats a note sets apart."""
    chats = (list(chat) for is_note, chat in groupby(messages, lambda m: m.role == NOTE) if not is_note)
    return next(chats, [])


def chat_type(*, plain: bool) -> pa.DataType:
    """Parquet gives every message every key, and some templates take a null `tool_calls` for a call."""
    extras = {} if plain else {"reasoning_content": pa.string(), "tool_calls": _CALLS}
    return pa.list_(pa.struct(_PLAIN | extras))


def prompt_length(episode: Episode) -> int:
    """The number of messages before the model's first turn. Worked examples belong to the prompt."""
    replies = [at for at, message in enumerate(episode.messages) if message.role == "assistant"]
    examples = max(len(replies) - (episode.turns or len(replies)), 0)
    return replies[examples] if replies else len(episode.messages)
