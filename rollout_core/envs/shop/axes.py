"""The twelve axes of difficulty, and the values that one episode runs with."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

from rollout_core.envs.protocol import Axis


def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


# Every task stays solvable for any mix of values within these bounds. Four turns of one call are what a
# return with a replacement takes, and ten results hold the longest graded list.
AXES: tuple[Axis, ...] = (
    Axis(
        name="m",
        at=lambda d: 2 + d // 2,
        formula="2 + ⌊d/2⌋",
        governs="constraints on a product",
        bounds=(1, 20),
    ),
    Axis(
        name="k_rec",
        at=lambda d: min(10, 3 + d // 3),
        formula="min(10, 3 + ⌊d/3⌋)",
        governs="listed products that are graded",
        bounds=(1, 10),
    ),
    Axis(
        name="T_max",
        at=lambda d: 4 + d // 2,
        formula="4 + ⌊d/2⌋",
        governs="turns allowed for one request",
        bounds=(4, 40),
    ),
    Axis(
        name="p_missing",
        at=lambda d: 0.8 * sigmoid((d - 3) / 1.5),
        formula="0.8·σ((d−3)/1.5)",
        governs="chance that the user holds a detail back until asked",
        bounds=(0.0, 1.0),
    ),
    Axis(
        name="p_noise",
        at=lambda d: min(0.125, 0.01 * d),
        formula="min(0.125, 0.01d)",
        governs="chance of a typo in each letter",
        bounds=(0.0, 0.3),
    ),
    Axis(
        name="p_switch",
        at=lambda d: 0.6 * sigmoid((d - 5) / 2),
        formula="0.6·σ((d−5)/2)",
        governs="chance that the user breaks off one request for another",
        bounds=(0.0, 1.0),
    ),
    Axis(
        name="top_k",
        at=lambda d: max(20, 200 - 10 * d),
        formula="max(20, 200 − 10d)",
        governs="most results that a search returns",
        bounds=(10, 500),
    ),
    Axis(
        name="eps_rank",
        at=lambda d: min(0.4, 0.02 * d),
        formula="min(0.4, 0.02d)",
        governs="chance that a search hit is swapped for another product",
        bounds=(0.0, 1.0),
    ),
    Axis(
        name="p_oos",
        at=lambda d: min(0.5, 0.05 * d),
        formula="min(0.5, 0.05d)",
        governs="chance that a product has sold out",
        bounds=(0.0, 1.0),
    ),
    Axis(
        name="H_orders",
        at=lambda d: 1 + d // 2,
        formula="1 + ⌊d/2⌋",
        governs="orders in the history",
        bounds=(1, 50),
    ),
    Axis(
        name="B_branch",
        at=lambda d: 1 + d // 3,
        formula="1 + ⌊d/3⌋",
        governs="conditions in the store rule asked about",
        bounds=(1, 12),
    ),
    Axis(
        name="B_tool",
        at=lambda d: 1 + d // 2,
        formula="1 + ⌊d/2⌋",
        governs="tool calls allowed in one turn",
        bounds=(1, 20),
    ),
)


class ShopSettings(NamedTuple):
    difficulty: int
    constraints: int
    list_length: int
    turn_limit: int
    p_missing: float
    p_noise: float
    p_switch: float
    result_limit: int
    p_swap: float
    p_sold_out: float
    orders: int
    conditions: int
    call_limit: int

    @classmethod
    def of(cls, difficulty: int, axes: Mapping[str, float], inert: Collection[str] = ()) -> Self:
        """Inert axes are held at their easiest value, so that not even a stray search feels them."""
        values = {axis.name: axis.at(0) if axis.name in inert else axes[axis.name] for axis in AXES}
        return cls(
            difficulty=difficulty,
            constraints=round(values["m"]),
            list_length=round(values["k_rec"]),
            turn_limit=round(values["T_max"]),
            p_missing=values["p_missing"],
            p_noise=values["p_noise"],
            p_switch=values["p_switch"],
            result_limit=round(values["top_k"]),
            p_swap=values["eps_rank"],
            p_sold_out=values["p_oos"],
            orders=round(values["H_orders"]),
            conditions=round(values["B_branch"]),
            call_limit=round(values["B_tool"]),
        )

    @property
    def slack(self) -> float:
        """How far a numeric constraint may lie from the value it was drawn from, as a share of it."""
        return 0.5 * math.exp(-self.difficulty / 5)
