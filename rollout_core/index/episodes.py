"""Whole episodes, fetched from their files when someone asks for them."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.index.catalog import Catalog
from rollout_core.index.discovery import Found
from rollout_core.index.plan import PlacedDump
from rollout_core.readers.chat import response_length
from rollout_core.readers.formats import Reading

_SMALL_FILE = 2**23  # bytes of JSON that are quicker to read whole, once, than row by row


class OpenDump(NamedTuple):
    reading: Reading  # has the tensors, as `batch`, and the notes
    episodes: list[Episode]  # as the file says them; shared, so never to be changed


@functools.lru_cache(maxsize=4)
def open_dump(found: Found) -> OpenDump:
    """Hold a whole file. This suits pickles, which cannot be read in parts, and small JSON."""
    reading = found.read()
    return OpenDump(reading, list(reading.episodes()))


def fetch_episode(catalog: Catalog, episode_id: int) -> Episode:
    """Raises `ReadError` if the file has gone or no longer holds the episode that was indexed."""
    dump = catalog.dumps[int(catalog.columns.dump[episode_id])]
    index = int(catalog.columns.position[episode_id])
    indexed = catalog.table.slice(episode_id, 1).to_pylist()[0]
    try:
        if dump.found.size < _SMALL_FILE or (dump.facts.format or "").endswith("pickle"):
            candidates = open_dump(dump.found).episodes[index : index + 1]
        else:
            candidates = list(dump.found.read(only=indexed["rows"]).episodes())
    except ReadError as error:
        raise ReadError(f"{dump.found.name}: {error}") from None
    for episode in candidates:
        marks = (episode.score, episode.turns, response_length(episode.messages), list(episode.rows))
        if marks == (indexed["score"], indexed["turns"], indexed["length"], indexed["rows"]):
            # A reader that saw one row alone cannot know these as well as the index does.
            success = None if indexed["success"] is None else bool(indexed["success"])
            known = replace(
                episode, index=index, reward=indexed["reward"], problem=indexed["problem"], success=success
            )
            known.success_source = known.success_source or "recorded"
            return dump.settle(known)
    raise ReadError(f"{dump.found.name}: it has changed since it was indexed")


def stream_episodes(dump: PlacedDump) -> Iterator[Episode]:
    try:
        yield from map(dump.settle, dump.found.read().episodes())
    except ReadError as error:
        raise ReadError(f"{dump.found.name}: {error}") from None
