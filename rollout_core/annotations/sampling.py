"""A random order of episodes that never changes, so that a sample can be resumed and enlarged."""

import math
from collections.abc import Iterable

import numpy as np
import xxhash

from rollout_core.stats import Floats

# Each use has an order of its own. Changing one would make users pay for their samples again.
SCANNING, CHECKING, SHOWING = 1, 2, 3
_IN_FLIGHT = 16  # episodes that a stopped scan may have passed over
_DEVIATIONS = 4


def lots_of(keys: Iterable[str], use: int) -> Floats:
    """For each key a number between 0 and 1. The lowest are drawn first."""
    return np.array([xxhash.xxh64_intdigest(key.encode(), seed=use) / 2**64 for key in keys], dtype=float)


def is_fair_sample(keys: Iterable[str], episodes: int) -> bool:
    """Whether these can be the first drawn of so many, as they are not if only some could be drawn."""
    lots = lots_of(keys, SCANNING)
    expected = episodes * float(lots.max(initial=0))
    return len(lots) >= expected - _DEVIATIONS * math.sqrt(expected * (1 - expected / episodes)) - _IN_FLIGHT
