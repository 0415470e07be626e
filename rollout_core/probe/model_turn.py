"""From a model's reply to the action that it means, however the server laid the reply out."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from rollout_core.envs.protocol import EnvSpec
from rollout_core.episode import Message, ToolCall
from rollout_core.models.reply import Reply
from rollout_core.probe.record import Record, ReplyNotes

_OPEN, _CLOSE = "<think>", "</think>"
_GAP = re.compile(r"</think>(\s*)<")
_RUNS = re.compile(r"(.)\1+", re.DOTALL)
_MOST_CHARACTERS_PER_TOKEN = 6.5  # prose takes about 4.5, and JSON about 3
_SLACK = 16  # tokens


def action_of(reply: Reply, spec: EnvSpec, opening: Sequence[Message]) -> str:
    """The reasoning is part of it only where the environment asks for <think> tags."""
    text = reply.text
    if reply.tool_calls:
        text = (spec.action_with_calls or _with_tagged_calls)(text, reply.tool_calls)
    prompt = "\n".join(message.content for message in opening)
    wants_tags = _OPEN in prompt if spec.think_tags is None else spec.think_tags
    has_thought = reply.reasoning is not None or reply.text != reply.content
    if not wants_tags or not has_thought or text.startswith(_OPEN):
        return text
    example = _GAP.search(prompt)
    return f"{_OPEN}{reply.reasoning or ''}{_CLOSE}{example[1] if example else ''}{text}"


def notes_on(reply: Reply, action: str, record: Record) -> ReplyNotes:
    """`record` is the episode before this turn."""
    prompt_tokens, completion_tokens = reply.usage or (None, None)
    in_action = action.startswith(f"{_OPEN}{reply.reasoning}{_CLOSE}")
    return ReplyNotes(
        reasoning=None if in_action else reply.reasoning,
        cut=reply.cut,
        dropped_context=reply.dropped_context or _grew_too_little(prompt_tokens, record),
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
    )


def _grew_too_little(prompt_tokens: int | None, record: Record) -> bool:
    """Each request holds the last one and the environment's answer, so its count must grow by that much."""
    before = record.replies[-1].prompt_tokens if record.replies else None
    if prompt_tokens is None or before is None:
        return False
    added = _RUNS.sub(r"\1", "".join(message.content for message in record.turns[-1].result.messages))
    return prompt_tokens + _SLACK < before + len(added) / _MOST_CHARACTERS_PER_TOKEN


def _with_tagged_calls(text: str, calls: Sequence[ToolCall]) -> str:
    """As the model wrote them, in the commonest template, before the server took them out."""
    lines = [text.rstrip()] if text.strip() else []
    for name, arguments in calls:
        call = {"name": name, "arguments": arguments}
        with suppress(ValueError, RecursionError):
            call["arguments"] = json.loads(arguments)
        lines.append(f"<tool_call>\n{json.dumps(call, ensure_ascii=False)}\n</tool_call>")
    return "\n".join(lines)
