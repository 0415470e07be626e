"""Reading a file, or a piece of one, to make its entry. Nothing here touches the cache."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rollout_core.episode import Episode, Fault
from rollout_core.garbage import collector_paused
from rollout_core.index.blocks import UNKNOWN_FLAG, Block, pack_block, records_of
from rollout_core.index.bookmarks import Bookmark, hashed_span
from rollout_core.index.discovery import DumpFile, Root
from rollout_core.index.dump_info import SCORES_KEPT, DumpInfo
from rollout_core.index.entry import Entry
from rollout_core.index.field_kinds import kind_of
from rollout_core.storage import LOCAL, StoreError
from rollout_core.values import MOST_FIELDS

if TYPE_CHECKING:
    from rollout_core.formats.reading import DumpReader
    from rollout_core.formats.scalars import ScalarColumns

_BATCHES_BETWEEN_CUTS = 4


class Piece(NamedTuple):
    """One worker's job: the lines of a file that begin within `span`, or without one the whole file."""

    file: DumpFile
    span: tuple[int, int] | None = None

    @property
    def name(self) -> str:
        return f"{self.file.name}\0{self.span}"

    @property
    def size(self) -> int:
        return self.span[1] - self.span[0] if self.span else self.file.size

    @property
    def root(self) -> Root:
        return self.file.root


class WholeDump(NamedTuple):
    entry: Entry
    reader: "DumpReader | None"  # None where the file could not be read
    episodes: list[Episode]


def index_piece(piece: Piece) -> bytes:
    return entry_of_piece(piece).to_bytes()


def entry_of_piece(piece: Piece) -> Entry:
    file, span = piece
    try:
        with collector_paused():
            # Hashed first, so that a change during the reading makes the hash fail and never the entry pass.
            hashed = hashed_span(file, *span) if span and file.root.store == LOCAL else None
            reader = file.read(span=span)
            entry = _entry_of(file, reader, reader.scalar_columns())
            if hashed and reader.end is not None:
                entry.info.bookmark = Bookmark.after(file, hashed, reader.end)
    except StoreError:
        raise
    except Exception as error:  # whatever one file does to a reader must not stop the others
        entry = Entry(file, DumpInfo.of_failure(error))
    return entry


def read_whole(file: DumpFile) -> WholeDump:
    """A file's entry and all its episodes, from one pass."""
    from rollout_core.formats.scalars import scalar_columns_of

    try:
        with collector_paused():
            reader = file.read()
            episodes = list(reader.episodes())
            columns = [scalar_columns_of(episodes)] if episodes else []
            return WholeDump(_entry_of(file, reader, columns), reader, episodes)
    except StoreError:
        raise
    except Exception as error:
        return WholeDump(Entry(file, DumpInfo.of_failure(error)), None, [])


def parts_by_run(entry: Entry) -> list[DumpFile]:
    """Of a file whose rows name several runs, a dump for each. Of any other, none."""
    return [entry.file.for_run(run) for run in entry.info.runs] if len(entry.info.runs) > 1 else []


def _entry_of(file: DumpFile, reader: "DumpReader", batches: Iterable["ScalarColumns"]) -> Entry:
    info, blocks = DumpInfo(format=reader.format.name), []
    names: set[str] = set()
    for batch in _cut_at_a_new_step(batches):
        block, more = _block_of(batch, names)
        blocks.append(block)
        info.add_episodes(more)
    notes = reader.notes
    info.metrics, info.faults = notes.metrics, list(notes.faults)
    info.success_fields, info.graded_fields = sorted(notes.success_fields), sorted(notes.graded_fields)
    info.scores_may_judge, info.traits, info.remarks = notes.scores_may_judge, reader.traits, notes.remarks
    info.placement, info.copy_id, info.copied = notes.placement, notes.copy_id, notes.copied
    info.runs = notes.runs if file.only_run is None else [file.only_run]
    if len(names) >= MOST_FIELDS:
        info.faults.append(Fault(f"only its first {MOST_FIELDS:,} distinct fields can be used as columns"))
    return Entry(file, info, tuple(blocks))


def _cut_at_a_new_step(batches: Iterable["ScalarColumns"]) -> Iterator["ScalarColumns"]:
    """Now and then a block begins with a step, so that the catalog can resolve a long file in parts."""
    for number, batch in enumerate(batches):
        steps = batch.step if number % _BATCHES_BETWEEN_CUTS == 1 else []
        cut = next((position for position, step in enumerate(steps) if step != steps[0]), None)
        yield from (
            [batch] if cut is None else [_part_of(batch, slice(cut)), _part_of(batch, slice(cut, None))]
        )


def _part_of(batch: "ScalarColumns", part: slice) -> "ScalarColumns":
    columns: dict[str, Any] = {
        name: values[part] for name, values in batch._asdict().items() if name != "fields"
    }
    return batch._replace(**columns, fields={name: values[part] for name, values in batch.fields.items()})


def _block_of(episodes: "ScalarColumns", names: set[str]) -> tuple[Block, DumpInfo]:
    """`names` holds the fields that the file has shown so far, and gains this block's."""
    fields, kinds = {}, {}
    for name, values in episodes.fields.items():
        if (name in names or len(names) < MOST_FIELDS) and (kind := kind_of(values)):
            names.add(name)
            fields[name], kinds[name] = values, kind
    episodes = episodes._replace(fields=fields)
    records = records_of(episodes)
    judged, scores = records["success"] != UNKNOWN_FLAG, set(episodes.score)
    inferred = int(np.count_nonzero(judged & (records["inferred"] == 1)))
    info = DumpInfo(
        episodes=len(records),
        steps=list(dict.fromkeys(episodes.step)),
        envs=list(dict.fromkeys(episodes.env)),
        fields=kinds,
        recorded=int(np.count_nonzero(judged)) - inferred,
        inferred=inferred,
        errors=int(np.count_nonzero(records["error"])),
        scores=sorted(float(score) for score in scores if score is not None and score == score)[:SCORES_KEPT],
    )
    return pack_block(episodes, records), info
