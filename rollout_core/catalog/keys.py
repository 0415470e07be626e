"""From episodes' ids to their lasting keys and their places in their files, and from keys back to ids."""

import functools
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from rollout_core.catalog.codes import Hashes, Ints
from rollout_core.index.blocks import KEY_BYTES, Block

_KEY = re.compile(f"[0-9a-f]{{{2 * KEY_BYTES}}}")


class KeyIndex:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self._starts = np.cumsum([0, *(block.size for block in blocks)])

    def locate(self, episode_id: int) -> tuple[Block, int]:
        """The block that holds an episode, and its position there."""
        code = bisect_right(self._starts, episode_id) - 1
        return self._blocks[code], int(episode_id - self._starts[code])

    def key_of(self, episode_id: int) -> str:
        block, position = self.locate(episode_id)
        return block.keys[position * KEY_BYTES : (position + 1) * KEY_BYTES].hex()

    def keys_of(self, ids: Ints) -> list[str]:
        codes = np.searchsorted(self._starts, ids, side="right") - 1
        places = zip(codes.tolist(), ((ids - self._starts[codes]) * KEY_BYTES).tolist(), strict=True)
        return [self._blocks[code].keys[start : start + KEY_BYTES].hex() for code, start in places]

    def origins(self, ids: Iterable[int]) -> list[tuple[list[int], int | str | None]]:
        """Each episode's rows in its file, and the group that the file gives it."""
        found, unpacked_block = [], None
        for episode_id in ids:
            block, position = self.locate(episode_id)
            if block is not unpacked_block:
                unpacked_block, (rows, groups) = block, block.rows_and_groups()
            found.append((rows[position], groups[position]))
        return found

    def find(self, keys: Sequence[str]) -> tuple[Ints, Ints]:
        """The ids of the episodes that have these keys, and for each its key's position in `keys`.

        A key has several episodes where two dumps hold the very same row.
        """
        sound = np.array([at for at, key in enumerate(keys) if _KEY.fullmatch(key)], dtype=np.int64)
        if not len(sound):
            return sound, sound
        wanted = _halves([bytes.fromhex("".join([keys[at] for at in sound.tolist()]))])
        order, firsts, seconds = self._sorted
        low, high = (np.searchsorted(firsts, wanted[:, 0], side=side) for side in ("left", "right"))
        asker = np.repeat(np.arange(len(wanted)), high - low)
        within = np.arange(len(asker)) - np.repeat(np.cumsum(high - low) - (high - low), high - low)
        candidates = low[asker] + within
        agree = seconds[candidates] == wanted[asker, 1]
        return order[candidates[agree]], sound[asker[agree]]

    @functools.cached_property
    def _sorted(self) -> tuple[Ints, Hashes, Hashes]:
        halves = _halves(block.keys for block in self._blocks)
        order = np.argsort(halves[:, 0])
        return order, halves[order, 0], halves[order, 1]


def _halves(keys: Iterable[bytes | memoryview]) -> Hashes:
    return np.frombuffer(b"".join(keys), np.uint64).reshape(-1, 2)
