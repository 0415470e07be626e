"""The chat of an ART trajectory, kept as messages and choices, or as its exchanges with a model's API."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rollout_core.episode import Message, TokenValues
from rollout_core.formats.dialects.calls import joined
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, opening
from rollout_core.formats.dialects.responses import request_messages, response_messages
from rollout_core.formats.dialects.templated import split_templated
from rollout_core.values import as_list, as_mapping, as_number

_LIMITS = ("length", "max_tokens", "max_output_tokens")

_Object = Mapping[str, Any]


class TrajectoryChat(NamedTuple):
    prompt: Sequence[Message]
    messages: list[Message]
    turns: int
    truncated: bool | None
    tokens: TokenValues | None


class _History(NamedTuple):
    asked: Sequence[Message]
    rest: Sequence[Message]
    turns: int
    choices: Sequence[_Object] = ()
    finish_reason: Any = None


def chat_of(trajectory: _Object, *, with_tokens: bool) -> TrajectoryChat:
    histories = list(_exchanges(as_mapping(trajectory.get("exchanges"))))
    for kept in (trajectory, *map(as_mapping, as_list(trajectory.get("additional_histories")))):
        items = kept.get("messages_and_choices") or (None if histories else kept.get("messages"))
        if listed := as_list(items):
            histories.append(_history(listed))
    reasons = [history.finish_reason for history in histories if history.finish_reason]
    return TrajectoryChat(
        histories[0].asked if histories else (),
        joined([*history.asked, *history.rest] for history in histories),
        sum(history.turns for history in histories),
        reasons[-1] in _LIMITS if reasons else None,
        _tokens([choice for history in histories for choice in history.choices]) if with_tokens else None,
    )


def _history(items: Sequence[Any]) -> _History:
    """The model's own turns are choices. An assistant's plain message is a worked example, or a quotation."""
    own = [
        at
        for at, item in enumerate(map(as_mapping, items))
        if "finish_reason" in item or item.get("trainable")
    ]
    if not own:
        messages = as_messages(items)
        asked = opening(messages)
        return _History(asked, messages[len(asked) :], model_turns(messages))
    choices = [items[at] for at in own]
    asked, rest = as_messages(items[: own[0]]), as_messages(items[own[0] :], "assistant")
    return _History(asked, rest, len(own), choices, choices[-1].get("finish_reason"))


def _exchanges(by_api: _Object) -> Iterator[_History]:
    calls = [(api, as_mapping(call)) for api, made in by_api.items() for call in as_list(made)]
    for api, call in sorted(calls, key=lambda pair: as_text(pair[1].get("start_time"))):
        request, response = as_mapping(call.get("request")), as_mapping(call.get("response"))
        choices = list(map(as_mapping, as_list(response.get("choices"))[:1]))
        reason = choices[0].get("finish_reason") if choices else response.get("stop_reason")
        if api == "responses":
            asked, replied = request_messages(request), response_messages(as_list(response.get("output")))
            reason = as_mapping(response.get("incomplete_details")).get("reason") or response.get("status")
        elif api == "completions":
            said = "".join(as_text(choice.get("text")) for choice in choices)
            asked, replied = split_templated(as_text(request.get("prompt")), said)
        else:
            system = [{"role": "system", "content": request["system"]}] if request.get("system") else []
            asked = as_messages([*system, *as_list(request.get("messages"))])
            replied = as_messages(choices if api == "chat_completions" else [response], "assistant")
        yield _History(asked, replied, 1, choices, reason)


def _tokens(choices: Sequence[_Object]) -> TokenValues | None:
    """The model's own tokens, one turn after another. vLLM may spell each as token_id:123."""
    entries = [
        as_mapping(entry)
        for choice in choices
        for entry in as_list(as_mapping(choice.get("logprobs")).get("content"))
    ]
    if not entries:
        return None
    texts = [as_text(entry.get("token")) for entry in entries]
    values = {"logprobs": [as_number(entry.get("logprob")) for entry in entries]}
    numbers = [text.removeprefix("token_id:") for text in texts if text.startswith("token_id:")]
    if len(numbers) == len(texts) and all(number.isdecimal() and len(number) < 10 for number in numbers):
        return TokenValues(values, ids=list(map(int, numbers)))
    return TokenValues(values, texts=texts)
