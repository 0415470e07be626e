"""Finding the episodes whose messages contain a text."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Floats
from rollout_core.episode import Message
from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.index import cache
from rollout_core.index.derived import derived_entry
from rollout_core.index.discovery import DumpFile
from rollout_core.index.workers import Progress, map_files
from rollout_core.patterns import compile_pattern
from rollout_core.runs.plan import PlacedDump
from rollout_core.text import encodable

_KIND = "text"
_SCHEMA = pa.schema({"index": pa.int64(), "role": pa.string(), "text": pa.string()})


class Query(NamedTuple):
    text: str
    regex: bool = False
    role: str | None = None

    def pattern(self) -> Any:
        """For finding the matches within a text. Raises `UsageError` for a bad expression."""
        return compile_pattern(self.text, literal=not self.regex)


class Matches(NamedTuple):
    matched: Floats  # for each episode 1 or 0, or NaN where it was not searched or has no text at all
    faults: list[str]


def search(
    catalog: Catalog,
    query: Query,
    dumps: Sequence[PlacedDump] | None = None,
    progress: Progress = lambda done, total: None,
) -> Matches:
    query.pattern()
    files = [dump.file for dump in (catalog.dumps if dumps is None else dumps)]
    matched, faults = np.full(len(catalog), np.nan), []
    results = map_files(
        functools.partial(_search_file, query),
        files,
        lambda file: cache.stored_size(file, _KIND) or file.size,
    )
    for done, (file, result) in enumerate(results, 1):
        if isinstance(result, ReadError):
            faults.append(f"{file.name}: not searched: {result}")
        else:
            start = catalog.ids_in(file.name).start
            matched[start : start + len(result)] = result
        progress(done, len(files))
    cache.trim()
    return Matches(matched, faults)


def _search_file(query: Query, found: DumpFile) -> Floats:
    match = pc.match_substring_regex if query.regex else pc.match_substring
    with_text, hits = set(), set()
    for batch in derived_entry(found, _KIND, _SCHEMA, _texts).iter_batches(4096, use_threads=False):
        with_text.update(pc.unique(batch["index"]).to_pylist())
        if query.role:
            batch = batch.filter(pc.equal(batch["role"], encodable(query.role.lower())))
        hits.update(batch["index"].filter(match(batch["text"], encodable(query.text))).to_pylist())
    matched = np.full(max(with_text, default=-1) + 1, np.nan)
    matched[list(with_text)] = 0
    matched[list(hits)] = 1
    return matched


def _texts(reading: DumpReader) -> Iterator[dict[str, Any]]:
    for episode in reading.episodes():
        for message in [*episode.messages, *filter(None, [episode.final_state])]:
            for text in _parts(message):
                yield {"index": episode.index, "role": message.role, "text": text}


def _parts(message: Message) -> list[str]:
    parts = [message.content, *(part for call in message.tool_calls for part in call)]
    return [*parts, message.reasoning] if message.reasoning else parts
