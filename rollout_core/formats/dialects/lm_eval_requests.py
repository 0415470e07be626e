"""What lm-evaluation-harness asked of a model: to write text, or to say how likely some choices are."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from rollout_core.containers.cells import parsed_cell
from rollout_core.episode import Message
from rollout_core.formats.dialects.chat import as_messages, as_text
from rollout_core.formats.dialects.templated import split_templated
from rollout_core.text import number
from rollout_core.values import as_list, as_mapping, as_number, is_chat


class Choice(NamedTuple):
    text: str
    loglikelihood: float | None


class Exchange(NamedTuple):
    messages: list[Message]
    choices: list[Choice]  # none where the model wrote its answer


def exchange_of(row: Mapping[str, Any]) -> Exchange:
    written = row.get("arguments")
    requests = [_values(request) for request in _values(written)]
    answers = [next(iter(as_list(repeats)), repeats) for repeats in as_list(row.get("resps"))]
    pairs = [(request, answer) for request, answer in zip(requests, answers, strict=False) if request]
    if pairs and all(len(request) > 1 and isinstance(request[1], str) for request, _ in pairs):
        return _ranking(pairs)
    messages = []
    for request, answer in pairs:
        if len(request) > 1:
            messages += _generation(request[0], as_text(answer))
        else:  # a whole text, for its perplexity
            messages += as_messages(as_text(request[0]))
    return Exchange(messages, [])


def choices_message(choices: list[Choice]) -> Message:
    known = [choice.loglikelihood for choice in choices if choice.loglikelihood is not None]
    lines = ["The model wrote nothing. Its log-likelihood for each choice:"]
    for text, loglikelihood in choices:
        mark = "  ← likeliest" if len(known) > 1 and loglikelihood == max(known) else ""
        lines.append(f"{number(loglikelihood):>8}  {text.strip()}{mark}")
    return Message("tool", "\n".join(lines))


def _values(value: Any) -> list[Any]:
    """Newer files number their arguments as the keys of an object, and older ones list them."""
    numbered = as_mapping(value)
    return [numbered[key] for key in sorted(numbered, key=lambda key: (len(key), key))] or list(
        as_list(value)
    )


def _generation(prompt: Any, reply: str) -> list[Message]:
    # For a model behind a chat API, the prompt is its messages as JSON text, in a list of one.
    inner = prompt[0] if len(as_list(prompt)) == 1 and isinstance(prompt[0], str) else prompt
    if is_chat(chat := parsed_cell(inner)):
        return [*as_messages(chat), Message("assistant", reply)]
    asked, replied = split_templated(as_text(inner), reply)
    return [*asked, *replied]


def _ranking(pairs: list[tuple[list[Any], Any]]) -> Exchange:
    # To measure mutual information, each choice is asked for once more without the question.
    pairs = [pair for pair in pairs if pair[0][0]] or pairs
    contexts = [as_text(request[0]) for request, _ in pairs]
    # As in Winogrande, the choices may begin within the context.
    shared = os.path.commonprefix(contexts)  # noqa: RUF071
    if len(set(contexts)) > 1:
        shared = shared[: shared.rfind(" ") + 1]
    choices = [
        Choice(context[len(shared) :] + as_text(request[1]), as_number(next(iter(as_list(answer)), None)))
        for context, (request, answer) in zip(contexts, pairs, strict=True)
    ]
    return Exchange([Message("user", shared)], choices)
