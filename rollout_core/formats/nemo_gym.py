"""The rollouts that NeMo Gym collects: a request and a response in OpenAI's Responses shape, and a reward."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message
from rollout_core.formats.dialects.calls import goes_on, joined
from rollout_core.formats.dialects.chat import as_text, model_turns, opening, problem_of
from rollout_core.formats.dialects.responses import request_messages, response_messages
from rollout_core.formats.endings import error_in, error_text, expected_in, truncated_in
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import SampledCall, tokens_of_calls
from rollout_core.formats.user_metrics import success_among
from rollout_core.text import count_of
from rollout_core.values import as_id, as_label, as_list, as_mapping, digest, first_present, without

_REQUEST = "responses_create_params"
_FAILURE = "_ng_failure_class"
_TOTALS = "aggregate_metrics|agent_metrics|repeat_level_metrics"


def _is_episode(row: Row) -> bool:
    return (_REQUEST in row and "response" in row) or _FAILURE in row


def _read(source: Source) -> Iterator[Episode]:
    notes = source.notes
    problems: dict[object, str] = {}
    attempts = set()
    for place, row in source.rows(_is_episode):
        request, response = as_mapping(row.get(_REQUEST)), as_mapping(row.get("response"))
        asked, replied = _exchange(request, as_list(response.get("output")))
        env, task = _attempt(row)[:2]
        attempts.add(_attempt(row))
        problem = problem_of(env, asked)
        if task is not None:
            # A task index is a row number, so the question must agree too.
            question = problem_of(env, [message for message in asked if message.role != "system"])
            problem = problems.setdefault((env, task), digest(env or "", str(task), question or ""))
        success = notes.success(row)
        yield Episode(
            env=env,
            group=task,
            problem=problem,
            expected=expected_in(row),
            success=success_among(notes, row, "info") if success is None else success,
            score=notes.number(row, "reward"),
            error=_error(row, response),
            truncated=_truncated(row, response),
            turns=model_turns(replied),
            messages=asked + replied,
            tokens=tokens_of_calls(map(_call, as_list(response.get("output")))) if source.detailed else None,
            fields=without(row, _REQUEST, "response")
            | {_REQUEST: _settings(request, "input", "instructions")}
            | {"response": _settings(response, "output", *(key for key in request if key != "model"))},
            rows=(place,),
        )
    if source.is_whole:
        _remark_on_failures(source, attempts)


def _exchange(request: Mapping[str, Any], output: Sequence[Any]) -> tuple[list[Message], list[Message]]:
    """The output may open with the environment's question. Some agents save a whole chat for each turn."""
    asked = request_messages(request)
    if output and isinstance(output[0], list):
        later = joined(map(response_messages, output))
        later = later[len(asked) :] if goes_on(asked, later) else later
    else:
        later = response_messages(output)
    question = list(opening(later))
    return asked + question, later[len(question) :]


def _attempt(row: Row) -> tuple[str | None, int | str | None, int | str | None]:
    env = as_label(as_mapping(row.get("agent_ref")).get("name"))
    return env, as_id(row.get("_ng_task_index")), as_id(row.get("_ng_rollout_index"))


def _settings(values: Mapping[str, Any], *left_out: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None and key not in left_out}


def _error(row: Row, response: Mapping[str, Any]) -> str | None:
    """Gym masks a sample whose reward does not measure the model.

    Beside a reward, an environment's own `error` or `status` tells of the model's mistake.
    """
    if row.get(_FAILURE) or row.get("mask_sample") is True:
        cause = first_present(
            row, ("failure_reason", "_ng_failure_message", "error", _FAILURE, "failure_kind")
        )
        return error_text(cause) or "mask_sample"
    return error_text(response.get("error")) or (error_in(row) if row.get("reward") is None else None)


def _truncated(row: Row, response: Mapping[str, Any]) -> bool | None:
    if as_text(as_mapping(response.get("incomplete_details")).get("reason")).startswith("max_"):
        return True
    said = truncated_in(row)
    return False if said is None and "incomplete_details" in response else said


def _call(item: Any) -> SampledCall:
    item = as_mapping(item)
    values = {"generation_log_probs": item.get("generation_log_probs")}
    return SampledCall(item.get("prompt_token_ids"), item.get("generation_token_ids"), values)


def _remark_on_failures(source: Source, finished: set[Any]) -> None:
    """A failed attempt is tried again, and Gym's own figures leave out those that never finish."""
    file = source.file.beside(source.name.removesuffix(".jsonl") + "_failures.jsonl")
    if lost := set(map(_attempt, source.side_rows(file))) - finished:
        source.notes.remark(
            f"Not counted, as in Gym's own figures: {count_of(len(lost), 'rollout')} that never finished. "
            f"To read them, open {file.name} by name."
        )


FORMAT = Format(
    "nemo-gym",
    lambda source: source.mostly(_is_episode),
    _read,
    score_field="reward",
    consults=(SideFile(r"/([^/]+)\.jsonl$", r"\1_failures.jsonl"),),
    ignores=(
        SideFile(r"_materialized_inputs\.jsonl$"),
        SideFile(r"/([^/]+)_(reward_profiling|failures)\.jsonl$", r"\1.jsonl"),
        SideFile(rf"/([^/]+)_({_TOTALS})\.json$", r"\1.jsonl"),
    ),
)
