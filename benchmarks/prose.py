"""Filler text that, like real transcripts, repeats its words and seldom its sentences."""

import functools
from itertools import accumulate, product
from random import Random

_COMMON = """the of and to a is we in so that each first then total number step with for after before
because which only next sum left right move check count remains twice box goal wall path"""
_SYLLABLES = "ar be con de ex fin ga hol in ke lo mer nu op pre qui ra sti tor ul ven wa"
_SENTENCES_IN_STOCK = 50_000
SENTENCE_LENGTH = 86  # characters, on average


def prose(random: Random, characters: int) -> str:
    """About this many characters. Like real responses, it packs to well under half with Zstandard."""
    return " ".join(random.choices(_stock(), k=max(round(characters / SENTENCE_LENGTH), 1)))


@functools.cache
def _stock() -> list[str]:
    random, syllables = Random(0), _SYLLABLES.split()
    rare = ["".join(parts) for size in (2, 3) for parts in product(syllables, repeat=size)]
    words = [*_COMMON.split(), *map(str, range(100)), *random.sample(rare, 4000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))  # Zipf's law
    endings = (".", ".", ".", ":\n", ".\n\n")
    return [
        " ".join(random.choices(words, cum_weights=weights, k=random.randint(8, 22))).capitalize()
        + random.choice(endings)
        for _ in range(_SENTENCES_IN_STOCK)
    ]
