"""Reading dumps straight into memory, past the cache, for those who want a few files once."""

import os
from collections.abc import Callable
from typing import NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.episodes import complete
from rollout_core.episode import Episode
from rollout_core.formats.reading import DumpReader
from rollout_core.index.discovery import DumpFile, roots_of, scan
from rollout_core.index.entry import Entry
from rollout_core.index.indexing import Piece, WholeDump, entry_of_piece, parts_by_run, read_whole
from rollout_core.index.library import LibraryContents, just_cut_short
from rollout_core.runs.plan import Choices, PlacedDump


class ReadDump(NamedTuple):
    dump: PlacedDump
    reading: DumpReader
    episodes: list[Episode]


def index_directly(path: str | os.PathLike[str], choices: Choices, *, follow_symlinks: bool) -> Catalog:
    return _catalog_of(path, choices, follow_symlinks, lambda file: entry_of_piece(Piece(file)))


def read_directly(
    path: str | os.PathLike[str], choices: Choices, *, follow_symlinks: bool = False
) -> tuple[list[ReadDump], Catalog]:
    """With every episode, from one pass over each file."""
    wholes: dict[str, WholeDump] = {}

    def read(file: DumpFile) -> Entry:
        whole = read_whole(file)
        if not parts_by_run(whole.entry):
            wholes[file.name] = whole
        return whole.entry

    catalog, dumps = _catalog_of(path, choices, follow_symlinks, read), []
    for dump in catalog.dumps:
        _, reader, episodes = wholes[dump.file.name]
        if reader:
            ids = catalog.ids_in(dump.file.name)
            completed = [complete(catalog, *pair) for pair in zip(ids, episodes, strict=True)]
            dumps.append(ReadDump(dump, reader, completed))
    return dumps, catalog


def _catalog_of(
    path: str | os.PathLike[str], choices: Choices, follow_symlinks: bool, read: Callable[[DumpFile], Entry]
) -> Catalog:
    listing = scan(roots_of([path]), follow_symlinks=follow_symlinks)
    entries: list[Entry] = []
    for entry in map(read, listing.files):
        entries += [read(part) for part in parts_by_run(entry)] or [entry]
    contents = LibraryContents(0, tuple(entries), tuple(listing.skipped), just_cut_short(entries))
    return Catalog(contents, choices)
