"""The measurements that need an episode's text or tokens, cached for each dump when first asked for."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Floats, Ints
from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import opening
from rollout_core.formats.reading import DumpReader
from rollout_core.garbage import collector_paused
from rollout_core.index import cache
from rollout_core.index.derived import derived_entry
from rollout_core.index.discovery import DumpFile
from rollout_core.index.workers import Progress, map_files
from rollout_core.measures import text_measures
from rollout_core.measures.text_measures import WORDS_COMPARED, Hashes
from rollout_core.measures.token_measures import Response, responses
from rollout_core.runs.plan import PlacedDump, regroup
from rollout_core.values import as_flag, digest

_VERSION = 1  # raise it when a measurement changes
_NUMBERS = ("repetition", "across", "within", "tokens", "at_limit", "entropy", "kl")
_SCHEMA = pa.schema(
    dict.fromkeys(_NUMBERS, pa.float64())
    | {
        "asked": pa.string(),
        "marks": pa.list_(pa.field("element", pa.string())),
        "valid": pa.list_(pa.field("element", pa.int8())),
    }
)
_DUMPS_KEPT = 8192  # in memory, at about 100 bytes an episode, so that a new dump costs only its own reading


class Marks(NamedTuple):
    """Sets of format marks, coded."""

    episode: Ints  # ids, ascending
    code: Ints  # into `sets`
    sets: list[list[str]]


class Measures(NamedTuple):
    numbers: dict[str, Floats]  # by `_NUMBERS`: one for each episode of the catalog, NaN where unknown
    prompts: Marks  # one for each episode that was read
    turns: Marks  # one for each of their model turns, in order
    valid: Floats  # for each of those turns, the environment's verdict or NaN
    faults: list[str]


class _Opening(NamedTuple):
    row: dict[str, Any]
    problem: object
    group: object
    grams: Hashes


def measure(catalog: Catalog, dumps: Sequence[PlacedDump], progress: Progress) -> Measures:
    tables, faults = {}, []
    for found, result in _tables(dumps, progress):
        if isinstance(result, ReadError):
            faults.append(f"{found.name}: its text and tokens are not measured: {result}")
        else:
            tables[catalog.ids_in(found.name).start] = result
    starts = sorted(tables)
    table = pa.concat_tables([_SCHEMA.empty_table(), *(tables[start] for start in starts)]).combine_chunks()
    ids = np.concatenate([np.arange(0), *(start + np.arange(len(tables[start])) for start in starts)])
    numbers = {name: np.full(len(catalog), np.nan) for name in _NUMBERS}
    for name, values in numbers.items():
        values[ids] = table[name].to_numpy()
    turn_ids = np.repeat(ids, pc.list_value_length(table["marks"]).to_numpy())
    return Measures(
        numbers,
        _coded(ids, table["asked"]),
        _coded(turn_ids, pc.list_flatten(table["marks"])),
        pc.list_flatten(table["valid"]).cast(pa.float64()).to_numpy(),
        sorted(faults),
    )


def _coded(ids: Ints, texts: pa.ChunkedArray) -> Marks:
    encoded = texts.combine_chunks().dictionary_encode()
    sets = [text.split() for text in encoded.dictionary.to_pylist()]
    return Marks(ids, encoded.indices.to_numpy().astype(np.int64), sets)


def _tables(
    dumps: Sequence[PlacedDump], progress: Progress
) -> Iterator[tuple[DumpFile, pa.Table | ReadError]]:
    unread: dict[str | None, list[DumpFile]] = defaultdict(list)
    for dump in dumps:
        try:
            yield dump.file, _cached(dump.file, dump.group_by)
        except LookupError:
            unread[dump.group_by].append(dump.file)
    done, total = 0, sum(map(len, unread.values()))
    for group_by, files in unread.items():
        progress(done, total)
        for result in map_files(functools.partial(_measure_file, group_by), files):
            done += 1
            progress(done, total)
            yield result
    if total:
        cache.trim()


@functools.lru_cache(maxsize=_DUMPS_KEPT)
def _cached(found: DumpFile, group_by: str | None) -> pa.Table:
    """A miss raises, so that it is not remembered."""
    if (data := cache.load(found, _kind(group_by))) is None:
        raise LookupError(found.name)
    return cache.open_entry(data).read(use_threads=False)


def _kind(group_by: str | None) -> str:
    return f"measures{_VERSION}" + (f"-{digest(group_by)}" if group_by else "")


def _measure_file(group_by: str | None, found: DumpFile) -> pa.Table:
    with collector_paused():
        entry = derived_entry(found, _kind(group_by), _SCHEMA, functools.partial(_rows, group_by))
    return entry.read(use_threads=False)


def _rows(group_by: str | None, reading: DumpReader) -> list[dict[str, Any]]:
    by_row = responses(reading.batch, WORDS_COMPARED) if reading.batch else []
    rows = []
    comparable: dict[object, list[_Opening]] = defaultdict(list)
    for episode in reading.episodes():
        response = by_row[episode.rows[0]] if by_row and len(episode.rows) == 1 else Response()
        row, grams = _measured(episode, response)
        rows.append(row)
        if group_by:
            regroup(episode, group_by)
        if len(grams):
            comparable[episode.step, episode.env].append(_Opening(row, episode.problem, episode.group, grams))
    for openings in comparable.values():
        _add_sameness(openings)
    return rows


def _measured(episode: Episode, response: Response) -> tuple[dict[str, Any], Hashes]:
    turns = text_measures.played_turns(episode)
    replies = [reply for reply, _ in turns]
    at_limit = _stopped_at_limit(episode) if response.at_limit is None else response.at_limit
    row = {
        "repetition": text_measures.repetition(replies) if replies else response.repetition,
        "tokens": response.tokens,
        "at_limit": None if at_limit is None else int(at_limit),
        "entropy": response.entropy,
        "kl": response.kl,
        "asked": text_measures.marks_asked(opening(episode.messages)),
        "marks": [text_measures.marks_used(reply) for reply in replies],
        "valid": [None if record.valid is None else int(record.valid) for _, record in turns],
    }
    words = (
        text_measures.reasoning_words(replies) if replies or response.opening is None else response.opening
    )
    return row, np.unique(text_measures.three_grams(words))


def _stopped_at_limit(episode: Episode) -> bool | None:
    reason = episode.fields.get("finish_reason")
    return reason == "length" if type(reason) is str else as_flag(episode.fields.get("is_truncated"))


def _add_sameness(openings: Sequence[_Opening]) -> None:
    names = [item.problem for item in openings]
    if len(set(names)) == 1:  # the prompts may hide the problem, as when its image was not dumped
        names = [item.group for item in openings]
    known = [(item, name) for item, name in zip(openings, names, strict=True) if name is not None]
    if not known:
        return
    codes: dict[object, int] = {}
    problem = np.array([codes.setdefault(name, len(codes)) for _, name in known])
    across, within = text_measures.sameness([item.grams for item, _ in known], problem)
    for (item, _), *values in zip(known, across.tolist(), within.tolist(), strict=True):
        item.row["across"], item.row["within"] = values  # NaN is written as null
