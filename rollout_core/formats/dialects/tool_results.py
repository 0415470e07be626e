"""What a tool answered, for harnesses that keep a failure apart from its text."""

from typing import Any

from rollout_core.episode import Message
from rollout_core.formats.dialects.chat import as_messages, as_text


def tool_result(content: Any, *, failed: bool = False) -> Message:
    """`content` is text or parts. A failure is said in the text, where readers and searches will find it."""
    message = as_messages([{"role": "tool", "content": content or as_text(content)}])[-1]
    if failed and not message.content.lstrip().lower().startswith("error"):
        return message._replace(content=f"Error: {message.content}")
    return message
