"""Chats decoded without their special tokens, in which only the names of the roles survive."""

import re

from rollout_core.episode import Message

_ON_OWN_LINE = re.compile(r"(?:^|\n)(system|user|assistant|tool|model)\n")
# Llama's template puts no line break before a role, and two after it.
_RUN_ON = re.compile(r"(system|user|assistant|ipython)\n\n")
_ALIASES = {"model": "assistant", "ipython": "tool"}


def split_chat(prompt: str, output: str) -> tuple[list[Message], list[Message]]:
    """The messages of the prompt and of the output, which begins as the assistant's."""
    run_on = prompt.endswith("assistant\n\n") and not prompt.endswith("\nassistant\n\n")
    marker = _RUN_ON if run_on else _ON_OWN_LINE
    asked = _split(marker, prompt, "user")
    if len(asked) > 1 and not asked[0].content:
        del asked[0]
    # What follows the last "assistant" is the template's start of the reply, such as "<think>".
    started = asked.pop().content if asked[-1].role == "assistant" else ""
    replied = _split(marker, output, "assistant") if asked != [Message("user", prompt)] else []
    # A reply may hold a line that is just "user". Only a real exchange hands the turn back.
    exchanged = any(message.role == "assistant" for message in replied[1:])
    if not replied or not (exchanged or "<tool_response>" in output):
        replied = [Message("assistant", output)]
    if started:
        replied[0] = Message("assistant", started + replied[0].content)
    return asked, replied


def _split(marker: re.Pattern[str], text: str, first_role: str) -> list[Message]:
    pieces = marker.split(text)
    messages = [Message(first_role, pieces[0])]
    for role, content in zip(pieces[1::2], pieces[2::2], strict=True):
        messages.append(Message(_ALIASES.get(role, role), content))
    return messages
