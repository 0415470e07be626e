"""What a tool answered, for harnesses that keep a failure apart from its text."""

from typing import Any

from rollout_core.episode import Message
from rollout_core.formats.dialects.chat import as_failure, as_messages, as_text


def tool_result(content: Any, *, failed: bool = False) -> Message:
    """`content` is text or parts."""
    message = as_messages([{"role": "tool", "content": content or as_text(content)}])[-1]
    return message._replace(content=as_failure(message.content)) if failed else message
