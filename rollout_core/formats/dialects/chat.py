"""Chat messages in the shapes that people save them, and what can be told from them."""

import base64
import binascii
import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rollout_core.containers.cells import parsed_cell
from rollout_core.dataproto import Picture, plain
from rollout_core.episode import Image, Message, ToolCall
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.call_ids import tied
from rollout_core.formats.dialects.spliced import own_text
from rollout_core.text import encodable, shorten
from rollout_core.values import (
    CONTENT_KEYS,
    ROLE_KEYS,
    as_list,
    as_mapping,
    digest,
    first_present,
    lower_keys,
    unboxed,
)

LONGEST_EPISODE = 2**28  # characters; a pickle can repeat one string far beyond its own size
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "ai": "assistant", "agent": "assistant"}
_ROLES |= {"function": "tool", "ipython": "tool", "observation": "tool", "developer": "system"}
_COMMON_ROLES = ("system", "user", "assistant", "tool")
_USUAL_KEYS = frozenset({"role", "content", "tool_calls", "tool_call_id", "name"})
_USUAL_CALLS = 100
_CALL_PARTS = ("tool_use", "function_call")
_IMAGE_PARTS = ("image", "image_url", "input_image")
_IMAGE_KEYS = ("image", "image_url", "source")
_NAME_KEYS = ("name", "function_name", "function")  # OpenAI's, ATIF's and Inspect's


def as_messages(value: Any, role: str = "user") -> list[Message]:
    """A list of messages, or a bare text spoken by `role`."""
    if isinstance(value, str):
        return [Message(role, encodable(value))]
    messages, size = [], 0
    call_ids: list[Any] = []
    for item in [value] if isinstance(value, dict) else as_list(value):
        if type(item) is dict and len(item) == 2:  # nearly every message is this plain, so it has a fast path
            speaker, content = item.get("role"), item.get("content")
            if type(content) is str and speaker in _COMMON_ROLES:
                text = content if content.isascii() else encodable(content)
                messages.append(tuple.__new__(Message, (speaker, text, (), (), None)))
                size = _within_limit(size + len(text))
                continue
        elif (message := _usual_call_or_result(item)) is not None:
            messages.append(_among_calls(message, item, call_ids))
            size = _within_limit(size + size_of(message))
            continue
        for part in _without_results(item):
            messages.append(_among_calls(_message(part, role), part, call_ids))
            size = _within_limit(size + footprint(messages[-1]))
    return messages


def as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return json.dumps(plain(value), ensure_ascii=False)


def as_failure(result: str) -> str:
    """A failure that is flagged apart is said in the text, where readers and searches will find it."""
    return result if result.lstrip().lower().startswith("error") else f"Error: {result}"


def as_images(value: Any) -> tuple[Image, ...]:
    images, size = [], 0
    for image in filter(None, map(_image, value if isinstance(value, list | tuple) else [value])):
        images.append(image)
        size = _within_limit(size + len(image.data))
    return tuple(images)


def size_of(message: Message) -> int:
    """The characters in a message, its tool calls and reasoning included."""
    size = len(message.content) + len(message.reasoning or "")
    for call in message.tool_calls:
        size += len(call.name) + len(call.arguments)
    return size


def footprint(message: Message) -> int:
    return size_of(message) + sum(len(image.data) for image in message.images)


def response_length(messages: Iterable[Message]) -> int | None:
    """The characters that the model wrote; None where the dump has none of its text."""
    replies = (message for message in messages if message.role == "assistant")
    sizes = [size_of(reply) - len(reply.content) + len(own_text(reply.content)) for reply in replies]
    return sum(sizes) if sizes else None


def model_turns(messages: Iterable[Message]) -> int:
    return [message.role for message in messages].count("assistant")


def opening(messages: Sequence[Message]) -> Sequence[Message]:
    """Everything before the first model turn."""
    for position, message in enumerate(messages):
        if message.role == "assistant":
            return messages[:position]
    return messages


def problem_of(env: str | None, prompt: Sequence[Message]) -> str | None:
    """The same for the same prompt in the same environment; None when the prompt is empty."""
    parts: list[str | bytes] = [env or ""]
    empty = True
    for message in prompt:
        empty = empty and not (message.images or message.content.strip())
        parts += message.role, message.content
        for image in message.images:
            parts.append(image.data)
    return None if empty else digest(*parts)


def _usual_call_or_result(item: Any) -> Message | None:
    """What `_message` gives for OpenAI's own shape, more quickly. None for any other."""
    if type(item) is not dict or not _USUAL_KEYS.issuperset(item) or item.get("role") not in _COMMON_ROLES:
        return None
    content, listed = item.get("content"), item.get("tool_calls") or []
    if (
        not (content is None or type(content) is str)
        or type(listed) is not list
        or len(listed) > _USUAL_CALLS
    ):
        return None
    calls = []
    for call in listed:
        function = as_mapping(as_mapping(call).get("function"))
        name, arguments = function.get("name"), function.get("arguments")
        if type(name) is not str or type(arguments) is not str:
            return None
        calls.append(ToolCall(encodable(name), encodable(arguments)))
    return Message(item["role"], encodable(content or ""), tuple(calls))


