"""The items of OpenAI's Responses API, in which one turn of the model's is several items."""

from collections.abc import Mapping
from typing import Any

from rollout_core.episode import Message, ToolCall
from rollout_core.formats.dialects.call_ids import tied
from rollout_core.formats.dialects.chat import as_messages, as_text
from rollout_core.values import as_list, as_mapping, first_present, without


def request_messages(request: Mapping[str, Any]) -> list[Message]:
    instructions = as_messages(request["instructions"], "system") if request.get("instructions") else []
    return instructions + response_messages(request.get("input"))


def response_messages(items: Any) -> list[Message]:
    """A bare text is the user's."""
    messages: list[Message] = []
    call_ids: list[Any] = []  # of the latest turn
    for item in [items] if isinstance(items, str) else as_list(items):
        call_id = as_mapping(item).get("call_id")
        for message in _messages_of(item):
            calls = len(message.tool_calls)
            if messages and _goes_on(messages[-1], message):
                message = _merged(messages.pop(), message)
            elif message.role == "assistant":
                call_ids.clear()
            elif message.role == "tool":
                message = tied(message, call_id, call_ids)
            call_ids += [call_id] * calls
            messages.append(message)
    return messages


def _messages_of(item: Any) -> list[Message]:
    kind = as_mapping(item).get("type")
    if not isinstance(kind, str) or "role" in item:
        return as_messages([item])
    if kind == "reasoning":
        parts = as_list(item.get("content")) or as_list(item.get("summary"))
        thought = "\n".join(as_text(as_mapping(part).get("text")) for part in parts)
        return [Message("assistant", "", reasoning=thought or None)]
    if kind.endswith("_call_output"):
        return as_messages([{"role": "tool", "content": item.get("output")}])
    # A built-in tool, such as web_search_call, has no name and may hold its result.
    if kind.endswith("_call"):
        arguments = first_present(item, ("arguments", "input", "action", "code", "queries"))
        call = ToolCall(as_text(item.get("name") or kind.removesuffix("_call")), as_text(arguments))
        result = first_present(item, ("output", "outputs", "results", "error"))
        return [Message("assistant", "", (call,)), *([Message("tool", as_text(result))] if result else [])]
    return [Message(as_text(kind)[:40], as_text(without(item, "type")))]


def _goes_on(turn: Message, message: Message) -> bool:
    """A turn is reasoning, text and calls. Text or reasoning after its text begins another."""
    if not turn.role == message.role == "assistant":
        return False
    return not (turn.content and (message.content or message.reasoning))


def _merged(turn: Message, more: Message) -> Message:
    return Message(
        turn.role,
        turn.content + more.content,
        turn.tool_calls + more.tool_calls,
        turn.images + more.images,
        "\n".join(filter(None, (turn.reasoning, more.reasoning))) or None,
    )
