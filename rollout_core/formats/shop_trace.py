"""ShopRLVE's traces: one JSON file for each episode, and a folder of them is one dump."""

from collections.abc import Iterator

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, ToolCall
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, opening, problem_of
from rollout_core.formats.endings import error_in, truncated_in
from rollout_core.formats.format import EpisodeFiles, Format
from rollout_core.formats.source import Source
from rollout_core.values import as_flag, as_label, as_list, as_mapping, digest, without

_TRACES = (
    EpisodeFiles(r"(?i)/episode_\d+_[A-Z]+_d\d+_s-?\d+\.json$"),
    EpisodeFiles(r"(?i)\.json$", head=rb'\A\s*\{\s*"env_id".{0,400}"reward_breakdown"'),
)
_CALLS_COME_LAST = "A trace does not say in which turn a tool was called, so all calls come last."


def _is_episode(row: Row) -> bool:
    return "conversation" in row and "reward_breakdown" in row


def _read(source: Source) -> Iterator[Episode]:
    for place, row in source.rows(_is_episode):
        env, conversation = as_label(row.get("env_id")), as_messages(row["conversation"])
        breakdown, finished = as_mapping(row["reward_breakdown"]), as_flag(row.get("done")) is not False
        # The seed alone does not name a task, since the catalog has a seed of its own.
        asked = problem_of(env, opening(conversation)) or env or ""
        if row.get("tool_results_history"):
            source.notes.remark(_CALLS_COME_LAST)
        yield Episode(
            env=env,
            problem=digest(asked, as_label(row.get("difficulty")) or "", as_label(row.get("seed")) or ""),
            success=source.notes.success(breakdown) if finished else None,
            score=source.notes.number(row, "reward") if finished else None,
            error=error_in(row),
            truncated=truncated_in(row),
            turns=model_turns(conversation),
            messages=conversation
            + [_tool_message(call) for call in as_list(row.get("tool_results_history"))],
            fields=without(row, "conversation", "tool_results_history"),
            rows=(place,),
        )


def _tool_message(value: object) -> Message:
    """A trace does not say in which turn a tool was called, so these follow the conversation."""
    call = as_mapping(value)
    outcome = f"error: {as_text(call['error'])}" if call.get("error") else as_text(call.get("result"))
    return Message("tool", outcome, (ToolCall(as_text(call.get("name")), as_text(call.get("args"))),))


FORMAT = Format(
    "shoprlve-trace",
    lambda source: source.mostly(_is_episode),
    _read,
    score_field="reward",
    episode_files=_TRACES,
)
