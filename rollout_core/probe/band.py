"""Where training learns: a group gives a gradient only if it holds both a success and a failure."""

from rollout_core.stats import mixed_group_chance

LIKELY = 0.5
_HALVINGS = 30


def in_band(rate: float | None, group_size: int) -> bool:
    return rate is not None and mixed_group_chance(rate, group_size) >= LIKELY


def band(group_size: int) -> tuple[float, float]:
    """The lowest and the highest success rate at which a mixed group is likely."""
    outside, inside = 0.0, 0.5
    for _ in range(_HALVINGS):
        middle = (outside + inside) / 2
        outside, inside = (outside, middle) if in_band(middle, group_size) else (middle, inside)
    return inside, 1 - inside
