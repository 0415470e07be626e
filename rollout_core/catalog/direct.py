"""Reading dumps straight into memory, past the cache, for those who want every episode of a few files."""

import os
from typing import NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.episodes import complete
from rollout_core.episode import Episode
from rollout_core.formats.reading import DumpReader
from rollout_core.index.discovery import roots_of, scan
from rollout_core.index.indexing import parts_by_run, read_whole
from rollout_core.index.library import LibraryContents, just_cut_short
from rollout_core.runs.plan import Choices, PlacedDump, Plan


class ReadDump(NamedTuple):
    dump: PlacedDump
    reading: DumpReader
    episodes: list[Episode]
    catalog: Catalog  # of all the dumps that were read with this one


def read_directly(
    path: str | os.PathLike[str], choices: Choices, *, follow_symlinks: bool = False
) -> tuple[list[ReadDump], Plan]:
    listing = scan(roots_of([path]), follow_symlinks=follow_symlinks)
    read = {}
    for whole in map(read_whole, listing.files):
        for part in [read_whole(file) for file in parts_by_run(whole.entry)] or [whole]:
            read[part.entry.file.name] = part
    entries = tuple(whole.entry for whole in read.values())
    catalog = Catalog(LibraryContents(0, entries, tuple(listing.skipped), just_cut_short(entries)), choices)
    dumps = []
    for dump in catalog.dumps:
        _, reader, episodes = read[dump.file.name]
        if reader:
            ids = catalog.ids_in(dump.file.name)
            completed = [complete(catalog, *pair) for pair in zip(ids, episodes, strict=True)]
            dumps.append(ReadDump(dump, reader, completed, catalog))
    return dumps, catalog.plan
