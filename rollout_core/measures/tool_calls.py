"""The tools that an episode called and the actions that it took, however the dump writes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from rollout_core.episode import Episode, Message, ToolCall, Turn
from rollout_core.formats.dialects.call_ids import call_answered
from rollout_core.measures.tool_failures import failure_in
from rollout_core.text import encodable, shorten

UNREADABLE = "(unreadable call)"
_MOST_TOOLS = 64  # in one episode

# A call that was cut off, or never closed, runs to the next call or the end.
_CALL_OPENING = re.compile(r"<(tool_call|function_call)>|<(search|python)>(?=.{0,9999}?</\2>)", re.DOTALL)
_NAMED_CALL = re.compile(r"<(?:function=|invoke name=\")([\w.:/-]{1,80})\"?>")
_MAY_OPEN_A_CALL = re.compile("<(?:tool_call|function|search|python|invoke)")  # either of those, in one scan
_NAME = re.compile(
    r"""\s*(?:([\w.:/-]{1,80})\s*(?:\(|\{|<arg_key>|$)|.{0,2000}?["']name["']\s*:\s*["']([^"'\n]{1,80})["'])""",
    re.DOTALL,
)
_RESULT_OPENING = re.compile(r"<(tool_response|tool_result|information)>")
_ACTION_NAME = re.compile(r"\s*(?:([^\W\d][\w-]{0,39})\s*(?:[\[(]|$)|(\d{1,2})$)")


@dataclass(slots=True)
class ToolUse:
    """Of one tool in one episode."""

    name: str
    calls: int = 0
    repeats: int = 0  # calls just like the one before
    judged: int = 0  # calls whose result the dump holds
    failed: int = 0
    message: str | None = None  # of the first failure


def tool_uses(episode: Episode, turns: Sequence[tuple[Message, Turn]]) -> list[ToolUse]:
    """`turns` are the episode's played turns."""
    uses: dict[str, ToolUse] = {}
    previous: object = None
    position = 0
    for reply, record in turns:
        calls = reply.tool_calls or _written_calls(reply.content)
        results: dict[int, str] = {}
        if calls:
            while episode.messages[position] is not reply:
                position += 1
            position += 1
            results = _results_by_call(episode.messages, position, len(calls))
        elif record.actions:
            calls = _actions(record.actions, episode.env)
        for number, call in enumerate(calls):
            name = shorten(encodable(call.name), 80) or UNREADABLE
            if name in uses or len(uses) < _MOST_TOOLS:
                use = uses.setdefault(name, ToolUse(name))
                use.calls += 1
                # Going the same way twice in a maze is no repeat, so only calls with arguments count.
                use.repeats += call == previous and bool(call.arguments)
                if number in results:
                    failure = failure_in(results[number])
                    use.judged += 1
                    use.failed += failure is not None
                    use.message = use.message or failure
            previous = call
    return list(uses.values())


def _written_calls(text: str) -> Sequence[ToolCall]:
    if "<" not in text or not _MAY_OPEN_A_CALL.search(text):
        return ()
    if named := list(_NAMED_CALL.finditer(text)):
        return [ToolCall(match[1], body.partition("</")[0]) for match, body in _bodies(text, named)]
    calls = []
    for match, rest in _bodies(text, list(_CALL_OPENING.finditer(text))):
        body, closed, _ = rest.partition(f"</{match[1] or match[2]}>")
        if match[2]:
            calls.append(ToolCall(match[2], body.strip()))
        # An open tag in the middle of a line is the model speaking of the tag.
        elif closed or body.lstrip().startswith("{") or text[match.start() - 1 : match.start()] in ("", "\n"):
            calls += _parsed_calls(body.strip())
    return calls


def _bodies(text: str, openings: Sequence[re.Match[str]]) -> Iterator[tuple[re.Match[str], str]]:
    stops = [*(match.start() for match in openings[1:]), len(text)]
    return ((match, text[match.end() : stop]) for match, stop in zip(openings, stops, strict=False))


def _parsed_calls(body: str) -> list[ToolCall]:
    try:
        parsed: Any = orjson.loads(body)
    except orjson.JSONDecodeError:
        parsed = None
    items = parsed if isinstance(parsed, list) else [parsed]
    if items and all(isinstance(item, dict) and isinstance(item.get("name"), str) for item in items):
        return [ToolCall(item["name"], str(item)) for item in items]
    match = _NAME.match(body)
    return [ToolCall(match[1] or match[2] if match else "", body)]


def _results_by_call(messages: Sequence[Message], start: int, calls: int) -> dict[int, str]:
    """What came back between one reply and the next: by its ids, or else in order."""
    in_order = _tagged_results(messages[start - 1].content)  # some trainers splice results into the reply
    by_id: dict[int, str] = {}
    for position in range(start, len(messages)):
        message = messages[position]
        if message.role == "assistant":
            break
        own = _tagged_results(message.content) or [message.content] * (message.role == "tool")
        in_order += own
        if own and (call := call_answered(message)) is not None:
            by_id[call] = own[0]
    # One message may answer several calls, and then which of them failed is unknown.
    return by_id or (dict(enumerate(in_order)) if len(in_order) >= calls else {})


def _tagged_results(text: str) -> list[str]:
    openings = list(_RESULT_OPENING.finditer(text))
    return [body.partition(f"</{match[1]}>")[0] for match, body in _bodies(text, openings)]


def _actions(actions: Sequence[Any], env: str | None) -> list[ToolCall]:
    """`search[red shoes]` is the action search. Free text, such as an answer, is no action with a name.

    A number means something else in each environment.
    """
    calls, within = [], f" of {env}" if env else ""
    for action in actions:
        if isinstance(action, str | int) and (match := _ACTION_NAME.match(text := str(action))):
            calls.append(ToolCall(match[1] or f"action {match[2]}{within}", text[match.end() :]))
    return calls
