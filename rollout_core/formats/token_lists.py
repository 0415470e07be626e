"""Values for each token, which a dump without tensors holds as plain lists."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.dataproto import Tensor
from rollout_core.episode import TokenValues
from rollout_core.values import as_list, as_number


class SampledCall(NamedTuple):
    """One call to the model, as the dump has it. Each of `values` is as long as the reply."""

    prompt_ids: Any
    reply_ids: Any
    values: Mapping[str, Any]


def as_vector(value: Any) -> Sequence[Any]:
    """A list, or an array of one dimension as a list. Anything else is empty."""
    if isinstance(value, Tensor) and len(value.shape) == 1:
        items: list[Any] = value.array().tolist()
        return items
    return as_list(value)


def as_ids(value: Any) -> Sequence[int]:
    ids = as_vector(value)
    return ids if set(map(type, ids)) == {int} else ()


def lined_up(lists: Mapping[str, Any], prompt_length: int, length: int) -> dict[str, list[float | None]]:
    """Those of `lists` that cover all `length` tokens, or all after the prompt, each made as long as all."""
    values: dict[str, list[float | None]] = {}
    for name, value in lists.items():
        items = as_vector(value)
        if len(items) in (length, length - prompt_length) and (numbers := _numbers(items)):
            values[name] = [None] * (length - len(items)) + numbers
    return values


def _numbers(items: Sequence[Any]) -> list[float | None]:
    """Empty where there is none. A sum shows far sooner than a look at each that all are finite."""
    kinds = set(map(type, items))
    if kinds in ({float}, {int}) and as_number(sum(items)) is not None:
        return list(items)
    numbers = list(map(as_number, items))
    return numbers if numbers.count(None) < len(numbers) else []


def tokens_of_calls(calls: Iterable[SampledCall]) -> TokenValues | None:
    """A prompt that repeats the tokens so far adds only its new ones. Any other follows them whole."""
    ids: list[int] = []
    generated: list[bool] = []
    replies: list[tuple[int, Mapping[str, list[float | None]]]] = []
    chat_start = 0
    for call in calls:
        prompt, reply = list(as_ids(call.prompt_ids)), as_ids(call.reply_ids)
        if not reply:
            continue
        so_far = ids[chat_start:]
        if prompt[: len(so_far)] != so_far:
            chat_start, so_far = len(ids), []
        ids += prompt[len(so_far) :]
        replies.append((len(ids), lined_up(call.values, 0, len(reply))))
        generated += [False] * (len(ids) - len(generated)) + [True] * len(reply)
        ids += reply
    if not ids:
        return None
    values: dict[str, list[float | None]] = {}
    for start, lists in replies:
        for name, numbers in lists.items():
            if name not in values:
                values[name] = [None] * len(ids)
            values[name][start : start + len(numbers)] = numbers
    return TokenValues(values, ids, prompt_length=replies[0][0], generated=generated)
