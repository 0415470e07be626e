"""Chats decoded without their special tokens, in which only the names of the roles survive."""

import re
from typing import NamedTuple

from rollout_core.episode import Message

# A pattern that begins with a fixed character is searched for many times faster than one with `^|\n`.
_ON_OWN_LINE = re.compile(r"\n(system|user|assistant|tool|model)\n")
_ROLE_LINES = ("system\n", "user\n", "assistant\n", "tool\n", "model\n")
# Llama's template puts no line break before a role, and two after it.
_RUN_ON = re.compile(r"(system|user|assistant|ipython)\n\n")
_ALIASES = {"model": "assistant", "ipython": "tool"}


class StrippedPrompt(NamedTuple):
    messages: list[Message]
    started: str  # the template's start of the reply, such as "<think>"
    has_roles: bool  # False where the prompt is plain text
    is_run_on: bool


def find_role(text: str) -> object:
    """Something true if a role's name stands on a line of its own."""
    return _ON_OWN_LINE.search(text) or text.startswith(_ROLE_LINES)


def split_chat(prompt: str, output: str) -> tuple[list[Message], list[Message]]:
    """The messages of the prompt and of the output, which begins as the assistant's."""
    asked = split_prompt(prompt)
    return asked.messages, split_reply(asked, output)


def split_prompt(prompt: str) -> StrippedPrompt:
    run_on = prompt.endswith("assistant\n\n") and not prompt.endswith("\nassistant\n\n")
    asked = _split(prompt, "user", run_on)
    if len(asked) == 1:
        return StrippedPrompt(asked, "", False, False)
    if not asked[0].content:
        del asked[0]
    started = asked.pop().content if asked[-1].role == "assistant" else ""
    return StrippedPrompt(asked, started, True, run_on)


def split_reply(prompt: StrippedPrompt, output: str) -> list[Message]:
    if prompt.has_roles and ("assistant\n" in output or "model\n" in output or "<tool_response>" in output):
        first, *later = _split(output, "assistant", prompt.is_run_on)
        # A reply may hold a line that is just "user". Only a real exchange hands the turn back.
        if any(message.role == "assistant" for message in later) or "<tool_response>" in output:
            return [Message("assistant", prompt.started + first.content), *later]
    return [Message("assistant", prompt.started + output)]


def _split(text: str, first_role: str, run_on: bool) -> list[Message]:
    if run_on:
        pieces = _RUN_ON.split(text)
    else:
        pieces = _ON_OWN_LINE.split("\n" + text if text.startswith(_ROLE_LINES) else text)
    messages = [Message(first_role, pieces[0])]
    for position in range(1, len(pieces), 2):
        role = pieces[position]
        messages.append(Message(_ALIASES.get(role, role), pieces[position + 1]))
    return messages
