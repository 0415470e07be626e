"""What k tries at a problem achieve, for each group. `successes` and `counts` have shape [groups].

A group with fewer than k rollouts counts with all that it has, so that every k speaks of the same groups.
"""

import numpy as np
from numpy.typing import ArrayLike

from rollout_core.stats.estimates import Floats


def pass_at_k(successes: ArrayLike, counts: ArrayLike, k: int) -> Floats:
    """The chance that k of a group's rollouts hold a success."""
    wins, sizes = _occupied(successes, counts)
    return 1 - _all_drawn_from(sizes - wins, sizes, k)


def pass_hat_k(successes: ArrayLike, counts: ArrayLike, k: int) -> Floats:
    """The chance that k of a group's rollouts all succeed."""
    return _all_drawn_from(*_occupied(successes, counts), k)


def best_at_k(successes: ArrayLike, counts: ArrayLike, k: int) -> Floats:
    """The limit of verl's best@k, which draws with replacement and so runs below pass@k."""
    wins, sizes = _occupied(successes, counts)
    chance: Floats = 1 - (1 - wins / sizes) ** np.minimum(k, sizes)
    return chance


def mixed_group_chance(rate: float, group_size: int) -> float:
    """The chance that a group holds both a success and a failure, and so gives a gradient."""
    return 1 - rate**group_size - (1 - rate) ** group_size


def _occupied(totals: ArrayLike, counts: ArrayLike) -> tuple[Floats, Floats]:
    sums, sizes = np.asarray(totals, dtype=float), np.asarray(counts, dtype=float)
    return sums[sizes > 0], sizes[sizes > 0]


def _all_drawn_from(part: Floats, whole: Floats, k: int) -> Floats:
    """C(part, k) / C(whole, k), as a product so that large groups cannot overflow."""
    taken = np.arange(k)
    left = whole[:, None] - taken
    draws = np.where(left > 0, np.maximum(part[:, None] - taken, 0) / np.maximum(left, 1), 1)
    chance: Floats = np.prod(draws, axis=1)
    return chance
