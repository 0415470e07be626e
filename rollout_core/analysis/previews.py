"""Bounded glimpses of tensors and values, whatever size a file gives them."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from rollout_core.dataproto import Tensor, plain
from rollout_core.dataproto.tensor import Array, Dense

MOST_VALUES = 2**16  # read from one row of a tensor
_SHORT_TEXT = 200  # characters that a text keeps once the budget is spent


def shape_text(shape: Sequence[int | None]) -> str:
    """A star stands for an axis whose length differs from row to row."""
    return f"[{', '.join('*' if size is None else str(size) for size in shape)}]"


def leading_values(tensor: Tensor) -> Array:
    """The first `MOST_VALUES` values or fewer, flat and in C order."""
    if tensor.elements <= MOST_VALUES:
        return tensor.array().ravel()
    inner = prod(size or 1 for size in tensor.shape[1:])
    if isinstance(tensor, Dense) and inner <= MOST_VALUES:
        return tensor.narrow(0, 0, MOST_VALUES // inner).array().ravel()
    return leading_values(tensor.lazy_row(0))


def row_preview(tensor: Tensor, position: int, most_runs: int = 8) -> str:
    """For example "0 (×40), 0.7, 0 (×3)". Repeats are folded, or padding would be all that shows."""
    row = tensor.lazy_row(position)
    values = leading_values(row)
    if not values.size:
        return "empty"
    same = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    edges = [0, *(np.flatnonzero(~same)[:most_runs] + 1).tolist(), len(values)][: most_runs + 1]
    runs = [
        value_text(values[start]) + (f" (×{stop - start})" if stop - start > 1 else "")
        for start, stop in pairwise(edges)
    ]
    return ", ".join(runs + ["…"] * (edges[-1] < row.elements))


def value_text(value: np.generic) -> str:
    return f"{value.item():.4g}" if isinstance(value, np.inexact) else str(value.item())


def glimpse(value: Any, *, items: int, characters: int) -> Any:
    """Like `plain`, which keeps texts whole, but with about `characters` of text in all."""
    left = characters

    def clipped(part: Any) -> Any:
        nonlocal left
        if isinstance(part, dict):
            return {clipped(key): clipped(item) for key, item in part.items()}
        if isinstance(part, list):
            return [clipped(item) for item in part]
        if isinstance(part, str):
            kept, left = max(left, _SHORT_TEXT), left - len(part)
            return part if len(part) <= kept else f"{part[:kept]}… {len(part) - kept:,} more characters"
        return part

    return clipped(plain(value, max_items=items))
