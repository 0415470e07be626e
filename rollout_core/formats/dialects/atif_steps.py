"""The Agent Trajectory Interchange Format, in which a step holds a turn, its calls and their results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.episode import Image, Message, TokenValues, ToolCall
from rollout_core.formats.dialects.call_ids import tied
from rollout_core.formats.dialects.chat import as_messages, as_text
from rollout_core.values import as_list, as_mapping, as_number

Step = Mapping[str, Any]


def step_messages(step: Step, images: Mapping[str, Image]) -> list[Message]:
    """`images` has those that were found, by the path that the step gives."""
    calls = [
        ToolCall(as_text(call.get("function_name")), as_text(call.get("arguments")))
        for call in map(as_mapping, as_list(step.get("tool_calls")))
    ]
    said = _message(step.get("source"), step.get("message"), images)
    reasoning = as_text(step.get("reasoning_content")) or None
    call_ids = [as_mapping(call).get("tool_call_id") for call in as_list(step.get("tool_calls"))]
    results = [
        tied(_message("tool", result["content"], images), result.get("source_call_id"), call_ids)
        for result in _results(step)
    ]
    return [said._replace(tool_calls=tuple(calls), reasoning=reasoning), *results]


def image_paths(step: Step) -> Iterator[str]:
    for content in [step.get("message"), *(result["content"] for result in _results(step))]:
        yield from (_path(part) for part in map(as_mapping, as_list(content)) if part.get("type") == "image")


def step_tokens(steps: Sequence[Step]) -> TokenValues | None:
    """Those that the model wrote, over all its turns."""
    ids: list[int] = []
    logprobs: list[float | None] = []
    for step in steps:
        metrics = as_mapping(step.get("metrics"))
        written, values = as_list(metrics.get("completion_token_ids")), as_list(metrics.get("logprobs"))
        if all(type(token) is int for token in written):
            ids += written
            logprobs += map(as_number, values) if len(values) == len(written) else [None] * len(written)
    known = any(value is not None for value in logprobs)
    return TokenValues({"logprobs": logprobs} if known else {}, ids=ids) if ids else None


def _results(step: Step) -> list[Mapping[str, Any]]:
    """One that only names a subagent's trajectory has no content."""
    results = map(as_mapping, as_list(as_mapping(step.get("observation")).get("results")))
    return [result for result in results if result.get("content") is not None]


def _message(role: Any, content: Any, images: Mapping[str, Image]) -> Message:
    texts, found = [], []
    for part in as_list(content) or [content or ""]:
        block = as_mapping(part)
        if block.get("type") in ("image", "audio"):
            texts.append(f"[{block['type']}: {_path(block)[:200]}]")
            found += [images[_path(block)]] if _path(block) in images else []
        else:
            texts.append(as_text(block.get("text", part)))
    return as_messages([{"role": role, "content": "\n".join(texts)}])[0]._replace(images=tuple(found))


def _path(part: Mapping[str, Any]) -> str:
    return as_text(as_mapping(part.get("source")).get("path"))