def _among_calls(message: Message, item: Any, call_ids: list[Any]) -> Message:
    """Keeps in `call_ids` those of the latest turn, if it made several calls, and ties results to them."""
    if message.role == "assistant":
        call_ids.clear()
        if len(message.tool_calls) > 1:
            blocks = map(as_mapping, as_list(as_mapping(item).get("content")))
            calls = [*_listed_calls(as_mapping(item)), *(b for b in blocks if b.get("type") in _CALL_PARTS)]
            call_ids += (as_mapping(call).get("id") for call in calls)
    elif call_ids and message.role == "tool":
        return tied(message, as_mapping(item).get("tool_call_id"), call_ids)
    return message


def _without_results(item: Any) -> list[Any]:
    """Anthropic's results are blocks of a user's message. Each becomes a message, before the rest."""
    blocks = as_list(as_mapping(item).get("content"))
    results = [
        {**block, "role": "tool", "tool_call_id": block.get("tool_use_id")}
        for block in blocks
        if _is_result(block)
    ]
    if not results or item.get("role") != "user":
        return [item]
    rest = [block for block in blocks if not _is_result(block)]
    return [*results, item | {"content": rest}] if rest else results


def _is_result(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "tool_result" and "content" in block


def _message(item: Any, default_role: str) -> Message:
    if not isinstance(item, dict):
        return Message(default_role, as_text(item))
    if "role" not in item and "role" in as_mapping(item.get("message")):  # a choice, as an API returns it
        item = item["message"]
    item = lower_keys(item)
    speaker = unboxed(first_present(item, ROLE_KEYS))
    role = _role(speaker) if isinstance(speaker, str) else default_role
    content = first_present(item, (*CONTENT_KEYS, "refusal"))
    if speaker is None and content is None and "tool_calls" not in item:
        return Message(role, as_text(item))
    calls = _listed_calls(item)
    thoughts = [first_present(item, ("reasoning_content", "reasoning", "thinking"))]
    texts, images, size = [], list(as_images(item.get("images"))), 0
    for part in content if isinstance(content, list | tuple) else [content]:
        block = as_mapping(part)
        kind = block.get("type")
        if kind in _CALL_PARTS:
            calls.append(block)
        elif kind in ("thinking", "reasoning", "redacted_thinking"):
            thoughts.append(_thought(block))
        elif kind in _IMAGE_PARTS and (found := as_images(first_present(block, _IMAGE_KEYS))):
            images += found
        else:
            texts.append(as_text(block.get("refusal" if kind == "refusal" else "text", part)))
            size = _within_limit(size + len(texts[-1]))
    text = "\n".join(texts)
    return Message(
        role,
        as_failure(text) if item.get("type") == "tool_result" and item.get("is_error") is True else text,
        _tool_calls(calls),
        tuple(images),
        "\n".join(as_texts(thought for thought in thoughts if thought)) or None,
    )


def _thought(block: Mapping[str, Any]) -> Any:
    """Redacted reasoning is a cipher text, beside which a summary may stand."""
    if block.get("redacted") is True:
        return block.get("summary")
    return first_present(block, ("thinking", "reasoning", "text")) or block.get("summary")


def _listed_calls(item: Mapping[str, Any]) -> list[Any]:
    calls = item.get("tool_calls")
    if isinstance(calls, str):
        calls = parsed_cell(calls)
    return list(as_list(calls)) or ([call] if (call := item.get("function_call")) else [])


def _role(speaker: str) -> str:
    role = unicodedata.normalize("NFKC", encodable(shorten(speaker, 40))).strip(" .:\t\n").lower()
    return _ROLES.get(role, role)


def _tool_calls(calls: Sequence[Any]) -> tuple[ToolCall, ...]:
    found, size = [], 0
    for call in calls:
        found.append(_tool_call(call))
        size = _within_limit(size + len(found[-1].name) + len(found[-1].arguments))
    return tuple(found)


def _tool_call(call: Any) -> ToolCall:
    if isinstance(call, str):
        try:
            call = json.loads(call)
        except (ValueError, RecursionError):
            return ToolCall("", encodable(call))
    function = as_mapping(as_mapping(call).get("function")) or as_mapping(call)
    name_key = next((key for key in _NAME_KEYS if key in function), None)
    if name_key is None:
        return ToolCall("", as_text(call))
    return ToolCall(
        as_text(function[name_key]), as_text(first_present(function, ("arguments", "args", "input")))
    )


def _image(value: Any) -> Image | None:
    """Only pixels that the dump itself holds: a path or a web address is never followed."""
    if isinstance(value, Picture):
        return Image(value.data, value.mode, value.size, value.palette)
    if isinstance(value, dict):
        is_encoded = value.get("type") == "base64" and isinstance(value.get("data"), str)
        value = (
            f"data:image/;base64,{value['data']}" if is_encoded else first_present(value, ("url", "bytes"))
        )
    if isinstance(value, bytes):
        return Image(value)
    if isinstance(value, str) and value.startswith("data:image/"):
        try:
            return Image(base64.b64decode(value.partition(",")[2]))
        except (binascii.Error, ValueError):
            return None
    return None


def as_texts(values: Iterable[Any]) -> list[str]:
    """Within the limit on one episode. A value that is referred to many times is converted once."""
    values = list(values)
    if set(map(type, values)) == {str}:
        _within_limit(sum(map(len, values)))
        return list(map(encodable, values))
    texts, size = [], 0
    converted: dict[int, str] = {}
    for value in values:
        if id(value) not in converted:
            converted[id(value)] = as_text(value)
        texts.append(converted[id(value)])
        size = _within_limit(size + len(texts[-1]))
    return texts


def _within_limit(size: int) -> int:
    if size > LONGEST_EPISODE:
        raise ReadError(f"one episode holds more than {LONGEST_EPISODE:,} characters")
    return size
