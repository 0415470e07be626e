"""The measurements that need an episode's text or tokens, cached for each dump when first asked for."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints
from rollout_core.errors import ReadError
from rollout_core.garbage import collector_paused
from rollout_core.index import cache
from rollout_core.index.derived import derived_entry, open_entry
from rollout_core.index.discovery import DumpFile
from rollout_core.index.workers import Progress, map_files
from rollout_core.measures.dump_rows import NUMBERS, SCHEMA, VERSION, WORDING, measured_rows
from rollout_core.runs.plan import PlacedDump
from rollout_core.values import digest

_SMALL_FILE = 2**19  # bytes
_DUMPS_KEPT = 8192  # in memory, at about 100 bytes an episode, so that a new dump costs only its own reading


class Marks(NamedTuple):
    """Sets of format marks, coded."""

    episode: Ints  # ids, ascending
    code: Ints  # into `sets`
    sets: list[list[str]]


class ToolUses(NamedTuple):
    """One item for each tool in each episode, with the counts of `ToolUse`."""

    episode: Ints  # ids, ascending
    code: Ints  # into `names`
    names: list[str]
    calls: Ints
    repeats: Ints
    judged: Ints
    failed: Ints
    messages: pa.ChunkedArray


class Measures(NamedTuple):
    numbers: dict[str, Floats]  # by `NUMBERS`: one for each episode of the catalog, NaN where unknown
    prompts: Marks  # one for each episode that was read
    turns: Marks  # one for each of their model turns, in order
    valid: Floats  # for each of those turns, the environment's verdict or NaN
    tools: ToolUses
    faults: list[str]


def measure(catalog: Catalog, dumps: Sequence[PlacedDump], progress: Progress) -> Measures:
    tables, faults = {}, []
    for found, result in _tables(dumps, progress):
        if isinstance(result, ReadError):
            faults.append(f"{found.name}: its text and tokens are not measured: {result}")
        else:
            tables[catalog.ids_in(found.name).start] = result
    starts = sorted(tables)
    table = pa.concat_tables([SCHEMA.empty_table(), *(tables[start] for start in starts)]).combine_chunks()
    ids = np.concatenate([np.arange(0), *(start + np.arange(len(tables[start])) for start in starts)])
    numbers = {name: np.full(len(catalog), np.nan) for name in NUMBERS}
    for name, values in numbers.items():
        values[ids] = table[name].to_numpy()
    turn_ids = np.repeat(ids, pc.list_value_length(table["marks"]).to_numpy())
    return Measures(
        numbers,
        _coded(ids, table["asked"]),
        _coded(turn_ids, pc.list_flatten(table["marks"])),
        pc.list_flatten(table["valid"]).cast(pa.float64()).to_numpy(),
        _tool_uses(ids, table["tools"]),
        sorted(faults),
    )


def kept_wording(dump: PlacedDump, positions: Ints) -> list[tuple[str | None, str]] | None:
    """`wording_of` some of a dump's episodes, if it is kept with their measurements. Raises `ReadError`."""
    if dump.file.size >= _SMALL_FILE and not dump.info.traits.held_whole:
        return None
    table = _entry(dump.group_by, dump.file).read(WORDING.names, use_threads=False)
    said, prompts = (table[name].to_pylist() for name in WORDING.names)
    return [(said[position], prompts[position]) for position in positions.tolist()]


def _tool_uses(ids: Ints, column: pa.ChunkedArray) -> ToolUses:
    names, *counts, messages = pc.list_flatten(column).flatten()
    encoded = names.combine_chunks().dictionary_encode()
    calls, repeats, judged, failed = (count.to_numpy() for count in counts)
    return ToolUses(
        np.repeat(ids, pc.list_value_length(column).to_numpy()),
        encoded.indices.to_numpy().astype(np.int64),
        encoded.dictionary.to_pylist(),
        *(calls, repeats, judged, failed, messages),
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
    return open_entry(data).read(SCHEMA.names, use_threads=False)


def _kind(group_by: str | None) -> str:
    return f"measures{VERSION}" + (f"-{digest(group_by)}" if group_by else "")


def _measure_file(group_by: str | None, found: DumpFile) -> pa.Table:
    return _entry(group_by, found).read(SCHEMA.names, use_threads=False)


def _entry(group_by: str | None, found: DumpFile) -> Any:
    rows_of = functools.partial(measured_rows, group_by, found.size < _SMALL_FILE)
    with collector_paused():
        return derived_entry(found, _kind(group_by), pa.unify_schemas([SCHEMA, WORDING]), rows_of)
