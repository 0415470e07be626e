"""A column of any kind of value, as codes into its distinct values."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rollout_core.catalog.codes import NONE, Floats, Ints, look_up
from rollout_core.index.blocks import Block
from rollout_core.values import Scalar, as_flag, as_number


class Categories(NamedTuple):
    codes: Ints  # for each episode, into `values`; NONE where unknown
    values: Sequence[Scalar]

    def numbers(self, convert: Callable[[Any], float | None] | None = None) -> Floats:
        """Each distinct value is converted once. By default yes is 1, no is 0, and other text unknown."""
        converted = np.array(list(map(convert or _as_measure, self.values)), dtype=float)
        return look_up(converted, self.codes, np.nan)


def categories_of(values: Iterable[Scalar | None]) -> Categories:
    # True equals 1 as a key, so the type is part of it.
    known: dict[tuple[type, Scalar], int] = {}
    codes = [NONE if v is None else known.setdefault((type(v), v), len(known)) for v in values]
    return Categories(np.array(codes, dtype=np.int64), [value for _, value in known])


def field_categories(blocks: Iterable[Block], name: str) -> Categories:
    return categories_of(value for block in blocks for value in block.field(name))


def field_numbers(blocks: Iterable[Block], name: str) -> Floats:
    parts = [np.empty(0)]
    for block in blocks:
        values = block.field(name)
        has_text = str in set(map(type, values))
        parts.append(categories_of(values).numbers() if has_text else np.array(values, dtype=float))
    return np.concatenate(parts)


def _as_measure(value: Scalar) -> float | None:
    number = as_number(value)
    return as_flag(value) if number is None else number
