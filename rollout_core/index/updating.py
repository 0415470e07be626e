"""Getting files' entries with the least reading: from the cache, from where a file grew, or afresh."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

from rollout_core.errors import ReadError
from rollout_core.index import cache, workers
from rollout_core.index.bookmarks import are_unchanged
from rollout_core.index.discovery import DumpFile
from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.entry import Entry
from rollout_core.index.indexing import Piece, index_piece
from rollout_core.index.pieces import joined, pieces_of, share_an_episode
from rollout_core.index.workers import MapFiles

_TRIM_EVERY = 60  # seconds; trimming lists the whole cache


class Updater:
    def __init__(self, map_files: MapFiles = workers.map_files) -> None:
        self._map_files = map_files
        self._trimmed_at = -math.inf
        self.unstored: list[OSError] = []  # why entries could not be saved
        # Followed files whose old part was taken to be unchanged from its edges alone. They are not saved.
        self.on_trust: set[str] = set()

    def entries(self, files: Sequence[DumpFile], followed: Mapping[str, Entry]) -> Iterator[Entry]:
        """In the order of finishing. `followed` has the entries that files had a moment ago."""
        pieces: list[Piece] = []
        starts: dict[str, Entry] = {}
        for file in files:
            self.on_trust.discard(file.name)
            earlier = followed.get(file.name)
            if _has_only_grown(file, earlier, thoroughly=False):
                self.on_trust.add(file.name)
            else:
                data, is_current = cache.load_even_if_stale(file, cache.SCALARS)
                earlier = Entry.from_bytes(file, data) if data else None
                if earlier and is_current:
                    yield earlier
                    continue
                if not _has_only_grown(file, earlier, thoroughly=True):
                    earlier = None
            if earlier and earlier.info.bookmark:
                starts[file.name] = earlier
                pieces += pieces_of(file, earlier.info.bookmark.end)
            else:
                pieces += pieces_of(file)
        if pieces:
            spoilt: list[Piece] = []
            yield from self._read(pieces, starts, spoilt)
            yield from self._read(spoilt, {}, [])
            if time.monotonic() - self._trimmed_at > _TRIM_EVERY:
                self._trimmed_at = time.monotonic()
                cache.trim()

    def confirm(self, entry: Entry) -> bool:
        """Check all of a file that was taken on trust, and save its entry. False if it must be read again."""
        self.on_trust.discard(entry.file.name)
        bookmark = entry.info.bookmark
        if bookmark is None or not are_unchanged(entry.file, bookmark.spans):
            return False
        self._saved(entry)
        return True

    def _read(
        self, pieces: Sequence[Piece], starts: Mapping[str, Entry], spoilt: list[Piece]
    ) -> Iterator[Entry]:
        """A file that cannot be read in pieces after all is added to `spoilt`, to be read whole."""
        awaited: dict[str, dict[Piece, Entry | None]] = {}
        for piece in pieces:
            awaited.setdefault(piece.file.name, {})[piece] = None
        for piece, result in self._map_files(index_piece, pieces) if pieces else ():
            file = piece.file
            data = (
                Entry(file, DumpInfo.of_failure(result)).to_bytes()
                if isinstance(result, ReadError)
                else result
            )
            entry = Entry.from_bytes(file, data)
            awaited[file.name][piece] = entry
            parts = [part for part in awaited[file.name].values() if part]
            if len(parts) < len(awaited[file.name]):
                continue
            if piece.span is None:
                yield self._saved(entry, data)
                continue
            parts = [starts[file.name], *parts] if file.name in starts else parts
            if any(part.info.failure for part in parts) or share_an_episode(parts):
                self.on_trust.discard(file.name)
                spoilt.append(Piece(file))
            else:
                yield self._saved(joined(file, parts))

    def _saved(self, entry: Entry, data: bytes | None = None) -> Entry:
        # An unreadable file is tried again, since the cause may lie outside it, as a lack of memory does.
        lasting = entry.info.failure != "unreadable" and entry.file.name not in self.on_trust
        if lasting and (fault := cache.save(entry.file, cache.SCALARS, data or entry.to_bytes())):
            self.unstored.append(fault)
        return entry


def _has_only_grown(file: DumpFile, earlier: Entry | None, *, thoroughly: bool) -> bool:
    bookmark = earlier.info.bookmark if earlier else None
    return bookmark is not None and bookmark.can_go_on(file, thoroughly=thoroughly)
