"""One row of measurements for each episode of a dump."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rollout_core.episode import Episode, Message, Turn
from rollout_core.formats.dialects.chat import opening
from rollout_core.formats.reading import DumpReader
from rollout_core.measures import text_measures
from rollout_core.measures.token_measures import Response, responses
from rollout_core.measures.tool_calls import tool_uses
from rollout_core.measures.word_codes import Hashes
from rollout_core.values import as_flag, as_id, scalar_fields

VERSION = 10  # raise it when a measurement changes
NUMBERS = ("repetition", "across", "within", "tokens", "at_limit", "entropy", "kl")
_COUNTS = dict.fromkeys(("calls", "repeats", "judged", "failed"), pa.int64())
_TOOL_USE = pa.struct({"name": pa.string(), **_COUNTS, "message": pa.string()})
SCHEMA = pa.schema(
    dict.fromkeys(NUMBERS, pa.float64())
    | {
        "asked": pa.string(),
        "marks": pa.list_(pa.field("element", pa.string())),
        "valid": pa.list_(pa.field("element", pa.int8())),
        "tools": pa.list_(pa.field("element", _TOOL_USE)),
    }
)
# Kept beside the measurements only for a dump whose episodes would be slow to fetch one by one.
WORDING = pa.schema({"said": pa.string(), "prompt": pa.string()})
_BLOCK = 2**18  # characters measured at once, which stay within the processor's cache
_NO_RESPONSE = Response()
_CUT_REASONS = ("length", "max_tokens", "max_output_tokens", "model_length")


class _Played(NamedTuple):
    episode: Episode
    turns: list[tuple[Message, Turn]]
    replies: list[Message]


class _Opening(NamedTuple):
    row: dict[str, Any]
    problem: object
    group: object
    words: Hashes


def measured_rows(group_by: str | None, is_small: bool, reading: DumpReader) -> list[dict[str, Any]]:
    keeps_wording = is_small or reading.traits.held_whole
    by_row = responses(reading.batch, text_measures.WORDS_COMPARED) if reading.batch else []
    return reading.use_chats(lambda episodes: _rows(episodes, by_row, group_by, keeps_wording=keeps_wording))


def _rows(
    episodes: Iterable[Episode], by_row: Sequence[Response], group_by: str | None, *, keeps_wording: bool
) -> list[dict[str, Any]]:
    rows = []
    comparable: dict[object, list[_Opening]] = defaultdict(list)
    for block in _blocks(episodes):
        replies = [played.replies for played in block]
        repetitions = text_measures.repetitions(replies).tolist()
        for played, repetition, words in zip(
            block, repetitions, text_measures.reasoning_words(replies), strict=True
        ):
            episode = played.episode
            response = by_row[episode.rows[0]] if by_row and len(episode.rows) == 1 else _NO_RESPONSE
            if not played.replies and response.opening is not None:
                repetition, words = response.repetition, response.opening
            rows.append(_row(played, response, repetition))
            if keeps_wording:
                rows[-1]["said"], rows[-1]["prompt"] = text_measures.wording_of(episode)
            problem: object = episode.problem
            group = episode.group
            if group_by:
                problem = group = as_id(scalar_fields(episode.fields).get(group_by))
            if len(words) > 2:
                comparable[episode.step, episode.env].append(_Opening(rows[-1], problem, group, words))
    for openings in comparable.values():
        _add_sameness(openings)
    return rows


def _blocks(episodes: Iterable[Episode]) -> Iterator[list[_Played]]:
    block, size = [], 0
    for episode in episodes:
        turns = text_measures.played_turns(episode)
        block.append(_Played(episode, turns, [reply for reply, _ in turns]))
        for reply, _ in turns:
            size += len(reply.content) + len(reply.reasoning or "")
        if size > _BLOCK or len(block) > _BLOCK // 256:
            yield block
            block, size = [], 0
    if block:
        yield block


def _row(played: _Played, response: Response, repetition: float | None) -> dict[str, Any]:
    episode, turns, replies = played
    at_limit = _stopped_at_limit(episode) if response.at_limit is None else response.at_limit
    row: dict[str, Any] = {
        "repetition": repetition,  # NaN is written as null
        "asked": text_measures.marks_asked(opening(episode.messages)),
        "marks": [text_measures.marks_used(reply) for reply in replies],
        "valid": [None if record.valid is None else int(record.valid) for _, record in turns],
        "tools": tool_uses(episode, turns),
    }
    if at_limit is not None:
        row["at_limit"] = int(at_limit)
    if response is not _NO_RESPONSE:
        row |= {"tokens": response.tokens, "entropy": response.entropy, "kl": response.kl}
    return row


def _stopped_at_limit(episode: Episode) -> bool | None:
    reason = episode.fields.get("finish_reason")
    if type(reason) is str:
        return reason.lower() in _CUT_REASONS
    if episode.truncated and str(episode.fields.get("stop_reason")).lower() in _CUT_REASONS:
        return True
    flag = episode.fields.get("is_truncated")
    return None if flag is None else as_flag(flag)


def _add_sameness(openings: Sequence[_Opening]) -> None:
    names = [item.problem for item in openings]
    if len(set(names)) == 1:  # the prompts may hide the problem, as when its image was not dumped
        names = [item.group for item in openings]
    known = [(item, name) for item, name in zip(openings, names, strict=True) if name is not None]
    if not known:
        return
    codes: dict[object, int] = {}
    problem = np.array([codes.setdefault(name, len(codes)) for _, name in known])
    across, within = text_measures.sameness([item.words for item, _ in known], problem)
    for (item, _), *values in zip(known, across.tolist(), within.tolist(), strict=True):
        item.row["across"], item.row["within"] = values
