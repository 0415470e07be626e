"""Saved probes: JSON Lines, with all that is needed to replay an episode on each line."""

from collections.abc import Iterator, Mapping
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Fault, Message, Turn
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.format import Format
from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.source import Source
from rollout_core.text import count_of, shorten
from rollout_core.values import as_flag, as_label, as_list, as_mapping, as_number, digest, without

VERSION_KEY = "rollout_lens_probe"
VERSION = 2  # version 2 only adds keys, about a model's replies


def check_version(row: Mapping[str, Any]) -> None:
    if row[VERSION_KEY] not in range(1, VERSION + 1):
        raise ReadError(
            f"it is a saved probe of format version {shorten(as_text(row[VERSION_KEY]), 20)}, and this "
            f"release reads up to version {VERSION}: upgrade Rollout Lens"
        )


def _is_episode(row: Row) -> bool:
    return VERSION_KEY in row


def _read(source: Source) -> Iterator[Episode]:
    source.notes.scores_may_judge = False
    errors = episodes = cut = dropped = planned = 0
    for place, row in source.rows(_is_episode):
        check_version(row)
        episode = as_episode(row, source.notes, detailed=source.detailed)
        episode.rows = (place,)
        episodes += 1
        errors += "error" in episode.fields
        cut += row.get("cut") is True
        dropped += "dropped_context" in episode.fields
        planned = max(planned, int(as_number(row.get("planned")) or 0))
        yield episode
    if errors:
        cause = f"{count_of(errors, 'episode')} ended in an error, so success and reward are unknown there"
        source.notes.faults.append(Fault(cause))
    if episodes < planned:
        cause = (
            f"the probe holds {episodes:,} of its {planned:,} episodes. Long episodes are likelier to be "
            "among the others, so its rates may be biased"
        )
        source.notes.faults.append(Fault(cause))
    if cut:
        source.notes.remark(f"{count_of(cut, 'episode')} had a reply cut at the length limit.")
    if dropped:
        source.notes.remark(f"The server seems to have dropped context in {count_of(dropped, 'episode')}.")


def as_episode(row: Row, notes: ReaderNotes, *, detailed: bool = True) -> Episode:
    messages, turn_records = _conversation(row, detailed=detailed)
    problem, finished = _problem(row), row.get("error") is None
    rest = without(row, VERSION_KEY, "env", "opening", "turns", "planned")
    replies = (as_mapping(as_mapping(turn).get("reply")) for turn in as_list(row.get("turns")))
    if "sampling" in row and any(reply.get("dropped_context") for reply in replies):
        rest["dropped_context"] = True
    return Episode(
        env=as_label(row.get("env")),
        group=digest(problem, as_text(row.get("policy"))),
        problem=problem,
        success=notes.success(row) if finished else None,
        score=notes.number(row, "reward") if finished else None,
        turns=len(as_list(row.get("turns"))) if finished else None,
        error=None if finished else as_text(row["error"]),
        truncated=True if row.get("cut") is True else as_flag(row.get("truncated")),
        messages=messages,
        turn_records=turn_records,
        fields={key: value for key, value in rest.items() if value is not None},
    )


def _problem(row: Row) -> str:
    axes = sorted([(name, as_number(value)) for name, value in as_mapping(row.get("axes")).items()])
    return digest(
        repr([row.get("env"), row.get("env_version"), row.get("difficulty"), row.get("seed"), axes])
    )


def _conversation(row: Row, *, detailed: bool) -> tuple[list[Message], list[Turn]]:
    """Unless `detailed`, there are no turn records."""
    messages = as_messages(row.get("opening"))
    # An environment may write assistant messages of its own, as worked examples.
    records = [Turn()] * model_turns(messages) if detailed else []
    for turn in map(as_mapping, as_list(row.get("turns"))):
        said = {"role": "assistant", "content": turn.get("action")}
        if turn.get("tool_calls"):
            said["tool_calls"] = turn["tool_calls"]
        if "reply" in turn and (reasoning := as_mapping(turn["reply"]).get("reasoning")):
            said["reasoning"] = reasoning
        replies = as_messages(turn.get("messages"))
        messages += (*as_messages(said), *replies)
        if detailed:
            records.append(Turn(as_number(turn.get("reward")), as_flag(turn.get("valid"))))
            records += [Turn()] * model_turns(replies)
    return messages, records


FORMAT = Format("probe", lambda source: source.mostly(_is_episode), _read)
