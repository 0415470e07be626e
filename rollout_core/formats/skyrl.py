"""SkyRL's dumped evaluations: a folder for each checkpoint, with a file for each data source."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, TokenValues
from rollout_core.formats.dialects.calls import goes_on, joined
from rollout_core.formats.dialects.chat import as_text, model_turns, problem_of
from rollout_core.formats.dialects.templated import split_templated
from rollout_core.formats.endings import error_in, expected_in, expected_text, truncated_in
from rollout_core.formats.format import EpisodeFiles, Format, SideFile
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import lined_up
from rollout_core.values import as_label, as_list, as_mapping, without

_CHECKPOINT = r"/(?:global_step_(\d+)_evals|eval_only)"
_FOLDERS = re.compile(rf"(/dumped_evals)?{_CHECKPOINT}$")


class _Call(NamedTuple):
    """One row: a whole episode, or in step-wise evaluation one turn."""

    place: int
    row: Row
    asked: list[Message]
    replied: list[Message]


def _is_episode(row: Row) -> bool:
    return "input_prompt" in row and "output_response" in row


def _claims(source: Source) -> bool:
    return source.mostly(lambda row: _is_episode(row) and "score" in row)


def _read(source: Source) -> Iterator[Episode]:
    if match := _FOLDERS.search(source.folder.as_posix()):
        step = int(match[2]) if match[2] else None
        name = "eval_only" if step is None else ""
        source.notes.placement = Placement(2 if match[1] else 1, name, "eval" if match[2] else None, step)
    calls: list[_Call] = []
    for place, row in source.rows(_is_episode):
        call = _Call(
            place, row, *split_templated(as_text(row["input_prompt"]), as_text(row["output_response"]))
        )
        if calls and not _is_next_turn(calls[-1], call):
            yield _episode(calls, source)
            calls = []
        calls.append(call)
    if calls:
        yield _episode(calls, source)


def _is_next_turn(before: _Call, call: _Call) -> bool:
    """Nothing links the turns of a step-wise episode, but each one's prompt holds the turn before."""
    is_same_task = call.row.get("env_extras") == before.row.get("env_extras")
    return is_same_task and goes_on(before.asked + before.replied[:1], call.asked)


def _episode(calls: Sequence[_Call], source: Source) -> Episode:
    row, notes = calls[-1].row, source.notes
    extras, scores = as_mapping(row.get("env_extras")), as_list(row.get("score"))
    named = as_label(row.get("data_source"))
    env = named if named not in (None, "unknown") else as_label(row.get("env_class"))
    if len(calls) > 1:
        notes.remark("Rows that continue one chat are one episode, whose score is that of its last turn.")
    score = notes.number(row, "score")
    per_token = lined_up({"score": scores}, 0, len(scores)) if source.detailed else {}
    return Episode(
        env=env,
        problem=problem_of(env, calls[0].asked),
        expected=expected_text(as_mapping(extras.get("reward_spec")).get("ground_truth"))
        or expected_in(extras),
        success=notes.success(row),
        score=score,
        error=error_in(row),
        truncated=truncated_in(row),
        turns=sum(model_turns(call.replied) for call in calls),
        messages=joined(call.asked + call.replied for call in calls),
        tokens=TokenValues(per_token) if per_token else None,
        fields=without(row, "input_prompt", "output_response") | {"score": score},
        rows=[call.place for call in calls],
    )


FORMAT = Format(
    "skyrl",
    _claims,
    _read,
    score_field="score",
    episode_files=(EpisodeFiles(rf"{_CHECKPOINT}/[^/]+\.jsonl$", head=rb'"input_prompt"'),),
    ignores=(SideFile(rf"{_CHECKPOINT}/aggregated_results\.jsonl$"),),
)
