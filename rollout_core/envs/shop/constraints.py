"""What a user asks of a product, and the search filters that say the same."""

import math
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any, Literal, NamedTuple

from rollout_core.envs.shop import words
from rollout_core.envs.shop.products import CORE_ATTRIBUTES, Product, Value

TEXT_FILTERS = ("cat", "brand", "store", *words.TEXT_ATTRIBUTES)
NUMBER_FILTERS = tuple(attribute for attribute in words.LABELS if attribute not in TEXT_FILTERS)
Op = Literal["eq", "lte", "gte"]
_SUFFIXES: tuple[tuple[Op, str], ...] = (("eq", ""), ("lte", "_max"), ("gte", "_min"))


class Constraint(NamedTuple):
    attr: str
    op: Op
    value: Any  # text for eq, else a number

    def allows(self, value: Value | None) -> bool:
        if value is None:
            return False
        if isinstance(value, str):
            wanted, held = self.value.lower(), value.lower()
            return bool(wanted == held or (self.attr == "cat" and f"/{wanted}/" in f"/{held}/"))
        return bool(value <= self.value if self.op == "lte" else value >= self.value)


def meets_all(product: Product, constraints: Iterable[Constraint]) -> bool:
    return all(constraint.allows(product.value(constraint.attr)) for constraint in constraints)


def share_met(product: Product, constraints: Sequence[Constraint]) -> float:
    met = sum(constraint.allows(product.value(constraint.attr)) for constraint in constraints)
    return met / len(constraints) if constraints else 1.0


def draw_constraints(
    product: Product, count: int, slack: float, rng: Random, *, skip: str | None = None
) -> list[Constraint]:
    """Up to `count` constraints that `product` meets, each on another attribute."""
    attributes = [name for name in (*CORE_ATTRIBUTES, *product.attrs) if name != skip]
    return [
        constraint_on(product, attribute, rng.choice(("lte", "gte")), rng.uniform(0, slack))
        for attribute in rng.sample(attributes, min(count, len(attributes)))
    ]


def constraint_on(product: Product, attribute: str, op: Op, slack: float) -> Constraint:
    """Equality for a text attribute; for a number, a bound that lies `slack` beyond the product's value."""
    value = product.value(attribute)
    if not isinstance(value, int | float):
        return Constraint(attribute, "eq", value)
    bound = value * (1 + slack if op == "lte" else 1 - slack)
    if isinstance(value, int):
        return Constraint(attribute, op, math.floor(bound) if op == "lte" else math.ceil(bound))
    return Constraint(attribute, op, round(min(bound, 5.0) if attribute == "rating" else bound, 2))


def as_filters(constraints: Iterable[Constraint]) -> dict[str, Any]:
    suffix_of = dict(_SUFFIXES)
    return {attr + suffix_of[op]: value for attr, op, value in constraints}


def from_filters(filters: Mapping[str, Any]) -> list[Constraint]:
    """Read search filters. Unknown keys are ignored; a value of the wrong type is a ValueError."""
    constraints = []
    for op, suffix in _SUFFIXES if filters else ():
        for attribute in TEXT_FILTERS if op == "eq" else NUMBER_FILTERS:
            value = filters.get(attribute + suffix)
            if value is None:
                continue
            if type(value) not in ((str,) if op == "eq" else (int, float)):
                raise ValueError(f"{attribute}{suffix} must be {'text' if op == 'eq' else 'a number'}")
            constraints.append(Constraint(attribute, op, value))
    return constraints
