"""Cutting a large JSON Lines file into pieces for several workers, and joining their entries."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from rollout_core.errors import ReadError
from rollout_core.index.blocks import KEY_BYTES, Block, unpack_records
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.entry import Entry
from rollout_core.index.indexing import Piece
from rollout_core.values import Scalar

_WORTH_A_BOOKMARK = 2**23  # bytes; a smaller file is read again whole when it grows
_LARGEST_PIECE = 2**25


def pieces_of(file: DumpFile, start: int = 0) -> list[Piece]:
    """What is to be read of a file from the line at `start` on."""
    if not start and not _can_be_cut(file):
        return [Piece(file)]
    count = -((start - file.size) // _LARGEST_PIECE)
    bounds = [start + (file.size - start) * piece // count for piece in range(count + 1)]
    return [Piece(file, span) for span in pairwise(bounds)]


def joined(file: DumpFile, entries: Sequence[Entry]) -> Entry:
    """The entry of a file from those of its pieces, in order."""
    info = replace(entries[0].info)
    for entry in entries[1:]:
        _add_piece(info, entry.info)
    return Entry(file, info, _with_distinct_keys([block for entry in entries for block in entry.blocks]))


def _can_be_cut(file: DumpFile) -> bool:
    # The name is asked first, since opening any other kind of file may mean reading all of it.
    is_lines = file.name.lower().endswith((".jsonl", ".ndjson")) and not file.members
    if file.size < _WORTH_A_BOOKMARK or not is_lines or file.only_run is not None:
        return False
    try:
        return file.read().traits.in_pieces
    except ReadError:
        return False


def share_an_episode(entries: Sequence[Entry]) -> bool:
    """Only blocks with a step that is in several pieces are unpacked, which in a long run are few."""
    traits = entries[0].info.traits
    pieces_with = Counter(step for entry in entries for step in entry.info.steps)
    seen: dict[int | None, set[Scalar | None]] = defaultdict(set)
    for entry in reversed(entries):
        for block in (block for block in entry.blocks if traits.joining_field in block.fields):
            for step in (step for step in block.steps if pieces_with[step] > 1):
                names = _values_at(block, traits.joining_field, step)
                repeated = seen[step].intersection(names)
                if any(re.fullmatch(traits.joining_pattern, str(name)) for name in repeated):
                    return True
                if entry is not entries[0]:  # which, in a file that has grown, is nearly all of it
                    seen[step].update(names)
    return False


def _values_at(block: Block, field: str, step: int | None) -> list[Scalar | None]:
    if len(block.steps) == 1:
        return block.field(field)
    steps = unpack_records([block])["step"]
    return list(compress(block.field(field), np.isnan(steps) if step is None else steps == step))


def _add_piece(info: DumpInfo, more: DumpInfo) -> None:
    info.add_episodes(more)
    # A line that was cut short is the first of the next piece.
    info.faults = [*(fault for fault in info.faults if not fault.truncated), *more.faults]
    info.success_fields = sorted({*info.success_fields, *more.success_fields})
    info.graded_fields = sorted({*info.graded_fields, *more.graded_fields})
    info.scores_may_judge &= more.scores_may_judge
    info.remarks = list(dict.fromkeys([*info.remarks, *more.remarks]))
    info.runs = list(dict.fromkeys([*info.runs, *more.runs]))
    info.copied = more.copied | info.copied
    before, after = info.bookmark, more.bookmark
    info.bookmark = after._replace(spans=[*before.spans, *after.spans]) if before and after else None


def _with_distinct_keys(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """Identical rows in different pieces get the keys that one pass would have given them."""
    first_halves = np.sort(np.frombuffer(b"".join([block.keys for block in blocks]), np.uint64)[::2])
    if not (first_halves[1:] == first_halves[:-1]).any():
        return tuple(blocks)
    from rollout_core.formats.keys import DistinctKeys

    distinct = DistinctKeys()
    renamed = (distinct.add_all(block.keys.hex(" ", KEY_BYTES).split()) for block in blocks)
    return tuple(
        replace(b, keys=bytes.fromhex("".join(keys))) for b, keys in zip(blocks, renamed, strict=True)
    )
