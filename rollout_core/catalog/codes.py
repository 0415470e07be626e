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
    distinct, codes = distinct_and_places(hashes)
    return (codes - 1, distinct[1:]) if distinct[0] == 0 else (codes, distinct)


def combine(*columns: Ints) -> Ints:
    """One code for each distinct combination of codes, from 0 upwards and in their order."""
    combined, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if span * width >= 2**62:
            combined, span = _ranks(combined, span), len(combined)
        combined *= width
        combined += column
        combined += 1
        span *= width
    return _ranks(combined, span)


def distinct_in_each(cell: Ints, codes: Ints) -> Ints:
    """For each episode, how many distinct known codes its cell holds. Cells are numbered from 0."""
    pair = combine(cell, codes)
    pairs = int(pair.max(initial=-1)) + 1
    cell_of_pair, is_known = np.zeros(pairs, np.int64), np.zeros(pairs, bool)
    cell_of_pair[pair], is_known[pair] = cell, codes != NONE
    return np.bincount(cell_of_pair[is_known], minlength=int(cell.max(initial=-1)) + 1)[cell]


def alike_in_each(cell: Ints, values: NDArray[Any]) -> Mask:
    """For each episode, whether all of its cell have the same value. This needs no sorting."""
    one_of_cell = np.zeros(int(cell.max(initial=-1)) + 1, values.dtype)
    one_of_cell[cell] = values
    return ~any_in_each(cell, one_of_cell[cell] != values)


def size_of_each(cell: Ints) -> Ints:
    """For each episode, how many episodes its cell holds."""
    return np.bincount(cell)[cell]


def any_in_each(cell: Ints, marked: Mask) -> Mask:
    """For each episode, whether its cell holds a marked one."""
    holds_one = np.zeros(int(cell.max(initial=-1)) + 1, bool)
    holds_one[cell[marked]] = True
    return holds_one[cell]


def distinct_and_places(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Like `np.unique` with its inverse. Equal neighbours, as a group's rollouts are, are sorted as one."""
    firsts = np.flatnonzero(changes_in(values))
    distinct, places = np.unique(values[firsts], return_inverse=True)
    return distinct, np.repeat(places.astype(np.int64, copy=False), np.diff(firsts, append=len(values)))


def one_of_each(codes: Ints) -> Ints:
    """The first position of each code, where they run from 0 without a gap."""
    positions = np.zeros(int(codes.max(initial=NONE)) + 1, np.int64)
    positions[codes[::-1]] = np.arange(len(codes))[::-1]
    return positions


def changes_in(values: NDArray[Any]) -> Mask:
    """Where each stretch of equal values begins."""
    begins = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins


def look_up(values: Iterable[Any], codes: NDArray[Any], unknown: float) -> NDArray[Any]:
    """`values[code]` for each code, and `unknown` for `NONE`."""
    table = values if isinstance(values, np.ndarray) else np.array(list(values), dtype=type(unknown))
    found: NDArray[Any] = np.append(table, np.array(unknown, table.dtype))[codes]
    return found


def _ranks(numbers: Ints, span: int) -> Ints:
    """Each number's place among the distinct ones. All lie in `range(span)`."""
    if span > 8 * len(numbers):
        return distinct_and_places(numbers)[1]
    present = np.zeros(span, bool)  # counting is several times quicker than sorting
    present[numbers] = True
    distinct, ranks = np.flatnonzero(present), np.empty(span, np.int64)
    ranks[distinct] = np.arange(len(distinct))
    return ranks[numbers]
