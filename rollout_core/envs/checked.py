"""What an environment returns, checked and copied into plain values that it cannot go on changing."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from rollout_core.envs.protocol import StepResult
from rollout_core.episode import Message, ToolCall
from rollout_core.errors import LensError
from rollout_core.text import shorten

FAILURES = (Exception, SystemExit)  # a scorer that evaluates the answer may be told to exit
_LARGEST_REWARD = 1e100  # the squares of larger ones could not be summed


def describe(error: BaseException) -> str:
    return shorten(str(error) if isinstance(error, LensError) else f"{type(error).__name__}: {error}", 500)


def checked_action(action: object) -> str:
    if not isinstance(action, str):
        raise TypeError(f"an action must be text, not {type(action).__name__}")
    return _text(action)


def checked_messages(messages: Iterable[Message]) -> tuple[Message, ...]:
    checked = []
    for message in messages:
        if not (isinstance(message, Message) and isinstance(message.content, str)):
            raise TypeError(f"expected a Message with text in it, not {shorten(repr(message), 60)}")
        as_it_is = type(message) is Message and type(message.content) is type(message.role) is str
        if not as_it_is or message.tool_calls or message.images:
            message = Message(_text(message.role), _text(message.content), _calls(message.tool_calls))
        checked.append(message)
    return tuple(checked)


def checked_result(result: StepResult) -> StepResult:
    if not isinstance(result, StepResult):
        raise TypeError(f"step must return a StepResult, not {type(result).__name__}")
    reward, parts = float(result.reward), {}
    for name, value in result.parts.items():
        parts[name if type(name) is str else _text(name)] = float(value)
    if not abs(reward) + sum(map(abs, parts.values())) < _LARGEST_REWARD:
        raise ValueError(f"the reward is not a finite number of a usable size: {reward}, with parts {parts}")
    return StepResult(
        messages=checked_messages(result.messages),
        reward=reward,
        terminated=bool(result.terminated),
        truncated=bool(result.truncated),
        success=_verdict(result.success),
        valid=bool(result.valid),
        tool_calls=_calls(result.tool_calls),
        reason=None if result.reason is None else _text(result.reason),
        parts=parts,
    )


def plain(value: Any) -> Any:
    """A copy in strict JSON values. Whatever JSON lacks is written as text."""
    if value is None or type(value) in (str, bool, int):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    return _text(value)


def _verdict(success: Any) -> bool | None:
    """A share of the way, or NaN, is neither a win nor a loss."""
    if success is None or isinstance(success, bool):
        return success
    is_share = isinstance(success, Real) and (0 < float(success) < 1 or math.isnan(success))
    return None if is_share else bool(success)


def _calls(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    return tuple([ToolCall(plain(name), plain(arguments)) for name, arguments in calls]) if calls else ()


def _text(value: object) -> str:
    """Of a member of a string enumeration, `str` would give the name and not the value."""
    return str.__str__(value) if isinstance(value, str) else str(value)
