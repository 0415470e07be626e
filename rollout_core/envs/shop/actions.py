"""The JSON text of an action, read and written."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from rollout_core.episode import ToolCall


class FormatError(ValueError):
    """The text is not an action."""


class Call(NamedTuple):
    name: str
    args: Any


class Answer(NamedTuple):
    done: bool = False
    recommended_product_ids: Sequence[str] = ()
    selected_order_id: str | None = None
    selected_line_id: str | None = None
    order_status: str | None = None
    policy_answer: str | float | None = None
    subgoal_answers: Sequence["Answer | None"] = ()


class Action(NamedTuple):
    message: str
    calls: Sequence[Call]
    answer: Answer | None

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple([ToolCall(call.name, to_json(call.args)) for call in self.calls])


_ANSWER_TYPES = (
    ("done", (bool,)),
    ("recommended_product_ids", (list,)),
    ("selected_order_id", (str,)),
    ("selected_line_id", (str,)),
    ("order_status", (str,)),
    ("policy_answer", (str, int, float)),
    ("subgoal_answers", (list,)),
)


def to_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def write_action(message: str, calls: Sequence[Call] = (), answer: Mapping[str, Any] | None = None) -> str:
    action: dict[str, Any] = {"assistant_message": message}
    if calls:
        action["tool_calls"] = [call._asdict() for call in calls]
    if answer is not None:
        action["answer"] = answer
    return to_json(action)


def action_with_calls(text: str, calls: Sequence[ToolCall]) -> str:
    """The action of a model that made its calls natively. Its text is an action, a message, or nothing."""
    written = _json_or_text(text)
    action = written if isinstance(written, dict) else {"assistant_message": text.strip()}
    native = [Call(name, _json_or_text(arguments)) for name, arguments in calls]
    own = _read_calls(action.get("tool_calls"))
    action["tool_calls"] = [call._asdict() for call in (*own, *(x for x in native if x not in own))]
    action["assistant_message"] = action.get("assistant_message") or "One moment."
    return json.dumps(action, ensure_ascii=False)


def _json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def read_action(text: str) -> Action:
    try:
        # orjson refuses NaN, infinities and lone surrogates. It reads deeper nesting than it writes, and
        # arguments are written back in tool results, so writing is tried here.
        action = orjson.loads(text)
        orjson.dumps(action)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        raise FormatError("the action is not valid JSON") from None
    if not isinstance(action, dict):
        raise FormatError("the action is not a JSON object")
    message = action.get("assistant_message")
    if message is None or not str(message).strip():
        raise FormatError("assistant_message is missing or empty")
    answer = action.get("answer")
    has_answer = isinstance(answer, dict) and answer.get("env") is not None
    return Action(
        str(message), _read_calls(action.get("tool_calls")), _read_answer(answer) if has_answer else None
    )


def _read_calls(calls: Any) -> list[Call]:
    return [
        Call(str(call["name"]), {} if call.get("args") is None else call["args"])
        for call in (calls if isinstance(calls, list) else ())
        if isinstance(call, dict) and call.get("name")
    ]


def _read_answer(answer: Any) -> Answer:
    if not isinstance(answer, dict):
        raise FormatError("subgoal_answers must hold objects or nulls")
    fields = {}
    for name, types in _ANSWER_TYPES:
        if (value := answer.get(name)) is not None:
            if type(value) not in types:
                raise FormatError(f"{name} has the wrong type")
            fields[name] = value
    if not all(isinstance(item, str) for item in fields.get("recommended_product_ids", ())):
        raise FormatError("recommended_product_ids must hold text")
    parts = [None if part is None else _read_answer(part) for part in fields.pop("subgoal_answers", ())]
    return Answer(**fields, subgoal_answers=parts)
