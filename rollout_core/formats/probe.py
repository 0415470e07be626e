"""Saved probes: JSON Lines, with all that is needed to replay an episode on each line."""

from collections.abc import Iterator, Mapping
from typing import Any

from rollout_core.containers.json_rows import Row
from rollout_core.episode import Episode, Fault, Message, Turn
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.source import Format, ReaderNotes, Source
from rollout_core.text import count_of, shorten
from rollout_core.values import as_flag, as_label, as_list, as_mapping, as_number, digest, without

VERSION_KEY = "rollout_lens_probe"
VERSION = 1


def check_version(row: Mapping[str, Any]) -> None:
    if row[VERSION_KEY] != VERSION:
        raise ReadError(
            f"it is a saved probe of format version {shorten(as_text(row[VERSION_KEY]), 20)}, and this "
            f"release reads version {VERSION}: upgrade Rollout Lens"
        )


def _is_episode(row: Row) -> bool:
    return VERSION_KEY in row


def _read(source: Source) -> Iterator[Episode]:
    source.notes.scores_may_judge = False
    errors = 0
    for place, row in source.rows(_is_episode):
        check_version(row)
        episode = as_episode(row, source.notes)
        episode.rows = (place,)
        errors += "error" in episode.fields
        yield episode
    if errors:
        cause = f"{count_of(errors, 'episode')} ended in an error, so success and reward are unknown there"
        source.notes.faults.append(Fault(cause))


def as_episode(row: Row, notes: ReaderNotes) -> Episode:
    messages, turn_records = _conversation(row)
    problem, finished = _problem(row), row.get("error") is None
    rest = without(row, VERSION_KEY, "env", "opening", "turns")
    return Episode(
        env=as_label(row.get("env")),
        group=digest(problem, as_text(row.get("policy"))),
        problem=problem,
        success=notes.success(row) if finished else None,
        score=notes.number(row, "reward") if finished else None,
        turns=len(as_list(row.get("turns"))) if finished else None,
        messages=messages,
        turn_records=turn_records,
        fields={key: value for key, value in rest.items() if value is not None},
    )


def _problem(row: Row) -> str:
    axes = sorted((name, as_number(value)) for name, value in as_mapping(row.get("axes")).items())
    return digest(
        repr([row.get("env"), row.get("env_version"), row.get("difficulty"), row.get("seed"), axes])
    )


def _conversation(row: Row) -> tuple[list[Message], list[Turn]]:
    messages = as_messages(row.get("opening"))
    # An environment may write assistant messages of its own, as worked examples.
    records = [Turn()] * model_turns(messages)
    for turn in map(as_mapping, as_list(row.get("turns"))):
        said = {"role": "assistant", "content": turn.get("action")}
        if turn.get("tool_calls"):
            said["tool_calls"] = turn["tool_calls"]
        replies = as_messages(turn.get("messages"))
        messages += (*as_messages(said), *replies)
        records.append(Turn(as_number(turn.get("reward")), as_flag(turn.get("valid"))))
        records += [Turn()] * model_turns(replies)
    return messages, records


FORMAT = Format("probe", lambda source: source.mostly(_is_episode), _read)
