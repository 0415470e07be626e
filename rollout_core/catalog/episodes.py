"""Whole episodes, fetched from their files when someone asks for them, and completed from the catalog."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE
from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import response_length
from rollout_core.formats.reading import DumpReader
from rollout_core.index.blocks import unpack_records
from rollout_core.index.discovery import DumpFile
from rollout_core.runs.plan import PlacedDump
from rollout_core.values import as_id, scalar_fields

_SMALL_FILE = 2**17  # bytes that are quicker to read whole, once, than row by row
_CHANGED = "it has changed since it was indexed"


class OpenDump(NamedTuple):
    reading: DumpReader  # has the tensors, as `batch`, and the notes
    episodes: list[Episode]  # as the file says them; shared, so never to be changed


@functools.lru_cache(maxsize=4)
def open_dump(file: DumpFile) -> OpenDump:
    """Hold a whole file. This suits pickles, which cannot be read in parts, and small files."""
    reading = file.read()
    return OpenDump(reading, list(reading.episodes()))


def fetch_episode(catalog: Catalog, episode_id: int) -> Episode:
    """Raises `ReadError` if the file has gone or no longer holds the episode that was indexed."""
    return fetch_episodes(catalog, [episode_id])[0]


def fetch_episodes(catalog: Catalog, ids: Sequence[int]) -> list[Episode]:
    """Like `fetch_episode`, opening each file once."""
    by_dump: dict[int, list[int]] = defaultdict(list)
    for episode_id in sorted(set(ids)):
        by_dump[int(catalog.columns.dump[episode_id])].append(episode_id)
    episodes: dict[int, Episode] = {}
    for code, wanted in by_dump.items():
        dump = catalog.dumps[code]
        try:
            episodes |= dict(zip(wanted, _fetch_from(catalog, dump, wanted), strict=True))
        except ReadError as error:
            raise ReadError(f"{dump.file.name}: {error}") from None
    return [episodes[episode_id] for episode_id in ids]


def episodes_in(catalog: Catalog, dump: PlacedDump) -> Iterator[Episode]:
    """All of a dump's episodes, one at a time. Rows that were appended since it was indexed are left out."""
    try:
        episodes = dump.file.read().episodes()
        for episode_id in catalog.ids_in(dump.file.name):
            episode = next(episodes, None)
            if episode is None or episode.key != catalog.key_of(episode_id):
                raise ReadError(_CHANGED)
            yield complete(catalog, episode_id, episode)
    except ReadError as error:
        raise ReadError(f"{dump.file.name}: {error}") from None


def complete(catalog: Catalog, episode_id: int, episode: Episode) -> Episode:
    """Give an episode, as its file says it, the run, step, group and success that the catalog has for it."""
    columns = catalog.columns
    dump = catalog.dumps[columns.dump[episode_id]]
    episode.dump, episode.index = dump.file.name, int(columns.position[episode_id])
    episode.run, episode.step = catalog.checkpoints[columns.checkpoint[episode_id]]
    problem = columns.problem[episode_id]
    episode.problem = None if problem == NONE else catalog.problems[problem]
    if dump.group_by:
        episode.group = as_id(scalar_fields(episode.fields).get(dump.group_by))
    elif not columns.keeps_own_group[episode_id]:
        episode.group = episode.problem
    success = columns.success[episode_id]
    episode.success = None if math.isnan(success) else bool(success)
    if episode.success is None:
        episode.success_source = None
    elif dump.rule.kind == "file":
        episode.success_source = episode.success_source or "recorded"
    else:
        episode.success_source = "rule" if dump.rule.kind == "condition" else "inferred"
    return episode


def _fetch_from(catalog: Catalog, dump: PlacedDump, ids: Sequence[int]) -> Iterator[Episode]:
    origins = catalog.keys.origins(ids)
    by_rows = _read(dump, [place for rows, _ in origins for place in rows])
    unpacked_block = None
    for episode_id, (rows, group) in zip(ids, origins, strict=True):
        # Rows that the whole file shows to be separate may pass for one episode among a few.
        episode = by_rows.get(tuple(rows)) or _read(dump, rows).get(tuple(rows))
        block, position = catalog.keys.locate(episode_id)
        if block is not unpacked_block:
            unpacked_block, records = block, unpack_records([block])[["score", "turns", "length", "reward"]]
        score, turns, length, reward = map(_known, records[position].item())
        if episode is None or (episode.score, episode.turns, response_length(episode.messages)) != (
            score,
            turns,
            length,
        ):
            raise ReadError(_CHANGED)
        # A reader that saw a few rows alone cannot know these as well as the index does.
        copy = replace(episode, key=catalog.key_of(episode_id), group=group, reward=reward)
        yield complete(catalog, episode_id, copy)


def _read(dump: PlacedDump, places: Sequence[int]) -> dict[tuple[int, ...], Episode]:
    whole = dump.file.size < _SMALL_FILE or dump.info.traits.held_whole
    episodes = open_dump(dump.file).episodes if whole else dump.file.read(only=places).episodes()
    return {tuple(episode.rows): episode for episode in episodes}


def _known(number: float) -> float | None:
    return None if math.isnan(number) else float(number)
