"""Inspect AI's logs, `.eval` or `.json`: one task and one model. An epoch is one more rollout, not a step."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePath

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Fault
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import as_text, model_turns
from rollout_core.formats.dialects.inspect_chat import last_choice, sample_messages, sample_tokens
from rollout_core.formats.endings import error_text, expected_text, truncated_in
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.inspect_scores import (
    PARTLY_RIGHT,
    Scorer,
    graded,
    leading_scorer,
    numbers_by_scorer,
    own_mean,
    scorers_in,
)
from rollout_core.formats.keys import ValueHasher
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.text import count_of, number
from rollout_core.values import as_id, as_label, as_list, as_mapping, as_step, digest, without

_HEADERS = ("header.json", "_journal/start.json")  # the first is written last
_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d{1,9})\.json", re.DOTALL)
_SAMPLE_IN_CHUNKS = re.compile(r"samples/.*_epoch_\d+/sample\.json", re.DOTALL)
_NOT_FIELDS = (
    "messages",
    "input",
    "output",
    "events",
    "events_data",
    "transcript",
    "timelines",
    "attachments",
)
_STOPPED = {"error": "failed", "cancelled": "was cancelled"}


def _claims(source: Source) -> bool:
    if source.archive:
        return _HEADERS[1] in source.archive.names or (
            _HEADERS[0] in source.archive.names and source.name.lower().endswith(".eval")
        )
    return len(source.sample) == 1 and {"task", "model", "dataset"} <= set(_task(source.sample[0]))


def _prepare(source: Source) -> None:
    if not source.archive:
        source.use_items("samples")
        return
    source.header = _zipped_header(source)
    samples = filter(None, map(_SAMPLE.fullmatch, source.archive.names))
    source.use_members([sample[0] for sample in sorted(samples, key=_epoch_and_id)])
    if chunked := sum(1 for name in source.archive.names if _SAMPLE_IN_CHUNKS.fullmatch(name)):
        cause = f"skipped {count_of(chunked, 'sample')} stored in chunks, a layout that is not read"
        source.notes.faults.append(Fault(cause, chunked))


def _zipped_header(source: Source) -> Row:
    assert source.archive
    for name in _HEADERS:
        if name in source.archive.names:
            try:
                return dict(as_mapping(source.archive.value(name)))
            except ReadError as error:
                source.notes.faults.append(Fault(f"skipped {error}"))
    return {}


def _epoch_and_id(sample: re.Match[str]) -> tuple[int, bool, int | str]:
    """The archive has them in the order in which they finished."""
    sample_id = as_id(sample[1])
    return int(sample[2]), not isinstance(sample_id, int), "" if sample_id is None else sample_id


def _task(header: Row) -> Row:
    return dict(as_mapping(header.get("eval")))


def _epochs(header: Row) -> int:
    return as_step(as_mapping(_task(header).get("config")).get("epochs")) or 1


def _is_episode(row: Row) -> bool:
    return "id" in row and "epoch" in row


def _read(source: Source) -> Iterator[Episode]:
    header, notes = source.header, source.notes
    task = _task(header)
    notes.meta = without(header, "reductions")
    name = "/".join(filter(None, [as_label(task.get("task")), as_label(task.get("model"))]))
    notes.placement = Placement(name=name, occasion=PurePath(source.name).stem)
    if task.get("eval_id") and header.get("results"):  # the same log in both layouts, but not scored anew
        notes.copy_id = digest(as_text(task["eval_id"]), as_text(header["results"]))
    leading, scores, count = leading_scorer(header, source.sample), [], 0
    for place, row in source.rows(_is_episode, keyed=False):
        episode = _episode(source, row, leading or leading_scorer(header, [row]))
        episode.rows, count = (place,), count + 1
        if episode.score is not None:
            scores.append(episode.score)
        yield episode
    if source.is_whole:
        notes.faults += _why_incomplete(header, count)
        if leading and scores:
            _explain_score(source, leading, math.fsum(scores) / len(scores))


def _episode(source: Source, row: Row, scorer: Scorer | None) -> Episode:
    task, messages, choice = _task(source.header), sample_messages(row), last_choice(row)
    env, target = as_label(task.get("task")), row.get("target")
    score, success = _outcome(source, row, scorer) if scorer else (None, None)
    more = {
        "scorer": numbers_by_scorer(row),
        "explanation": scorer.score_in(row).get("explanation") if scorer else None,
        "stop_reason": choice.get("stop_reason"),
    }
    return Episode(
        # Without the scores, which `inspect score` rewrites, so that labels outlast it.
        key=ValueHasher().key(
            row.get("uuid") or task.get("task_id"), row["id"], row["epoch"], row.get("messages")
        ),
        env=env,
        problem=digest("inspect", env or "", as_label(row["id"]) or ""),
        expected=expected_text(target[0] if len(as_list(target)) == 1 and target else target),
        success=success,
        score=score,
        error=error_text(row.get("error")) or error_text(as_mapping(row.get("output")).get("error")),
        truncated=True if row.get("limit") else truncated_in(choice),
        turns=model_turns(messages),
        messages=messages,
        tokens=sample_tokens(row) if source.detailed else None,
        fields=more | without(row, *_NOT_FIELDS),
    )


def _outcome(source: Source, row: Row, scorer: Scorer) -> tuple[float | None, bool | None]:
    name, value = f"scorer.{scorer}", scorer.value_in(row)
    score = source.notes.number({name: graded(value)}, name)
    return score, source.notes.success({name: False if value == PARTLY_RIGHT else score}, [name])


def _explain_score(source: Source, leading: Scorer, mean: float) -> None:
    if others := [f"scorer.{scorer}" for scorer in scorers_in(source.sample) if scorer != leading]:
        source.notes.remark(
            f"The score is that of the scorer {leading}. Others are fields: {', '.join(others)}."
        )
    own = own_mean(source.header, leading)
    if own is not None and number(own) != number(mean):
        cause = ": it combines each problem's epochs first" if _epochs(source.header) > 1 else ""
        source.notes.remark(
            f"Inspect's own figure for {leading} is {number(own)}{cause}. "
            f"The mean over scored episodes is {number(mean)}."
        )


def _why_incomplete(header: Row, count: int) -> list[Fault]:
    task, status = _task(header), as_text(header.get("status", "started"))
    planned = len(as_list(as_mapping(task.get("dataset")).get("sample_ids"))) * _epochs(header)
    held = f"it holds {count:,} of {count_of(planned, 'sample')}"
    if planned < count:
        held = "samples may be missing"
    if as_mapping(task.get("config")).get("log_samples") is False:
        return [Fault("Inspect was run with --no-log-samples, so it has only totals")]
    if status == "started":
        return [Fault(f"the evaluation is still running, or was killed: {held}", truncated=True)]
    if status in _STOPPED and count != planned:
        return [Fault(f"the evaluation {_STOPPED[status]}: {held}")]
    return []


FORMAT = Format(
    "inspect",
    _claims,
    _read,
    priority=60,
    prepare=_prepare,
    ignores=(SideFile(r"^(.*)\.shards/", r"\1.eval"),),  # what workers wrote before it was merged
)
