"""The transcript of an Inspect sample. Its `events` repeat the chat and add the grader's, so are not read."""

from collections.abc import Mapping
from typing import Any

from rollout_core.episode import Message, TokenValues
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import LONGEST_EPISODE, as_messages, as_text, model_turns
from rollout_core.formats.dialects.tool_results import tool_result
from rollout_core.values import as_list, as_mapping, as_number

_ATTACHMENT = "attachment://"
_UNSHOWN_PARTS = ("audio", "video", "document", "data")
_DEEPEST = 6  # as far as the arguments of a message's tool call


def sample_messages(sample: Mapping[str, Any]) -> list[Message]:
    """A sample that failed early has only its `input`, and some agents leave their reply only in `output`."""
    attachments = _Attachments(as_mapping(sample.get("attachments")))
    written = sample.get("messages") or sample.get("input")
    messages = [
        message
        for item in ([written] if isinstance(written, str) else as_list(written))
        for message in _messages(item, attachments)
    ]
    if not model_turns(messages) and as_mapping(reply := last_choice(sample).get("message")).get("content"):
        messages += _messages(reply, attachments)
    return messages


def last_choice(sample: Mapping[str, Any]) -> Mapping[str, Any]:
    """What the model's last call returned."""
    return as_mapping(next(iter(as_list(as_mapping(sample.get("output")).get("choices"))), None))


def sample_tokens(sample: Mapping[str, Any]) -> TokenValues | None:
    tokens = list(map(as_mapping, as_list(as_mapping(last_choice(sample).get("logprobs")).get("content"))))
    if not tokens:
        return None
    logprobs = [as_number(token.get("logprob")) for token in tokens]
    return TokenValues({"logprobs": logprobs}, texts=[as_text(token.get("token")) for token in tokens])


class _Attachments:
    """Long texts and images, which a sample stores once and may refer to any number of times."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored = stored
        self._characters_left = LONGEST_EPISODE

    def put_into(self, value: Any, depth: int = _DEEPEST) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            text = as_text(self._stored.get(value.removeprefix(_ATTACHMENT), value))
            self._characters_left -= len(text)
            if self._characters_left < 0:
                raise ReadError(f"one episode holds more than {LONGEST_EPISODE:,} characters")
            return text
        if depth and self._stored and isinstance(value, dict):
            return {key: self.put_into(item, depth - 1) for key, item in value.items()}
        if depth and self._stored and isinstance(value, list):
            return [self.put_into(item, depth - 1) for item in value]
        return value


def _messages(item: Any, attachments: _Attachments) -> list[Message]:
    """One message, then the results of the tools that the model's provider ran within it."""
    if not isinstance(item, dict):
        return as_messages([attachments.put_into(item)])
    parts = as_list(item.get("content"))
    written = attachments.put_into({**item, "content": list(map(_shown, parts))} if parts else item)
    messages = as_messages([written])
    if error := as_mapping(written.get("error")):
        said = f"Error ({as_text(error.get('type'))}): {as_text(error.get('message'))}"
        messages[-1] = messages[-1]._replace(content=f"{said}\n{messages[-1].content}".strip())
    for part in map(as_mapping, as_list(written.get("content"))):
        if part.get("type") == "tool_use":
            messages.append(
                tool_result(part.get("error") or part.get("result"), failed=bool(part.get("error")))
            )
    return messages


def _shown(part: Any) -> Any:
    kind = as_mapping(part).get("type")
    return f"[{kind}]" if kind in _UNSHOWN_PARTS else part
