"""A model's reply, the same however the server lays it out."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rollout_core.episode import ToolCall
from rollout_core.models.failures import RequestError

_BROKEN_OFF = ("abort", "error", "content_filter")  # finish reasons that come with status 200
_OPEN, _CLOSE = "<think>", "</think>"
_FENCE = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_STARTS = 200  # trying each brace of a babbling reply would take quadratic time
_WORD = re.compile(r"\w+")


class TokenUsage(NamedTuple):
    prompt_tokens: int
    completion_tokens: int | None = None


class Reply(NamedTuple):
    text: str  # the answer, without the reasoning; empty if the model spent all its tokens thinking
    reasoning: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()  # native ones
    cut: bool = False  # it ended at the length limit
    usage: TokenUsage | None = None
    dropped_context: bool = False  # the server counted fewer tokens than what was sent can have
    content: str = ""  # exactly as the server sent it, with any inline reasoning

    def json_objects(self) -> list[dict[str, Any]]:
        """Those in the answer, whatever prose or fences surround them, but none that a broken one quotes."""
        found: list[dict[str, Any]] = []
        end, after_a_broken_one = 0, False
        for _ in range(_MOST_STARTS):
            start = _OBJECT_START.search(self.text, end)
            if start is None:
                break
            try:
                value, end = json.JSONDecoder(strict=False).raw_decode(self.text, start.start())
            except (ValueError, RecursionError):
                end, after_a_broken_one = start.end(), True
                continue
            if not (after_a_broken_one and self.text.count("}", end) > self.text.count("{", end)):
                found.append(value)
        return found


def read_reply(body: object, sent: str) -> Reply:
    """`body` is the server's JSON, and `sent` all the text of the request's messages."""
    choices = _mapping(body).get("choices")
    if not isinstance(choices, list) or not choices:
        raise _malformed("holds no completion")
    choice = _mapping(choices[0])
    if choice.get("finish_reason") in _BROKEN_OFF:
        raise RequestError(f"the request failed: the server broke off its reply ({choice['finish_reason']})")
    message = choice.get("message")
    if not isinstance(message, dict):
        raise _malformed("holds no text")
    content = _content(message.get("content"))
    apart = message.get("reasoning_content") or message.get("reasoning")
    reasoning, text = split_reasoning(content, apart if isinstance(apart, str) else None)
    usage = _usage(_mapping(_mapping(body).get("usage")))
    return Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=_tool_calls(message.get("tool_calls")),
        cut=choice.get("finish_reason") == "length",
        usage=usage,
        dropped_context=usage is not None and usage.prompt_tokens < fewest_tokens(sent),
        content=content,
    )


def split_reasoning(content: str, apart: str | None = None) -> tuple[str | None, str]:
    """The reasoning and the answer. Some templates put `<think>` in the prompt, so only its end returns."""
    before, closed, after = content.partition(_CLOSE)
    if before.lstrip().startswith(_OPEN):
        inline, text = before.lstrip().removeprefix(_OPEN), after.lstrip()
    elif closed and not apart and _OPEN not in before and not _is_json(content):
        inline, text = before, after.lstrip()
    else:
        inline, text = "", content.lstrip() if apart else content
    thoughts = [thought.strip() for thought in (apart or "", inline)]
    return "\n\n".join(filter(None, thoughts)) or None, text


def fewest_tokens(text: str) -> int:
    """A floor for any tokenizer: prose takes over one token a word, and about one in four characters."""
    return int(0.8 * min(len(_WORD.findall(text)), len(text) / 5))


def _is_json(text: str) -> bool:
    """An answer in JSON may quote the tag."""
    fenced = _FENCE.fullmatch(text)
    try:
        json.loads(fenced[1] if fenced else text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _content(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    parts = content if isinstance(content, list) else []
    texts = [text for part in parts if isinstance(text := _mapping(part).get("text"), str)]
    if not texts:
        raise _malformed("holds no text")
    return "".join(texts)


def _tool_calls(calls: object) -> tuple[ToolCall, ...]:
    found = []
    for call in calls if isinstance(calls, list) else ():
        function = _mapping(_mapping(call).get("function"))
        name, arguments = function.get("name"), function.get("arguments") or "{}"
        if isinstance(name, str):
            found.append(ToolCall(name, arguments if isinstance(arguments, str) else json.dumps(arguments)))
    return tuple(found)


def _usage(usage: Mapping[str, Any]) -> TokenUsage | None:
    prompt, completion = usage.get("prompt_tokens"), usage.get("completion_tokens")
    if not isinstance(prompt, int) or prompt <= 0:  # servers that do not count say 0
        return None
    return TokenUsage(prompt, completion if isinstance(completion, int) else None)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _malformed(how: str) -> RequestError:
    return RequestError(f"the request failed: the server's reply {how}")
