"""The episode that a link names: that very one, or the reason why it cannot be shown."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.episodes import fetch_episode, open_dump
from rollout_core.containers.opening import member_number
from rollout_core.dataproto import Batch
from rollout_core.episode import Episode
from rollout_core.errors import LensError, ReadError
from rollout_core.formats.tokens import lacks_response, row_tokens
from rollout_core.runs.plan import PlacedDump
from rollout_core.text import count_of
from rollout_core.values import digest

_NAME = re.compile(r"(.+):([0-9]{1,18})(?:~([0-9a-f]+))?", re.DOTALL)
_KEY = re.compile(r"[0-9a-f]{32}")
_FINGERPRINT_LENGTH = 6


class StaleLinkError(LensError):
    """A link's episode is not there. `may_come` if it could yet be, once more has been indexed."""

    def __init__(self, cause: str, *, may_come: bool = False, successor: str | None = None) -> None:
        super().__init__(cause)
        self.may_come = may_come
        self.successor = successor  # the name of the episode that has taken its place


class Opened(NamedTuple):
    id: int
    episode: Episode
    dump: PlacedDump
    batch: Batch | None
    name: str  # `<dump>:<index>~<key>`


class EpisodeName(NamedTuple):
    """A place, a key, or both. Links from before there were keys have a fingerprint of the text."""

    dump: str = ""
    position: int = 0
    key: str = ""
    fingerprint: str = ""


def read_name(name: str) -> EpisodeName | None:
    if _KEY.fullmatch(key := name.strip().lower()):
        return EpisodeName(key=key)
    if not (parts := _NAME.fullmatch(name)):
        return None
    dump, index, ending = parts.groups("")
    if _KEY.fullmatch(ending):
        return EpisodeName(dump, int(index), key=ending)
    return EpisodeName(dump, int(index), fingerprint=ending)


def lasting_name(catalog: Catalog, episode_id: int) -> str:
    dump = catalog.dumps[catalog.columns.dump[episode_id]]
    return f"{dump.file.name}:{catalog.columns.position[episode_id]}~{catalog.key_of(episode_id)}"


def pinned(catalog: Catalog, name: str) -> str:
    """A bare place gains the key of the episode that is there now."""
    parts = read_name(name)
    episode_id = None if parts is None or parts.key or parts.fingerprint else _id_in_place(catalog, parts)
    return name if episode_id is None else lasting_name(catalog, episode_id)


def id_named(catalog: Catalog, name: str) -> int | None:
    """The episode with the name's key, wherever it is now. Without a key, the one in the name's place."""
    if (parts := read_name(name)) is None:
        return None
    placed = _id_in_place(catalog, parts)
    if not parts.key or (placed is not None and catalog.key_of(placed) == parts.key):
        return placed
    found = catalog.ids_with_keys([parts.key]).get(parts.key, [])
    return min(found, key=lambda episode_id: episode_id not in catalog.ids_in(parts.dump), default=None)


def open_named(catalog: Catalog, name: str) -> Opened:
    """Raises `StaleLinkError` or `ReadError`."""
    parts, episode_id = read_name(name), id_named(catalog, name)
    if parts is None:
        raise StaleLinkError(f"“{name}” does not name an episode: that takes a key, or <dump>:<index>.")
    if episode_id is None:
        raise _absence(catalog, parts)
    opened = open_episode(catalog, episode_id)
    # When the link was made, a score such as a list of numbers may have been unknown.
    fingerprints = (
        _fingerprint(opened.episode, opened.batch, score) for score in (opened.episode.score, None)
    )
    if parts.fingerprint and parts.fingerprint not in fingerprints:
        raise _absence(catalog, parts)
    return opened


def open_episode(catalog: Catalog, episode_id: int) -> Opened:
    dump = catalog.dumps[catalog.columns.dump[episode_id]]
    episode = fetch_episode(catalog, episode_id)
    return Opened(episode_id, episode, dump, batch_of(dump), lasting_name(catalog, episode_id))


def batch_of(dump: PlacedDump) -> Batch | None:
    if not dump.info.traits.has_tensors:
        return None
    # Tensors are read when asked for, so they would come from the new file and the text from the old.
    if not dump.file.is_unchanged():
        raise ReadError(f"{dump.file.name}: it has changed since it was indexed")
    return open_dump(dump.file).reading.batch


def _id_in_place(catalog: Catalog, name: EpisodeName) -> int | None:
    ids = catalog.ids_in(name.dump) or _ids_in_member(catalog, name.dump)
    return int(ids[name.position]) if name.position < len(ids) else None


def _ids_in_member(catalog: Catalog, name: str) -> Sequence[int]:
    """Of one file of a folder dump, which an older link may name as a dump by itself."""
    for file in (dump.file for dump in catalog.dumps if dump.file.members):
        path = file.path / posixpath.relpath(f"/{name}", f"/{file.name}")
        if path in file.members:
            ids, number = catalog.ids_in(file.name), file.members.index(path)
            places = zip(ids, catalog.rows_of(ids), strict=True)
            return [episode_id for episode_id, rows in places if member_number(rows[0]) == number]
    return ()


def _absence(catalog: Catalog, name: EpisodeName) -> StaleLinkError:
    dump, index, key, fingerprint = name
    if not dump:
        return StaleLinkError(f"None of the opened episodes has the key {key}.", may_come=True)
    if (successor := _id_in_place(catalog, name)) is not None:
        # A key is of what the file says. A fingerprint is of our reading, which may have been corrected.
        cause = (
            f"Episode #{index} of {dump} is now another, or is read more fully than when the link was made."
            if fingerprint
            else f"{dump} has changed since the link was made: its episode #{index} is now another."
        )
        return StaleLinkError(cause, successor=lasting_name(catalog, successor))
    cause = next((file.cause for file in catalog.plan.unused if file.name == dump), "")
    size = count_of(len(catalog.ids_in(dump)), "episode")
    state = f"now holds {size}" if catalog.dump_named(dump) else "is not among the opened dumps"
    state = f"gives no episodes: {cause}" if cause else state
    return StaleLinkError(f"The link names episode #{index} of {dump}, which {state}.", may_come=True)


def _fingerprint(episode: Episode, batch: Batch | None, score: float | None) -> str:
    """Released links hold this, so it may never change."""
    parts: list[str | bytes] = [repr(score)]
    for message in episode.messages:
        parts += (message.role, message.content, *(part for call in message.tool_calls for part in call))
        parts += (image.data for image in message.images)
    if batch and lacks_response(episode, batch) and (tokens := row_tokens(batch, episode.rows[0])):
        parts.append(tokens.ids.astype("<i8").tobytes())
    return digest(*parts)[:_FINGERPRINT_LENGTH]
