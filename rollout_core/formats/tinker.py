"""tinker-cookbook's rollout summaries. They name no problem, and often hold no text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, ToolCall, Turn
from rollout_core.formats.dialects.chat import as_text
from rollout_core.formats.endings import error_in, expected_in
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.user_metrics import success_among
from rollout_core.values import as_flag, as_id, as_label, as_list, as_mapping, as_number, as_step, without

_FILE_NAME = re.compile(r"(?:train|eval_(.*))_rollout_summaries\.jsonl")
_FOLDER = re.compile(r"iteration_(\d{1,15})")
_TEXT_LOG = re.compile(r"assistant_content|tool_(call|result)_\d+")
_LIMITS = (
    *("max_tokens_reached", "context_overflow", "max_turns", "stop/max_turns", "stop/max_tokens"),
    *("stop/max_sampled_tokens", "stop/max_tool_calls", "stop/context_overflow"),
)
_NO_PROMPT = "tinker's summaries hold no prompts, so problems cannot be followed from one step to the next."
_NO_TEXT = "Some episodes have no text. The .html file beside the dump has that of a few groups."

_Object = Mapping[str, Any]


def _is_episode(row: Row) -> bool:
    return "total_reward" in row and "steps" in row and "group_idx" in row


def _read(source: Source) -> Iterator[Episode]:
    notes = source.notes
    notes.placement = _placement(source)
    notes.remark(_NO_PROMPT)
    for place, row in source.rows(_is_episode):
        steps = list(map(as_mapping, as_list(row["steps"])))
        messages = _transcript(steps)
        if not messages:
            notes.remark(_NO_TEXT)
        fields = _fields(row, steps)
        metrics = {name: as_flag(value) for name, value in fields["metrics"].items()}
        stops = [name for name, flag in metrics.items() if flag and name.startswith("stop/")]
        yield Episode(
            step=as_step(row.get("iteration")),
            env=as_label("/".join(map(as_text, as_list(row.get("tags"))))),
            group=as_id(row["group_idx"]),
            expected=expected_in(fields["logs"]),
            success=success_among(notes, fields, "metrics", "trajectory_metrics"),
            score=notes.number(row, "total_reward"),
            error="rollout_timeout" if "stop/rollout_timeout" in stops else error_in(fields),
            truncated=True if any(map(metrics.get, _LIMITS)) else False if stops else None,
            turns=len(steps),
            messages=messages,
            turn_records=[_turn_record(step) for step in steps] if messages and source.detailed else (),
            fields=fields,
            rows=(place,),
        )


def _placement(source: Source) -> Placement | None:
    named, folder = _FILE_NAME.fullmatch(source.name), _FOLDER.fullmatch(source.path.parent.name)
    if not named:
        return None
    evaluator = named[1]  # "test" unless the user adds others
    name, split = "" if evaluator in (None, "test") else evaluator, "train" if evaluator is None else "eval"
    return Placement(int(bool(folder)), name, split, int(folder[1]) if folder else None)


def _fields(row: Row, steps: Sequence[_Object]) -> dict[str, Any]:
    """`metrics` and `logs` have the latest value of each name among the turns."""
    metrics = {name: value for step in steps for name, value in as_mapping(step.get("metrics")).items()}
    logs = {name: value for step in steps for name, value in _other_logs(step).items()}
    written = sum(as_step(step.get("ac_len")) or 0 for step in steps)
    plain_steps = [without(step, "logs") for step in steps]
    return row | {"metrics": metrics, "logs": logs, "response_tokens": written, "steps": plain_steps}


def _other_logs(step: _Object) -> dict[str, Any]:
    return {
        name: value for name, value in as_mapping(step.get("logs")).items() if not _TEXT_LOG.fullmatch(name)
    }


def _turn_record(step: _Object) -> Turn:
    return Turn(
        as_number(step.get("reward")), info={**as_mapping(step.get("metrics")), **_other_logs(step)} or None
    )


def _transcript(steps: Sequence[_Object]) -> list[Message]:
    messages = []
    for step in steps:
        logs = as_mapping(step.get("logs"))
        calls = tuple(map(_tool_call, _numbered(logs, "tool_call")))
        messages.append(Message("assistant", as_text(logs.get("assistant_content")), calls))
        messages += [Message("tool", result) for result in _numbered(logs, "tool_result")]
    return messages if any(message.content or message.tool_calls for message in messages) else []


def _numbered(logs: _Object, prefix: str) -> list[str]:
    names = [name for name in logs if name.startswith(prefix) and _TEXT_LOG.fullmatch(name)]
    return [as_text(logs[name]) for name in sorted(names, key=lambda name: (len(name), name))]


def _tool_call(text: str) -> ToolCall:
    name, opened, rest = text.partition("(")
    return ToolCall(name, rest.removesuffix(")")) if opened else ToolCall("", text)


FORMAT = Format(
    "tinker",
    lambda source: source.mostly(_is_episode),
    _read,
    row_by_row=True,
    score_field="total_reward",
    ignores=(SideFile(r"/(train|eval_[^/]*)_logtree\.json$"),),
)
