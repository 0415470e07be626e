"""The `output.jsonl` of OpenHands' evaluations, from its older scripts or its SDK's benchmarks."""

import re
from collections.abc import Iterator, Sequence

from rollout_core.containers.container import Row
from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import as_messages, as_text, model_turns
from rollout_core.formats.dialects.openhands_events import Event, event_messages, events_in
from rollout_core.formats.endings import error_text
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.keys import ValueHasher
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.swe_bench import REPORT_NAMES, Report, instance_problem
from rollout_core.text import count_of
from rollout_core.values import as_label, as_mapping, digest, without

_FINAL = "output.jsonl"
_FAILED = "output_errors.jsonl"
_REPORTS = (*REPORT_NAMES, "output.report.json")
_REPOSITORY_INSTANCE = re.compile(r".+__.+")  # as SWE-bench names them. Other benchmarks count from 0
_VERDICTS = ("resolved", "success", "passed", "is_correct", "correct", "score", "result")
# OpenHands files these under `error`, but it is the agent that ran out of turns, money or room.
_LIMIT = re.compile(
    r"max(imum|\.)?[ _]?(iteration|budget)|stuck|context[ _]?window|context length", re.IGNORECASE
)


def _is_episode(row: Row) -> bool:
    return "instance_id" in row and "test_result" in row and ("history" in row or "error" in row)


def _read(source: Source) -> Iterator[Episode]:
    report = Report(source, source.file.beside("."), _REPORTS if source.name == _FINAL else ())
    if source.name == _FINAL:
        source.notes.placement = Placement()
    instances, is_graded = set(), False
    for place, row in source.rows(_is_episode, keyed=False):
        instance, events = as_text(row["instance_id"]), events_in(row.get("history"))
        env = _data_set(row)
        messages = event_messages(events) or as_messages(row.get("instruction"))
        stopped = error_text(row.get("error")) or _last_error(events)
        is_cut = bool(stopped and _LIMIT.search(stopped))
        episode = Episode(
            # Without the verdict, which grading adds to the line.
            key=ValueHasher().key(row["instance_id"], row.get("history") or row.get("error")),
            env=env,
            problem=instance_problem(instance)
            if _REPOSITORY_INSTANCE.fullmatch(instance)
            else digest("openhands", env or "", instance),
            error=None if is_cut else stopped,
            truncated=is_cut if is_cut or not stopped else None,
            turns=model_turns(messages),
            messages=messages,
            fields=without(row, "history", "instruction", "error")
            | {"termination_reason" if is_cut else "error": stopped},
            rows=(place,),
        )
        _grade(source, episode, row)
        if episode.success is None and episode.score is None:
            report.grade(episode, instance)
        instances.add(instance)
        is_graded |= episode.score is not None
        yield episode
    if not is_graded:
        report.explain_absence()
    if source.is_whole and source.name == _FINAL:
        _mention_failures(source, instances)


def _data_set(row: Row) -> str | None:
    """The last part of its path, in which OpenHands writes a slash as two underscores."""
    path = as_text(as_mapping(row.get("metadata")).get("dataset"))
    return as_label(path.replace("__", "/").rstrip("/").rpartition("/")[2])


def _grade(source: Source, episode: Episode, row: Row) -> None:
    """Each benchmark has its own name for the verdict, and SWE-bench's script adds `report`."""
    result = as_mapping(row["test_result"])
    for prefix, section in [
        ("report", as_mapping(row.get("report"))),
        ("test_result.report", as_mapping(result.get("report"))),
        ("test_result", result),
    ]:
        for key in _VERDICTS:
            if isinstance(section.get(key), int | float):
                name = f"{prefix}.{key}"
                episode.score = source.notes.number({name: section[key]}, name)
                episode.success = source.notes.success({name: section[key]}, [name])
                if section.get("error_eval") is True:
                    episode.error = episode.error or "SWE-bench could not grade the patch"
                return


def _last_error(events: Sequence[Event]) -> str | None:
    """The SDK ends a history with its error, where only state updates follow."""
    last = next((event for event in reversed(events) if "StateUpdate" not in as_text(event.get("kind"))), {})
    if last.get("kind") != "ConversationErrorEvent":
        return None
    return error_text(f"{as_text(last.get('code'))}: {as_text(last.get('detail'))}")


def _mention_failures(source: Source, instances: set[str]) -> None:
    failed = {as_text(row.get("instance_id")) for row in source.side_rows(source.file.beside(_FAILED))}
    if missing := len(failed - instances):
        source.notes.remark(
            f"{_FAILED} has {count_of(missing, 'instance')} that failed and never reached {_FINAL}. "
            "They are not counted here; open that file by name to read them."
        )


FORMAT = Format(
    "openhands",
    lambda source: source.mostly(_is_episode),
    _read,
    priority=60,
    consults=tuple(SideFile(r"/output\.jsonl$", name) for name in (*_REPORTS, _FAILED)),
    ignores=(
        SideFile(
            r"/output(_errors|\.critic_attempt_\d+|\.with_completions|\.swebench(_eval)?)\.jsonl$", _FINAL
        ),
        SideFile(r"/llm_completions/[^/]+/[^/]+\.json$", f"../../{_FINAL}"),
        SideFile(r"/conversations/[^/]+\.tar$", f"../{_FINAL}"),
    ),
)
