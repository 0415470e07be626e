"""Arrays with a value for each episode, and the whole-number codes that stand for names in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

NONE = -1  # the code of something unknown


def positions_by_code(codes: Ints) -> Iterable[tuple[int, Ints]]:
    """Each distinct code with its positions."""
    order = np.argsort(codes, kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def encode(hashes: Hashes) -> tuple[Ints, Hashes]:
    """A code for each hash, and the distinct hashes that the codes point into. The hash 0 is `NONE`."""
    if not hashes.any():
        return np.full(len(hashes), NONE), hashes[:0]
    distinct, codes = np.unique(hashes, return_inverse=True)
    return (codes - 1, distinct[1:]) if distinct[0] == 0 else (codes, distinct)


def combine(*columns: Ints) -> Ints:
    """One code for each distinct combination of codes, from 0 upwards and in their order."""
    combined, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if span * width >= 2**62:
            combined, span = _ranks(combined, span), len(combined)
        combined, span = combined * width + (column + 1), span * width
    return _ranks(combined, span)


def distinct_in_each(cell: Ints, codes: Ints) -> Ints:
    """For each episode, how many distinct known codes its cell holds. Cells are numbered from 0."""
    pair = combine(cell, codes)
    pairs = int(pair.max(initial=-1)) + 1
    cell_of_pair, is_known = np.zeros(pairs, np.int64), np.zeros(pairs, bool)
    cell_of_pair[pair], is_known[pair] = cell, codes != NONE
    return np.bincount(cell_of_pair[is_known], minlength=int(cell.max(initial=-1)) + 1)[cell]


def size_of_each(cell: Ints) -> Ints:
    """For each episode, how many episodes its cell holds."""
    return np.bincount(cell)[cell]


def any_in_each(cell: Ints, marked: Mask) -> Mask:
    """For each episode, whether its cell holds a marked one."""
    found: Mask = np.bincount(cell, marked)[cell] > 0
    return found


def look_up(values: Iterable[Any], codes: NDArray[Any], unknown: float) -> NDArray[Any]:
    """`values[code]` for each code, and `unknown` for `NONE`."""
    table = values if isinstance(values, np.ndarray) else np.array(list(values), dtype=type(unknown))
    found: NDArray[Any] = np.append(table, np.array(unknown, table.dtype))[codes]
    return found


def _ranks(numbers: Ints, span: int) -> Ints:
    """Each number's place among the distinct ones. All lie in `range(span)`."""
    if span > 8 * len(numbers):
        return np.unique(numbers, return_inverse=True)[1].astype(np.int64, copy=False)
    present = np.zeros(span, bool)  # counting is several times quicker than sorting
    present[numbers] = True
    ranks: Ints = np.cumsum(present)[numbers] - 1
    return ranks
