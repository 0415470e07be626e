"""rLLM's episodes, one JSON file each, from its training logger and from `rllm eval`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, Turn
from rollout_core.formats.dialects.calls import agent_note, joined
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns, opening, problem_of
from rollout_core.formats.dialects.templated import reply_of
from rollout_core.formats.endings import error_in, expected_in, truncated_in
from rollout_core.formats.format import EpisodeFiles, Format, SideFile
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import SampledCall, tokens_of_calls
from rollout_core.formats.user_metrics import mean_of, numbered_apart
from rollout_core.values import as_id, as_label, as_list, as_mapping, as_number, as_step, digest, without

_STEP_FOLDER = re.compile(r"(/episodes)?/([a-z]+)_step_(\d{1,15})_epoch_\d+$")

_Object = Mapping[str, Any]


def _is_episode(row: Row) -> bool:
    return "trajectories" in row and "is_correct" in row and "task" in row


def _read(source: Source) -> Iterator[Episode]:
    notes = source.notes
    notes.placement = _placement(source)
    for place, row in source.rows(_is_episode):
        agents = list(map(as_mapping, as_list(row["trajectories"])))
        names = numbered_apart(as_label(agent.get("name")) or "agent" for agent in agents)
        steps = [step for agent in agents for step in _steps(agent)]
        messages = _transcript(agents, names)
        task = as_mapping(row["task"])
        about = {**as_mapping(task.get("metadata")), **task}
        env = as_label(about.get("data_source"))
        rewards = [notes.number(agent, "reward") for agent in agents]
        fields = without(row, "trajectories")
        if len(agents) > 1:
            notes.remark("With several agents, the reward is their mean. Each one's is under agents.")
            fields["agents"] = {name: {"reward": reward} for name, reward in zip(names, rewards, strict=True)}
        score, error = mean_of(rewards), _error(row)
        yield Episode(
            step=as_step(row.get("training_step")),
            env=env,
            group=as_id(as_text(row.get("episode_id", row.get("id"))).rpartition(":")[0]),
            problem=_problem(env, row, messages),
            expected=expected_in(about),
            # is_correct is false until something sets it.
            success=None if error and score is None else notes.success(row, ("is_correct",)),
            score=score,
            error=error,
            truncated=truncated_in(row),
            turns=len(steps) if len(steps) > len(agents) else model_turns(messages),
            messages=messages,
            turn_records=_turn_records(steps, messages) if source.detailed else (),
            tokens=tokens_of_calls(map(_call, steps)) if source.detailed else None,
            fields=fields,
            rows=(place,),
        )


def _placement(source: Source) -> Placement | None:
    if match := _STEP_FOLDER.search(source.folder.as_posix()):
        return Placement(2 if match[1] else 1, split=match[2], step=int(match[3]))
    return (
        Placement(levels=1)
        if source.folder.name == "episodes" and source.container.kind == "folder"
        else None
    )


def _steps(agent: _Object) -> list[_Object]:
    return list(map(as_mapping, as_list(agent.get("steps"))))


def _problem(env: str | None, row: Row, messages: Sequence[Message]) -> str | None:
    """An evaluation's task id may be a row number, so the instruction must agree too."""
    task = as_mapping(row["task"])
    if row.get("task_hash"):  # of only 32 bits
        return digest(as_text(row["task_hash"]), as_text(row["task"]))
    if task.get("id") is not None:
        return digest(env or "", as_text(task["id"]), as_text(task.get("instruction")))
    return digest(as_text(row["task"])) if row["task"] else problem_of(env, opening(messages))


def _error(row: Row) -> str | None:
    cause = error_in(without(row, "termination_reason")) or error_in(row)
    return cause or ("timeout" if row.get("termination_reason") == "timeout" else None)


def _transcript(agents: Sequence[_Object], names: Sequence[str]) -> list[Message]:
    messages: list[Message] = []
    for agent, name in zip(agents, names, strict=True):
        if messages:
            messages.append(agent_note(name))
        messages += _chat(_steps(agent))
    return messages


def _chat(steps: Sequence[_Object]) -> list[Message]:
    """A step usually repeats the chat so far. An agent may also start afresh at each, or keep no chat."""
    last = _own_chat(steps[-1]) if steps else []
    if model_turns(last) >= len(steps):
        return last
    chats: list[list[Message]] = [[]]
    for step in steps:
        if chat := _own_chat(step):
            chats.append(chat)
        else:
            chats[-1] += _seen_and_said(step)
    return joined(chats)


def _own_chat(step: _Object) -> list[Message]:
    chat = as_messages(as_list(step.get("chat_completions")))
    if chat and chat[-1].role != "assistant" and step.get("model_response"):
        # The chat may end before the step's reply, or go on to the environment's answer to it.
        replies = [message.content for message in chat if message.role == "assistant"]
        if not (replies and replies[-1].strip() in as_text(step["model_response"])):
            chat.append(_said(step))
    return chat


def _seen_and_said(step: _Object) -> list[Message]:
    seen = step.get("observation") or step.get("input")
    return [*([Message("user", as_text(seen))] if seen else []), _said(step)]


def _said(step: _Object) -> Message:
    reply = reply_of(as_text(step.get("model_response") or step.get("output") or step.get("action")))
    thought = as_text(step.get("thought"))
    return reply if thought in reply.content else reply._replace(reasoning=thought)


def _turn_records(steps: Sequence[_Object], messages: Sequence[Message]) -> list[Turn]:
    if len(steps) != model_turns(messages):
        return []
    return [
        Turn(as_number(step.get("reward")), info=as_mapping(step.get("metadata") or step.get("info")) or None)
        for step in steps
    ]


def _call(step: _Object) -> SampledCall:
    values = {name: step.get(name) for name in ("logprobs", "advantage")}
    return SampledCall(step.get("prompt_ids"), step.get("response_ids"), values)


FORMAT = Format(
    "rllm",
    lambda source: source.mostly(_is_episode),
    _read,
    episode_files=(
        EpisodeFiles(r"/episode_hash[0-9a-f]+_id[^/]*\.json$"),
        EpisodeFiles(r"/episodes/episode_\d{6,}_[^/]*\.json$"),
    ),
    ignores=(
        SideFile(r"_step_\d+_epoch_\d+/batch_summary\.json$"),
        SideFile(r"/results\.json$", "episodes", head=rb'"(dataset_name|items)"'),
    ),
)
