"""OpenHands' events as a chat. One reply of the model may be several events, one for each tool call.

The older events are actions and observations. Those of the newer SDK name their `kind`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from rollout_core.episode import Message, ToolCall
from rollout_core.formats.dialects.chat import as_images, as_messages, as_text
from rollout_core.formats.dialects.tool_results import tool_result
from rollout_core.values import as_list, as_mapping, first_present, without

Event = Mapping[str, Any]

# Bookkeeping that the model neither wrote nor saw.
_UNSEEN_ACTIONS = ("recall", "change_agent_state", "null", "condensation_request")
_UNSEEN_OBSERVATIONS = ("agent_state_changed", "null")
_RECALLED = ("repo_instructions", "additional_agent_instructions", "conversation_instructions")


def events_in(history: Any) -> list[Event]:
    """The oldest histories are pairs of an action and its observation."""
    return [
        event for item in as_list(history) for event in as_list(item) or [item] if isinstance(event, dict)
    ]


def event_messages(events: Sequence[Event]) -> list[Message]:
    messages: list[Message] = []
    calls_shown: set[tuple[str, str]] = set()  # of the last reply: its id with those of its later calls
    reply_id, reply_at = None, 0
    for event in events:
        if event.get("kind") == "ActionEvent":
            reply = _typed_action(event)
            if reply_id and event.get("llm_response_id") == reply_id and reply_at == len(messages) - 1:
                messages[-1] = messages[-1]._replace(tool_calls=messages[-1].tool_calls + reply.tool_calls)
            else:
                reply_id, reply_at = event.get("llm_response_id"), len(messages)
                messages.append(reply)
        elif "kind" in event:
            messages += _typed(event)
        elif "action" in event:
            messages += _action(event, calls_shown)
        else:
            messages += _observation(event)
    return messages


def _action(event: Event, calls_shown: set[tuple[str, str]]) -> list[Message]:
    action, arguments = as_text(event["action"]), as_mapping(event.get("args"))
    speaker = "assistant" if event.get("source") == "agent" else "user"
    call = as_mapping(event.get("tool_call_metadata"))
    response = as_mapping(call.get("model_response"))
    reply = as_mapping(as_mapping(next(iter(as_list(response.get("choices"))), None)).get("message"))
    if action in _UNSEEN_ACTIONS:
        return []
    if reply:
        response_id = as_text(response.get("id"))
        if (this_call := (response_id, as_text(call.get("tool_call_id")))) in calls_shown:
            calls_shown.remove(this_call)
            return []
        calls_shown.clear()
        later = as_list(reply.get("tool_calls"))[1:]
        calls_shown.update((response_id, as_text(as_mapping(item).get("id"))) for item in later)
        thought = None if action == "think" else arguments.get("thought")  # there it is the call's argument
        return as_messages([{**reply, "role": "assistant", "content": reply.get("content") or thought}])
    if action in ("system", "message"):
        text = as_text(arguments.get("content") or event.get("message"))
        return [
            Message(
                "system" if action == "system" else speaker,
                text,
                images=as_images(arguments.get("image_urls")),
            )
        ]
    if action == "condensation":
        return _summary(arguments.get("summary"))
    made = ToolCall(action, as_text(without(arguments, "thought")))
    return [Message(speaker, as_text(arguments.get("thought")), (made,))]


def _observation(event: Event) -> list[Message]:
    kind, extras = event.get("observation"), as_mapping(event.get("extras"))
    if kind is None or kind in _UNSEEN_OBSERVATIONS:
        return []
    if kind == "recall":
        knowledge = [as_mapping(item).get("content") for item in as_list(extras.get("microagent_knowledge"))]
        texts = [event.get("content"), *map(extras.get, _RECALLED), *knowledge]
        return [Message("user", "\n\n".join(as_text(text) for text in texts if text))]
    shell = as_mapping(extras.get("metadata"))  # a command's exit code is in the suffix
    text = as_text(shell.get("prefix")) + as_text(event.get("content")) + as_text(shell.get("suffix"))
    images = as_images([extras.get("screenshot"), *as_list(extras.get("image_urls"))])
    return [tool_result(text, failed=kind == "error")._replace(images=images)]


def _typed_action(event: Event) -> Message:
    call = event.get("tool_call") or {"name": event.get("tool_name"), "arguments": event.get("action")}
    return _typed_message(
        {**event, "role": "assistant", "content": event.get("thought"), "tool_calls": [call]}
    )


def _typed(event: Event) -> list[Message]:
    kind = event["kind"]
    if kind == "SystemPromptEvent":
        parts = [event.get("system_prompt"), event.get("dynamic_context")]
        return [_typed_message({"role": "system", "content": [part for part in parts if part]})]
    if kind == "MessageEvent":
        written = as_mapping(event.get("llm_message"))
        content = [*_parts(written.get("content")), *as_list(event.get("extended_content"))]
        return [_typed_message({"role": event.get("source"), **written, "content": content})]
    if kind == "ObservationEvent":
        seen = as_mapping(event.get("observation"))
        content = first_present(seen, ("content", "output", "text", "message"))
        message = _typed_message({"role": "tool", "content": as_text(seen) if content is None else content})
        return [
            tool_result(message.content, failed=seen.get("is_error") is True)._replace(images=message.images)
        ]
    if kind in ("AgentErrorEvent", "UserRejectObservation"):
        return [tool_result(first_present(event, ("error", "rejection_reason")), failed=True)]
    return _summary(event.get("summary")) if kind == "Condensation" else []


def _typed_message(written: Event) -> Message:
    parts = _parts(written.get("content"))
    urls = [url for part in parts for url in as_list(as_mapping(part).get("image_urls"))]
    thoughts = [as_mapping(block).get("thinking") for block in as_list(written.get("thinking_blocks"))]
    thoughts += as_list(as_mapping(written.get("responses_reasoning_item")).get("summary"))
    chat = {
        "role": written.get("role"),
        "content": [part for part in parts if "image_urls" not in as_mapping(part)] or "",
        "tool_calls": written.get("tool_calls"),
        "reasoning_content": written.get("reasoning_content")
        or "\n".join(map(as_text, filter(None, thoughts))),
    }
    return as_messages([chat])[-1]._replace(images=as_images(urls))


def _parts(content: Any) -> Sequence[Any]:
    return as_list(content) or ([content] if content else [])


def _summary(text: Any) -> list[Message]:
    return [Message("system", f"[Earlier turns were condensed to this]\n{as_text(text)}")] if text else []
