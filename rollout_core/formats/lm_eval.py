"""lm-evaluation-harness's samples. A document has one row for each filter, and is one episode."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import as_text, model_turns
from rollout_core.formats.dialects.lm_eval_requests import Choice, choices_message, exchange_of
from rollout_core.formats.endings import expected_text
from rollout_core.formats.format import Format
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.values import as_id, as_label, as_list, as_number, as_step, digest, is_blank, without

_NAME = re.compile(r"samples_(?P<task>.+?)(?:_(?P<time>\d{4}-\d\d-\d\dT[\d.:-]+))?\.jsonl?")
_PREFERRED_METRICS = ("acc", "exact_match", "em")  # before perplexity or F1, which a task may list first


@dataclass
class _Survey:
    """What a first pass finds. The first filter's rows are the episodes."""

    episodes: set[int] = field(default_factory=set)
    places: dict[Any, list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )  # of a document's other rows
    by_filter: dict[Any, Row] = field(default_factory=lambda: defaultdict(dict))
    filters: dict[str, None] = field(default_factory=dict)
    all_yes_or_no: bool = True


def _is_episode(row: Row) -> bool:
    return "doc_id" in row and "resps" in row and "arguments" in row


def _metrics(row: Row) -> list[str]:
    """Those with a number, the leading one first. Older files do not list their names."""
    listed = [name for name in as_list(row.get("metrics")) if isinstance(name, str)]
    if listed:  # a blank one stays, so that no other metric stands in for it in this row
        numeric = [name for name in listed if is_blank(row.get(name)) or as_number(row[name]) is not None]
    else:
        numeric = [name for name, value in row.items() if name != "doc_id" and isinstance(value, int | float)]
    return sorted(numeric, key=lambda name: name not in _PREFERRED_METRICS)


def _extracted(row: Row) -> Row:
    """What the row's filter took for the answer, and so what was scored."""
    answer = next(iter(as_list(row.get("filtered_resps"))), None)
    return {"extracted_answer": answer} if isinstance(answer, str) and row.get("filter") != "none" else {}


def _survey(source: Source) -> _Survey:
    survey, repeats = _Survey(), Counter[Any]()
    for place, row in source.rows(_is_episode, quiet=True):
        document, metrics = as_id(row["doc_id"]), _metrics(row)
        repeats[document] += 1
        name = as_label(row.get("filter")) or f"filter{repeats[document]}"  # older files do not name it
        survey.filters[name] = None
        survey.by_filter[document][name] = {metric: row.get(metric) for metric in metrics} | _extracted(row)
        if name == next(iter(survey.filters)):
            survey.episodes.add(place)
            survey.all_yes_or_no &= not metrics or as_number(row.get(metrics[0])) in (0, 1, None)
        else:
            survey.places[document].append(place)
    return survey


def _read(source: Source) -> Iterator[Episode]:
    named, survey, notes = _NAME.fullmatch(source.name), _survey(source), source.notes
    task = as_label(named["task"]) if named else None
    if named:
        notes.placement = Placement(occasion=named["time"] or PurePath(source.name).stem)
    for place, row in source.rows(_is_episode):
        if place not in survey.episodes:
            continue
        document, metrics, (messages, choices) = as_id(row["doc_id"]), _metrics(row), exchange_of(row)
        score = notes.number(row, *metrics[:1])
        is_judged = score is not None and survey.all_yes_or_no
        _explain_score(source, row, metrics, list(survey.filters))
        fields = without(row, "arguments") | _extracted(row)
        if len(survey.filters) > 1:
            fields["filters"] = survey.by_filter[document]
        yield Episode(
            env=task,
            problem=digest("lm-eval", task or "", as_text(document), as_text(row.get("doc_hash"))),
            expected=_expected(row.get("target"), choices),
            success=notes.success(row, metrics[:1]) if is_judged else None,
            score=score,
            turns=model_turns(messages),
            messages=messages,
            final_state=choices_message(choices) if choices else None,
            fields=fields,
            rows=(place, *(other for other in survey.places[document] if other > place)),
        )


def _expected(target: Any, choices: list[Choice]) -> str | None:
    position = as_step(target)
    is_position = position is not None and len(choices) > 1 and 0 <= position < len(choices)
    if is_position and as_text(target).strip() not in [choice.text.strip() for choice in choices]:
        return expected_text(choices[position or 0].text)
    return expected_text(target)


def _explain_score(source: Source, row: Row, metrics: list[str], filters: list[str]) -> None:
    if not metrics:
        source.notes.remark("Some tasks are scored only over all their documents, as by BLEU, so not here.")
    elif len(filters) > 1:
        others = ", ".join(f"filters.{name}.{metrics[0]}" for name in filters[1:])
        source.notes.remark(
            f"The score is {metrics[0]} under the filter {filters[0]}. Others are fields: {others}."
        )
    if len(metrics) > 1:
        source.notes.remark(f"The score is {metrics[0]}. Other metrics are fields: {', '.join(metrics[1:])}.")
    if any(len(as_list(repeats)) > 1 for repeats in as_list(row["resps"])):
        source.notes.remark("A document's repeats share one score. The first is shown, and all are in resps.")


FORMAT = Format("lm-eval", lambda source: source.mostly(_is_episode), _read, priority=60)
