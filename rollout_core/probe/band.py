"""Where training learns: a group gives a gradient only if it holds both a success and a failure."""

from rollout_core.stats import mixed_group_chance

LIKELY = 0.5
_HALVINGS = 30


def band(group_size: int) -> tuple[float, float]:
    """The lowest and the highest success rate at which a mixed group is likely."""
    outside, inside = 0.0, 0.5
    for _ in range(_HALVINGS):
        middle = (outside + inside) / 2
        outside, inside = (
            (outside, middle) if mixed_group_chance(middle, group_size) >= LIKELY else (middle, inside)
        )
    return inside, 1 - inside
