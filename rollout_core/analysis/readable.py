"""Many episodes as text, in any order and with little held in memory."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis.opened import batch_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints, positions_by_code
from rollout_core.catalog.episodes import episodes_in, fetch_episodes
from rollout_core.episode import Episode
from rollout_core.formats.dialects.chat import model_turns
from rollout_core.formats.tokens import lacks_response, with_decoded_text
from rollout_core.runs.plan import PlacedDump

_FETCHED_AT_ONCE = 2048
_FEWEST_STREAMED = 256
_LEAST_SHARE_STREAMED = 0.2  # of a dump; fewer of its episodes are quicker to fetch than to pass by


class Readable(NamedTuple):
    episode: Episode  # with its response decoded, if that is held as ids and there is a tokenizer
    has_reply: bool  # whether the model's own text is in it


def readable_episodes(catalog: Catalog, ids: Ints, tokenizer: Any = None) -> Iterator[Readable]:
    """One for each of `ids`, in that order. Raises `ReadError` for a dump that has gone or changed."""
    codes = catalog.columns.dump[ids]
    # A stretch goes forwards through one dump.
    breaks = np.flatnonzero((np.diff(codes) != 0) | (np.diff(ids) <= 0)) + 1
    done = 0
    for start, stop in zip([0, *breaks.tolist()], [*breaks.tolist(), len(ids)], strict=True):
        if stop > start and _is_worth_streaming(stop - start, catalog.dumps[codes[start]]):
            yield from _fetched(catalog, ids[done:start], tokenizer)
            yield from _streamed(catalog, ids[start:stop], tokenizer)
            done = stop
    yield from _fetched(catalog, ids[done:], tokenizer)


def _is_worth_streaming(count: int, dump: PlacedDump) -> bool:
    size = dump.info.episodes
    return count == size or count >= max(_FEWEST_STREAMED, _LEAST_SHARE_STREAMED * size)


def _streamed(catalog: Catalog, ids: Ints, tokenizer: Any) -> Iterator[Readable]:
    dump = catalog.dumps[catalog.columns.dump[ids[0]]]
    wanted = set(catalog.columns.position[ids].tolist())
    for episode in episodes_in(catalog, dump):
        if episode.index in wanted:
            wanted.remove(episode.index)
            yield _readable(episode, dump, tokenizer)
            if not wanted:
                return


def _fetched(catalog: Catalog, ids: Ints, tokenizer: Any) -> Iterator[Readable]:
    for start in range(0, len(ids), _FETCHED_AT_ONCE):
        some = ids[start : start + _FETCHED_AT_ONCE]
        found: dict[int, Readable] = {}
        for code, positions in positions_by_code(catalog.columns.dump[some]):
            members = some[positions].tolist()
            for episode_id, episode in zip(members, fetch_episodes(catalog, members), strict=True):
                found[episode_id] = _readable(episode, catalog.dumps[code], tokenizer)
        yield from (found[episode_id] for episode_id in some.tolist())


def _readable(episode: Episode, dump: PlacedDump, tokenizer: Any) -> Readable:
    if episode.messages and episode.messages[-1].role == "assistant":
        return Readable(episode, True)
    batch = batch_of(dump)
    if lacks_response(episode, batch):
        if tokenizer is None:
            return Readable(episode, False)
        episode = with_decoded_text(episode, batch, tokenizer)
    return Readable(episode, model_turns(episode.messages) > 0)
