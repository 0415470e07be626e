"""Which call a result answers. Parallel calls may finish in any order, and then only their ids tell."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from rollout_core.episode import Message

_MOST_CALLS = 1000  # in one turn; each result is looked for among them


class _TiedResult(Message):
    """Equal to the plain message, so that links and keys stay as they are."""

    call: int | None = None


def tied(result: Message, call_id: Any, call_ids: Sequence[Any]) -> Message:
    """`call_ids` are those of the turn before. An id that is missing or repeated tells nothing."""
    if not isinstance(call_id, str | int) or not 1 < len(call_ids) <= _MOST_CALLS:
        return result
    places = [at for at, own in enumerate(call_ids) if isinstance(own, str | int) and own == call_id]
    if len(places) != 1:
        return result
    result = _TiedResult(*result)
    result.call = places[0]
    return result


def call_answered(message: Message) -> int | None:
    """A position among the calls of the turn before, where ids tell it."""
    return message.call if isinstance(message, _TiedResult) else None


def in_call_order(messages: Iterable[Message]) -> list[Message]:
    """For writing a chat without ids, in which only their order ties results to calls."""
    runs = groupby(messages, lambda message: call_answered(message) is None)
    return [result for _, run in runs for result in sorted(run, key=lambda each: call_answered(each) or 0)]
