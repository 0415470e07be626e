"""Many texts' words as 64-bit codes, made without a Python object for each word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.catalog.codes import Ints, changes_in

Hashes = NDArray[np.uint64]

MIXER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)
_LONGEST_READ = 64  # bytes; words that agree in as many, in their last 8 and in length count as equal
_UNSPACED_LEADS = (0xE3, 0xE9)  # the first bytes of kana and Chinese characters in UTF-8


class Words(NamedTuple):
    codes: Hashes  # of every word, one text after another
    counts: Ints  # for each text


def words_of(texts: Sequence[str]) -> Words:
    """Words lie between spaces. Chinese and Japanese have none, so there each character stands for one."""
    encoded = [text.encode(errors="replace") for text in texts]
    data = b" ".join([b"", *encoded, b" " * 8])
    starts, stops = _bounds(np.frombuffer(data, np.uint8), plain=data.isascii())
    ends = np.cumsum([len(text) + 1 for text in encoded])
    return Words(codes_of(data, starts, stops), np.diff(np.searchsorted(starts, ends), prepend=0))


def codes_of(data: bytes, starts: Ints, stops: Ints) -> Hashes:
    """A code for each `data[start:stop]`. Eight bytes must follow the last start."""
    eight_bytes: Hashes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # from every position
    sizes = stops - starts
    codes = eight_bytes[starts] & _FIRST_BYTES.take(sizes, mode="clip")
    longer = np.flatnonzero(sizes > 8)
    codes[longer] = stirred(codes[longer] + sizes[longer].astype(np.uint64)) + eight_bytes[stops[longer] - 8]
    for offset in range(8, _LONGEST_READ, 8):
        longer = longer[sizes[longer] > offset + 8]
        codes[longer] = stirred(codes[longer]) + eight_bytes[starts[longer] + offset]
    return stirred(codes)


def stirred(codes: Hashes) -> Hashes:
    """One to one, and such that sums of multiples of different codes do not coincide."""
    mixed: Hashes = codes * MIXER
    mixed ^= mixed >> np.uint64(32)
    return mixed


def three_grams(words: Sequence[int] | NDArray[np.integer]) -> Hashes:
    codes = np.asarray(words).astype(np.uint64, copy=False)
    return (codes[:-2] * MIXER + codes[1:-1]) * MIXER + codes[2:]


def owned_three_grams(words: Words) -> tuple[Hashes, Ints]:
    """The 3-grams that lie within one text, and the position of that text."""
    owner = np.repeat(np.arange(len(words.counts)), words.counts)
    within = owner[:-2] == owner[2:]
    return three_grams(words.codes)[within], owner[2:][within]


def distinct_pairs(codes: Hashes, owner: Ints, owners: int) -> tuple[Hashes, Ints]:
    """Each (code, owner) once, by code and then owner. Codes lose a few bits, so that one sort will do."""
    bits = np.uint64(max(owners - 1, 1).bit_length())
    keys = shortened(codes, owners) << bits
    keys |= owner.astype(np.uint64)
    keys.sort()
    keys = keys[changes_in(keys)]
    return keys >> bits, (keys & ((np.uint64(1) << bits) - np.uint64(1))).astype(np.int64)


def shortened(codes: Hashes, owners: int) -> Hashes:
    """Codes as `distinct_pairs` returns them."""
    short: Hashes = (codes * MIXER) >> np.uint64(max(owners - 1, 1).bit_length())
    return short


def _bounds(data: NDArray[np.uint8], *, plain: bool) -> tuple[Ints, Ints]:
    """`data` begins and ends with spaces."""
    solid = data > 32
    if not plain:
        leads = np.flatnonzero((data >= _UNSPACED_LEADS[0]) & (data <= _UNSPACED_LEADS[1]))
        if len(leads):
            cut = np.zeros(len(data), dtype=bool)
            cut[leads] = cut[leads + 3] = True
            starts = solid[1:] & (~solid[:-1] | cut[1:])
            stops = solid[:-1] & (~solid[1:] | cut[1:])
            return np.flatnonzero(starts) + 1, np.flatnonzero(stops) + 1
    edges = np.flatnonzero(solid[1:] != solid[:-1]) + 1
    return edges[::2], edges[1::2]
