"""The episode that a link names: that very one, or the reason why it cannot be shown."""

import re
from typing import NamedTuple

from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.episodes import fetch_episode, open_dump
from rollout_core.dataproto import Batch
from rollout_core.episode import Episode
from rollout_core.errors import LensError, ReadError
from rollout_core.formats.tokens import lacks_response, row_tokens
from rollout_core.runs.plan import PlacedDump
from rollout_core.text import count_of
from rollout_core.values import digest

_NAME = re.compile(r"(.+):([0-9]{1,18})(?:~([0-9a-f]+))?", re.DOTALL)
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
    name: str  # `<dump>:<index>~<fingerprint>`


def id_named(catalog: Catalog, name: str) -> int | None:
    """The episode now in the place that a name gives, whatever its content."""
    parts = _NAME.fullmatch(name)
    ids = catalog.ids_in(parts[1]) if parts else range(0)
    return int(ids[int(parts[2])]) if parts and int(parts[2]) < len(ids) else None


def open_named(catalog: Catalog, name: str) -> Opened:
    """`name` is `<dump>:<index>`, perhaps with a fingerprint. Raises `StaleLinkError` or `ReadError`."""
    parts, episode_id = _NAME.fullmatch(name), id_named(catalog, name)
    if parts is None:
        raise StaleLinkError(f"“{name}” does not name an episode: that takes the form <dump>:<index>.")
    dump, index, fingerprint = parts.groups()
    if episode_id is None:
        cause = next((file.cause for file in catalog.plan.unused if file.name == dump), None)
        size = count_of(len(catalog.ids_in(dump)), "episode")
        state = f"now holds {size}" if catalog.dump_named(dump) else "is not among the opened dumps"
        state = f"gives no episodes: {cause}" if cause else state
        raise StaleLinkError(f"The link names episode #{index} of {dump}, which {state}.", may_come=True)
    opened = open_episode(catalog, episode_id)
    if fingerprint and not opened.name.endswith(f"~{fingerprint}"):
        raise StaleLinkError(
            f"{dump} has changed since the link was made: its episode #{index} is now another.",
            successor=opened.name,
        )
    return opened


def open_episode(catalog: Catalog, episode_id: int) -> Opened:
    dump = catalog.dumps[catalog.columns.dump[episode_id]]
    episode, batch = fetch_episode(catalog, episode_id), batch_of(dump)
    name = f"{episode.dump}:{episode.index}~{_fingerprint(episode, batch)}"
    return Opened(episode_id, episode, dump, batch, name)


def batch_of(dump: PlacedDump) -> Batch | None:
    if not (dump.info.format or "").endswith("pickle"):
        return None
    # Tensors are read when asked for, so they would come from the new file and the text from the old.
    if not dump.file.is_unchanged():
        raise ReadError(f"{dump.file.name}: it has changed since it was indexed")
    return open_dump(dump.file).reading.batch


def _fingerprint(episode: Episode, batch: Batch | None) -> str:
    """Of what the file says alone, so that it holds under any success rule, layout or tokenizer."""
    parts: list[str | bytes] = [repr(episode.score)]
    for message in episode.messages:
        parts += (message.role, message.content, *(part for call in message.tool_calls for part in call))
        parts += (image.data for image in message.images)
    if batch and lacks_response(episode, batch) and (tokens := row_tokens(batch, episode.rows[0])):
        parts.append(tokens.ids.astype("<i8").tobytes())
    return digest(*parts)[:_FINGERPRINT_LENGTH]
