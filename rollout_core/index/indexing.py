"""Reading a file once to make its entry."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rollout_core.episode import Episode, Fault
from rollout_core.formats.reading import DumpReader
from rollout_core.garbage import collector_paused
from rollout_core.index import cache
from rollout_core.index.blocks import UNKNOWN_FLAG, Block, pack_block, records_of
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import SCORES_KEPT, DumpInfo
from rollout_core.index.entry import Entry
from rollout_core.index.field_columns import field_columns, kind_of
from rollout_core.index.scalars import EpisodeScalars, scalars_of

MOST_FIELDS = 2000  # distinct names in one dump
_EPISODES_IN_A_BLOCK = 2048


class WholeDump(NamedTuple):
    entry: Entry
    reader: DumpReader | None  # None where the file could not be read
    episodes: list[Episode]


def index_file(file: DumpFile) -> bytes:
    """Make a file's entry, and save it to the cache if that can be done."""
    try:
        with collector_paused():
            reader = file.read()
            entry = _entry_of(file, reader, map(scalars_of, reader.episodes(detailed=False)))
    except Exception as error:  # whatever one file does to a reader must not stop the others
        entry = Entry(file, DumpInfo.of_failure(error))
    data = entry.to_bytes()
    # The cause may lie outside the file, as with a network fault or a lack of memory.
    if entry.info.failure != "unreadable":
        cache.save(file, cache.SCALARS, data)
    return data


def read_whole(file: DumpFile) -> WholeDump:
    """A file's entry and all its episodes, from one pass and without the cache."""
    try:
        with collector_paused():
            reader = file.read()
            episodes = list(reader.episodes())
            return WholeDump(_entry_of(file, reader, map(scalars_of, episodes)), reader, episodes)
    except Exception as error:
        return WholeDump(Entry(file, DumpInfo.of_failure(error)), None, [])


def parts_by_run(entry: Entry) -> list[DumpFile]:
    """Of a file whose rows name several runs, a dump for each. Of any other, none."""
    return [entry.file.for_run(run) for run in entry.info.runs] if len(entry.info.runs) > 1 else []


def _entry_of(file: DumpFile, reader: DumpReader, episodes: Iterable[EpisodeScalars]) -> Entry:
    info, blocks = DumpInfo(format=reader.format.name), []
    names: set[str] = set()
    for batch in _batches(episodes):
        block, more = _block_of(batch, names)
        blocks.append(block)
        info.add_episodes(more)
    notes = reader.notes
    info.metrics, info.faults = notes.metrics, list(notes.faults)
    info.success_fields, info.graded_fields = sorted(notes.success_fields), sorted(notes.graded_fields)
    info.scores_may_judge, info.traits, info.remarks = notes.scores_may_judge, reader.traits, notes.remarks
    info.placement, info.copy_id, info.copied = notes.placement, notes.copy_id, notes.copied
    info.runs = getattr(notes, "runs", []) if file.only_run is None else [file.only_run]
    if len(names) >= MOST_FIELDS:
        info.faults.append(Fault(f"only its first {MOST_FIELDS:,} distinct fields can be used as columns"))
    return Entry(file, info, tuple(blocks))


def _batches(episodes: Iterable[EpisodeScalars]) -> Iterator[list[EpisodeScalars]]:
    remaining = iter(episodes)
    while batch := list(islice(remaining, _EPISODES_IN_A_BLOCK)):
        yield batch


def _block_of(episodes: Sequence[EpisodeScalars], names: set[str]) -> tuple[Block, DumpInfo]:
    """`names` holds the fields that the file has shown so far, and gains this block's."""
    fields, kinds = {}, {}
    for name, values in field_columns([episode.fields for episode in episodes]).items():
        if (name in names or len(names) < MOST_FIELDS) and (kind := kind_of(values)):
            names.add(name)
            fields[name], kinds[name] = values, kind
    records = records_of(episodes, fields)
    judged, scores = records["success"] != UNKNOWN_FLAG, records["score"]
    inferred = int(np.count_nonzero(judged & (records["inferred"] == 1)))
    info = DumpInfo(
        episodes=len(episodes),
        steps=list(dict.fromkeys([episode.step for episode in episodes])),
        envs=list(dict.fromkeys([episode.env for episode in episodes])),
        fields=kinds,
        recorded=int(np.count_nonzero(judged)) - inferred,
        inferred=inferred,
        errors=int(np.count_nonzero(records["error"])),
        scores=sorted(set(scores[~np.isnan(scores)].tolist()))[:SCORES_KEPT],
    )
    return pack_block(episodes, records, fields), info
