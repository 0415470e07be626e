"""Finding the episodes whose messages contain a text."""

import functools
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Mask
from rollout_core.errors import LensError, ReadError
from rollout_core.index import cache, pools, texts
from rollout_core.index.discovery import DumpFile
from rollout_core.index.workers import Progress, map_files
from rollout_core.patterns import compile_pattern
from rollout_core.runs.plan import PlacedDump
from rollout_core.text import encodable

_WITHOUT_TEXT = -1

_Verdicts = NDArray[np.int8]  # for a dump's episodes up to the last with text: 1, 0 or `_WITHOUT_TEXT`


class Query(NamedTuple):
    text: str
    regex: bool = False
    role: str | None = None
    ignore_case: bool = False
    tokenizer: str | None = None  # decodes the responses that a dump holds only as ids

    def pattern(self) -> Any:
        """For finding the matches within a text. Raises `UsageError` for a bad expression."""
        return compile_pattern(self.text, literal=not self.regex, ignore_case=self.ignore_case)


class Matches(NamedTuple):
    matched: Floats  # for each episode 1 or 0, or NaN where it was not searched or has no text at all
    faults: list[str]


def search(
    catalog: Catalog,
    query: Query,
    dumps: Sequence[PlacedDump] | None = None,
    progress: Progress = lambda done, total: None,
) -> Matches:
    if query.regex:
        query.pattern()
    dumps = catalog.dumps if dumps is None else dumps
    matched, faults = np.full(len(catalog), np.nan), []
    with_ids = [dump.file for dump in dumps if query.tokenizer and dump.info.traits.has_tensors]
    if query.tokenizer and with_ids:
        try:
            texts.loaded(query.tokenizer)
        except LensError as fault:
            faults.append(f"responses held as token ids are not searched: {fault}")
            with_ids = []
    decoded = {file.name for file in with_ids}
    others = [dump.file for dump in dumps if dump.file.name not in decoded]
    done = 0
    for asked, files in ((query._replace(tokenizer=None), others), (query, with_ids)):
        for file, result in _searched(asked, files):
            if isinstance(result, ReadError):
                faults.append(f"{file.name}: not searched: {result}")
            else:
                start = catalog.ids_in(file.name).start
                matched[start : start + len(result)] = np.where(result == _WITHOUT_TEXT, np.nan, result)
            progress(done := done + 1, len(dumps))
    return Matches(matched, sorted(faults))


def _searched(query: Query, files: Sequence[DumpFile]) -> Iterator[tuple[DumpFile, _Verdicts | ReadError]]:
    """Starting processes without forking takes longer than searching the text that is in the cache."""
    work, unread = functools.partial(_search_cached, query), []
    results = map_files(work, files, _cost_if_cached) if pools.can_fork() else pools.in_threads(work, files)
    for file, result in results:
        if result is None:
            unread.append(file)
        else:
            yield file, result
    if unread:
        yield from map_files(functools.partial(_search_afresh, query), unread)
        cache.trim()


def _cost_if_cached(file: DumpFile) -> int:
    return file.size // 8  # it takes about as long as parsing that many bytes


def _search_cached(query: Query, file: DumpFile) -> _Verdicts | None:
    entry = cache.load(file, texts.text_kind(query.tokenizer))
    return None if entry is None else _verdicts(query, entry)


def _search_afresh(query: Query, file: DumpFile) -> _Verdicts:
    entry = texts.text_entry(file, query.tokenizer)
    cache.save(file, texts.text_kind(query.tokenizer), entry)
    return _verdicts(query, entry)


def _verdicts(query: Query, entry: bytes) -> _Verdicts:
    with_text, hits = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for block in texts.text_blocks(entry):
        found = _texts_that_match(query, block)[block.text]
        if query.role:
            found &= np.array([role == query.role.lower() for role in block.roles])[block.role]
        with_text.append(block.episode)
        hits.append(block.episode[found])
    episodes = np.concatenate(with_text)
    verdicts = np.full(episodes.max(initial=-1) + 1, _WITHOUT_TEXT, np.int8)
    verdicts[episodes] = 0
    verdicts[np.concatenate(hits)] = 1
    return verdicts


def _texts_that_match(query: Query, block: texts.TextBlock) -> Mask:
    wanted = encodable(query.text)
    if not query.regex and not query.ignore_case:
        return _texts_with(wanted.encode(), block)
    import pyarrow.compute as pc

    count = len(block.bounds) - 1
    array = pa.LargeStringArray.from_buffers(count, pa.py_buffer(block.bounds), pa.py_buffer(block.utf8))
    match = pc.match_substring_regex if query.regex else pc.match_substring
    bits = match(array, wanted, ignore_case=query.ignore_case).buffers()[1]
    # Arrow's own conversion to NumPy would import pandas.
    return np.unpackbits(np.frombuffer(bits, np.uint8), count=count, bitorder="little").astype(bool)


def _texts_with(wanted: bytes, block: texts.TextBlock) -> Mask:
    """One scan over all the texts is nearly twice as quick as a scan of each."""
    bounds, find = block.bounds.tolist(), block.utf8.find
    if not wanted:
        return np.ones(len(bounds) - 1, bool)
    found, start = np.zeros(len(bounds) - 1, bool), 0
    while (place := find(wanted, start)) >= 0:
        following = bisect_right(bounds, place)
        start = bounds[following]
        found[following - 1] = place + len(wanted) <= start  # and does not run on into the next text
    return found
