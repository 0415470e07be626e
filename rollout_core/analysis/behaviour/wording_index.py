"""Texts as arrays of tokens, in which phrases are counted and found.

A token is a word, a number, or one other character, which in scripts without spaces is every letter.
Letter case is ignored. A phrase never runs past the end of a line.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.catalog.codes import Ints, Mask
from rollout_core.measures.word_codes import codes_of

Codes = NDArray[np.uint32]

ANY_NUMBER = "‹n›"  # stands for a number in a phrase's text
NUMBER = 0  # the code that every number has among the masked ones
JOINED, SPACED, APART = 0, 1, 2  # how a token follows the one before it

_GAP, _LETTER, _DIGIT, _SINGLE, _TRAILER = range(5)
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF))
_TRAILERS = ((0xDC00, 0xDFFF), (0xFE00, 0xFE0F))  # the second half of an emoji, and its style
_APOSTROPHES = (ord("'"), ord("’"))
_BLOCK = 2**19  # characters
_APOSTROPHE = re.compile("['’]")
_SPECIAL = re.compile(r"[\\^$.|?*+()\[\]{}]")


class Phrase(NamedTuple):
    codes: tuple[int, ...]
    links: tuple[int, ...]  # for each token but the first


class _Tokens(NamedTuple):
    units: NDArray[np.uint16]
    starts: Ints
    stops: Ints
    exact: Codes
    masked: Codes
    links: NDArray[np.uint8]
    counts: Ints  # tokens in each text


class WordingIndex:
    """Arrays have one item for each token. A *place* is a position in them."""

    def __init__(self, texts: Sequence[str]) -> None:
        blocks = [_tokenised(block) for block in _in_blocks(texts)]
        offsets = itertools.accumulate((len(block.units) for block in blocks), initial=0)
        shifted = list(zip(blocks, offsets, strict=False))
        self._units = np.concatenate([block.units for block in blocks])
        self._starts = np.concatenate([(block.starts + by).astype(np.uint32) for block, by in shifted])
        self._stops = np.concatenate([(block.stops + by).astype(np.uint32) for block, by in shifted])
        # A last token that belongs to no text lets every phrase be followed one token further.
        self.exact = np.concatenate([*(block.exact for block in blocks), np.ones(1, np.uint32)])
        self.masked = np.concatenate([*(block.masked for block in blocks), np.ones(1, np.uint32)])
        self.links = np.concatenate([*(block.links for block in blocks), np.full(1, APART, np.uint8)])
        counts = np.concatenate([block.counts for block in blocks])
        self.texts = len(counts)
        self.firsts: Ints = np.concatenate([[0], np.cumsum(counts)])  # each text's first place, and the end
        self.owner = np.repeat(np.arange(self.texts, dtype=np.int32), counts)

    def find(self, phrase: Phrase, texts: int | None = None) -> Ints:
        """The places where it begins, in all texts or in the first few."""
        stop = self.firsts[-1 if texts is None else texts]
        places = np.flatnonzero(self._codes_for(phrase.codes[0])[:stop] == phrase.codes[0])
        for offset, (code, link) in enumerate(zip(phrase.codes[1:], phrase.links, strict=True), 1):
            following = places + offset
            places = places[(self._codes_for(code)[following] == code) & (self.links[following] == link)]
        return places

    def holders(self, places: Ints) -> Mask:
        """For each text, whether any of the places lies in it."""
        holds = np.zeros(self.texts, dtype=bool)
        holds[self.owner[places]] = True
        return holds

    def phrase_at(self, place: int, length: int, *, masked: bool) -> Phrase:
        codes = (self.masked if masked else self.exact)[place : place + length]
        return Phrase(tuple(codes.tolist()), tuple(self.links[place + 1 : place + length].tolist()))

    def token(self, place: int) -> str:
        return self._decoded(self._starts[place], self._stops[place])

    def spelled(self, phrase: Phrase, place: int) -> str:
        """The phrase as it is written at one of its places."""
        return "".join(
            " " * link + (ANY_NUMBER if code == NUMBER else self.token(place + offset))
            for offset, (code, link) in enumerate(zip(phrase.codes, (JOINED, *phrase.links), strict=True))
        )

    def around(self, place: int, length: int, characters: int) -> tuple[str, str, str]:
        """What comes before some tokens, they themselves, and what follows, in whole tokens of one text."""
        owner, last = self.owner[place], place + length - 1
        first, end = self.firsts[owner], self.firsts[owner + 1]
        start, stop = int(self._starts[place]), int(self._stops[last])
        low = first + np.searchsorted(self._starts[first:end], max(start - characters, 0))
        high = first + np.searchsorted(self._stops[first:end], stop + characters, side="right") - 1
        return (
            "…" * bool(low > first) + self._decoded(self._starts[low], start),
            self._decoded(start, stop),
            self._decoded(stop, self._stops[high]) + "…" * bool(high < end - 1),
        )

    def _codes_for(self, code: int) -> Codes:
        return self.masked if code == NUMBER else self.exact

    def _decoded(self, start: int, stop: int) -> str:
        return self._units[start:stop].tobytes().decode("utf-16-le", "replace")


def phrase_pattern(text: str) -> str:
    """An RE2 expression that finds a phrase, as `WordingIndex.spelled` gives it."""
    body = r"\d+".join(_SPECIAL.sub(r"\\\g<0>", part) for part in text.split(ANY_NUMBER))
    opening, closing = (r"\b" * (edge.isascii() and edge.isalnum()) for edge in (text[:1], text[-1:]))
    return f"(?i){opening}{_APOSTROPHE.sub(_APOSTROPHE.pattern, body)}{closing}"


def _in_blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for position, text in enumerate(texts):
        if size > _BLOCK:
            yield texts[start:position]
            start, size = position, 0
        size += len(text)
    yield texts[start:]


def _tokenised(texts: Sequence[str]) -> _Tokens:
    encoded = [text.encode("utf-16-le", "replace") for text in texts]
    line_feed = "\n".encode("utf-16-le")
    units = np.frombuffer(line_feed.join([b"", *encoded, line_feed * 4]), "<u2")
    kinds, lower_case = _character_tables()
    kind = kinds.take(units)
    in_word = (kind == _LETTER) | (kind == _DIGIT)
    marks = np.flatnonzero((units == _APOSTROPHES[0]) | (units == _APOSTROPHES[1]))
    in_word[marks] = (kind[marks - 1] == _LETTER) & (kind[marks + 1] == _LETTER)
    solid = kind != _GAP
    continues = (in_word[1:] & in_word[:-1]) | ((kind[1:] == _TRAILER) & solid[:-1])
    starts = np.flatnonzero(solid[1:] & ~continues) + 1
    stops = np.flatnonzero(solid[:-1] & ~continues) + 1
    exact = (codes_of(lower_case.take(units).tobytes(), 2 * starts, 2 * stops) >> np.uint64(32)).astype(
        np.uint32
    )
    masked = np.where((kind[starts] == _DIGIT) & (kind[stops - 1] == _DIGIT), np.uint32(NUMBER), exact)
    links = np.full(len(starts), APART, np.uint8)
    links[1:] = np.minimum(starts[1:] - stops[:-1], APART)
    links[(links == SPACED) & (units[starts - 1] != ord(" "))] = APART
    ends = np.cumsum([len(text) // 2 + 1 for text in encoded])
    return _Tokens(
        units, starts, stops, exact, masked, links, np.diff(np.searchsorted(starts, ends), prepend=0)
    )


@functools.cache
def _character_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
    """For each UTF-16 unit, its kind and its lower case."""
    characters = list(map(chr, range(2**16)))
    categories = np.array(list(map(unicodedata.category, characters)))
    major = categories.astype("U1")
    kinds = np.full(2**16, _SINGLE, np.uint8)
    kinds[(major == "L") | (major == "M")] = kinds[ord("_")] = _LETTER
    for low, high in _UNSPACED:
        kinds[low : high + 1] = _SINGLE
    for low, high in _TRAILERS:
        kinds[low : high + 1] = _TRAILER
    kinds[categories == "Nd"] = _DIGIT
    kinds[(major == "Z") | (categories == "Cc")] = _GAP
    lower_case = np.arange(2**16, dtype=np.uint16)
    for capital in np.flatnonzero(categories == "Lu").tolist():
        lower_case[capital] = ord(characters[capital].lower()[0])
    lower_case[_APOSTROPHES[1]] = _APOSTROPHES[0]
    return kinds, lower_case
