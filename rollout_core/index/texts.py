"""The cache entry that search reads: each distinct text of a dump once, since prompts repeat."""

import functools
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.garbage import collector_paused
from rollout_core.index.discovery import DumpFile
from rollout_core.index.parcels import Packed, pack_parcel, unpack_parcel
from rollout_core.text import unescaped
from rollout_core.values import digest

_KIND = "texts4"  # a change to what the entry holds needs a new number
_CODEC = "lz4_raw"  # unpacks three times as fast as Zstandard
_BLOCK_CHARACTERS = 2**22


class TextBlock(NamedTuple):
    """A *use* is one text in one message."""

    episode: NDArray[np.int32]  # for each use, `Episode.index`
    role: NDArray[np.int32]  # for each use, into `roles`
    text: NDArray[np.int32]  # for each use, into the distinct texts
    roles: list[str]
    bounds: NDArray[np.int64]  # where each distinct text begins in `utf8`, and where the last ends
    utf8: bytes


def text_kind(tokenizer: str | None = None) -> str:
    return _KIND if tokenizer is None else f"{_KIND}-{digest(tokenizer)}"


def text_entry(file: DumpFile, tokenizer: str | None = None) -> bytes:
    """With a `tokenizer`, responses that the dump holds only as ids are decoded."""
    reader = file.read()
    with collector_paused():
        if tokenizer:
            from rollout_core.formats.tokens import with_decoded_text

            entry = _packed(with_decoded_text(e, reader.batch, loaded(tokenizer)) for e in reader.episodes())
        else:
            entry = reader.use_chats(_packed)
    if not file.is_unchanged():
        raise ReadError("it has changed since it was indexed")
    return entry


def text_blocks(entry: bytes) -> Iterator[TextBlock]:
    all_roles, parts = unpack_parcel(entry, copy=False)
    for roles in all_roles:
        episode, role, text = np.frombuffer(next(parts), np.int32).reshape(-1, 3).T
        bounds = np.frombuffer(bytes(next(parts)), np.int64)
        utf8 = pa.decompress(next(parts), bounds[-1], _CODEC, asbytes=True)
        yield TextBlock(episode, role, text, roles, bounds, utf8)


@functools.lru_cache(maxsize=1)
def loaded(tokenizer: str) -> Any:
    from rollout_core.formats.tokens import load_tokenizer

    return load_tokenizer(tokenizer)


def _packed(episodes: Iterable[Episode]) -> bytes:
    all_roles: list[list[str]] = []
    parts: list[Packed] = []
    for uses, roles, texts in _gathered(episodes):
        encoded = [text.encode("utf-8", "replace") for text in texts]
        bounds = np.array([0, *accumulate(map(len, encoded))], np.int64)
        all_roles.append(list(roles))
        packed = pa.compress(b"".join(encoded), _CODEC, asbytes=True)
        parts += np.array(uses, np.int32).tobytes(), bounds.tobytes(), packed
    return pack_parcel(all_roles, parts)


def _gathered(episodes: Iterable[Episode]) -> Iterator[tuple[list[int], dict[str, int], dict[str, int]]]:
    """A block at a time: three numbers for each use, then the codes of the roles and of the texts."""
    uses: list[int] = []
    roles: dict[str, int] = {}
    texts: dict[str, int] = {}
    size = 0
    as_meant = functools.lru_cache(maxsize=64)(unescaped)  # prompts repeat
    for index, episode in enumerate(episodes):
        final = episode.final_state
        for message in [*episode.messages, final] if final else episode.messages:
            role = roles.setdefault(message.role, len(roles))
            said = [message.content]
            if message.tool_calls:
                said += [part for call in message.tool_calls for part in call]
            if message.reasoning:
                said.append(message.reasoning)
            for text in said:
                uses += index, role, texts.setdefault(text, len(texts))
                size += len(text) + 1
                if "\\" in text and (meant := as_meant(text)) != text:
                    uses += index, role, texts.setdefault(meant, len(texts))
                    size += len(meant)
        if size > _BLOCK_CHARACTERS:
            yield uses, roles, texts
            uses, roles, texts, size = [], {}, {}, 0
    if uses:
        yield uses, roles, texts
