"""Whole episodes, fetched from their files when someone asks for them."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import response_length
from rollout_core.formats.reading import DumpReader
from rollout_core.index.discovery import DumpFile
from rollout_core.runs.plan import PlacedDump
from rollout_core.values import as_id

_SMALL_FILE = 2**23  # bytes of JSON that are quicker to read whole, once, than row by row


class OpenDump(NamedTuple):
    reading: DumpReader  # has the tensors, as `batch`, and the notes
    episodes: list[Episode]  # as the file says them; shared, so never to be changed


@functools.lru_cache(maxsize=4)
def open_dump(found: DumpFile) -> OpenDump:
    """Hold a whole file. This suits pickles, which cannot be read in parts, and small JSON."""
    reading = found.read()
    return OpenDump(reading, list(reading.episodes()))


def fetch_episode(catalog: Catalog, episode_id: int) -> Episode:
    """Raises `ReadError` if the file has gone or no longer holds the episode that was indexed."""
    return fetch_episodes(catalog, [episode_id])[0]


def fetch_episodes(catalog: Catalog, ids: Sequence[int]) -> list[Episode]:
    """Like `fetch_episode`, opening each file once."""
    by_dump: dict[int, dict[int, dict[str, Any]]] = defaultdict(dict)
    for episode_id in ids:
        indexed = catalog.table.slice(episode_id, 1).to_pylist()[0]
        indexed["index"] = int(catalog.columns.position[episode_id])
        by_dump[int(catalog.columns.dump[episode_id])][episode_id] = indexed
    episodes = {}
    for code, wanted in by_dump.items():
        dump = catalog.dumps[code]
        try:
            by_rows = _read(dump, [place for indexed in wanted.values() for place in indexed["rows"]])
            for episode_id, indexed in wanted.items():
                rows = tuple(indexed["rows"])
                # Rows that the whole file shows to be separate may pass for one episode among a few.
                episode = by_rows.get(rows) or _read(dump, rows).get(rows)
                episodes[episode_id] = dump.settle(_checked(episode, indexed))
        except ReadError as error:
            raise ReadError(f"{dump.file.name}: {error}") from None
    return [episodes[episode_id] for episode_id in ids]


def stream_episodes(dump: PlacedDump) -> Iterator[Episode]:
    try:
        yield from map(dump.settle, dump.file.read().episodes())
    except ReadError as error:
        raise ReadError(f"{dump.file.name}: {error}") from None


def _read(dump: PlacedDump, places: Sequence[int]) -> dict[tuple[int, ...], Episode]:
    whole = dump.file.size < _SMALL_FILE or (dump.info.format or "").endswith("pickle")
    episodes = open_dump(dump.file).episodes if whole else dump.file.read(only=places).episodes()
    return {tuple(episode.rows): episode for episode in episodes}


def _checked(episode: Episode | None, indexed: dict[str, Any]) -> Episode:
    """A copy, with what a reader that saw a few rows alone cannot know as well as the index does."""
    marks = (indexed["score"], indexed["turns"], indexed["length"])
    if episode is None or (episode.score, episode.turns, response_length(episode.messages)) != marks:
        raise ReadError("it has changed since it was indexed")
    return replace(
        episode,
        index=indexed["index"],
        group=as_id(indexed["group"]),
        reward=indexed["reward"],
        problem=indexed["problem"],
        success=None if indexed["success"] is None else bool(indexed["success"]),
        success_source=episode.success_source or "recorded",
    )
