"""The runs of one to three tokens whose share of episodes differs between the sides."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.contrast import (
    LEAST_SHARE,
    A,
    B,
    ProblemSums,
    contrasts,
    discovery_adjusted,
    is_sizeable,
)
from rollout_core.analysis.behaviour.wording_index import APART, NUMBER, Phrase, WordingIndex
from rollout_core.catalog.codes import Floats, Ints, changes_in
from rollout_core.measures.word_codes import MIXER, Hashes, distinct_pairs, shortened

LEAST_PROBLEMS = 5
FALSE_DISCOVERIES = 0.025  # half of the 5%; everything but wording has the other half
_LONGEST = 3
_MOST_CREDITED = 20
_MOST_STEMS = 5000


class Stems(NamedTuple):
    """Arrays have one item for each stem, and the strongest comes first."""

    code: Hashes
    shape: Ints  # its place among the results of `_grams`
    difference: Floats
    holders: Any  # a sparse matrix of stems by episodes
    bar: float  # the largest p-value that passed
    correction: float  # what a p-value is multiplied by, for the phrases tried

    def phrase(self, stem: int, index: WordingIndex) -> Phrase:
        episode = self.holders.indices[self.holders.indptr[stem]]
        start, stop = index.firsts[episode], index.firsts[episode + 1]
        grams = list(_grams(index, start, stop))[self.shape[stem]]
        place = grams.places[shortened(grams.codes, self.holders.shape[1]) == self.code[stem]][0]
        return index.phrase_at(start + place, grams.length, masked=grams.masked)


class _Grams(NamedTuple):
    length: int
    masked: bool
    places: Ints
    codes: Hashes


class _Candidates(NamedTuple):
    tried: int
    code: Hashes
    difference: Floats
    p_value: Floats
    strength: Floats
    holders: Any


def find_stems(index: WordingIndex, side: Ints, problem: Ints) -> Stems:
    """The index's first texts are those of the sides, problem by problem. `side` and `problem` cover them."""
    from scipy import sparse

    found = [_candidates(grams, index, side, problem) for grams in _grams(index, 0, index.firsts[len(side)])]
    code, difference, p_value, strength = (np.concatenate([part[n] for part in found]) for n in range(1, 5))
    shape = np.repeat(np.arange(len(found)), [len(part.code) for part in found])
    tried = sum(part.tried for part in found)
    passed = np.flatnonzero(discovery_adjusted(p_value, tried, _MOST_CREDITED) < FALSE_DISCOVERIES)
    # Among equals the longer stem goes first, since it is the less likely to occur elsewhere.
    kept = passed[np.lexsort((-shape[passed], -strength[passed].round(9)))][:_MOST_STEMS]
    holders = sparse.vstack([part.holders for part in found], format="csr")[kept]
    correction = tried / np.clip(len(passed), 1, _MOST_CREDITED)
    bar = FALSE_DISCOVERIES / max(correction, 1)
    return Stems(code[kept], shape[kept], difference[kept], holders, bar, max(correction, 1))


def _grams(index: WordingIndex, start: int, stop: int) -> Iterator[_Grams]:
    """For each length, those with numbers masked, and then those that hold a number with it spelled out."""
    links = index.links[start:stop]
    is_number = index.masked[start:stop] == NUMBER
    tokens = [codes[start:stop].astype(np.uint64) for codes in (index.masked, index.exact)]
    masked, exact = tokens
    whole, has_number = np.ones(len(links), dtype=bool), is_number
    for length in range(1, _LONGEST + 1):
        if last := length - 1:
            link = links[last:].astype(np.uint64) << np.uint64(32)
            masked = masked[:-1] * MIXER + tokens[0][last:] + link
            exact = exact[:-1] * MIXER + tokens[1][last:] + link
            whole, has_number = whole[:-1] & (links[last:] != APART), has_number[:-1] | is_number[last:]
        places = np.flatnonzero(whole)
        yield _Grams(length, True, places, masked[places])
        places = np.flatnonzero(whole & has_number)
        yield _Grams(length, False, places, exact[places])


def _candidates(grams: _Grams, index: WordingIndex, side: Ints, problem: Ints) -> _Candidates:
    from scipy import sparse

    size_a, size_b = (np.bincount(problem, side == which).astype(float) for which in (A, B))
    code, episode = distinct_pairs(grams.codes, index.owner[grams.places].astype(np.int64), len(side))
    gram = np.cumsum(changes_in(code)) - 1
    common = np.bincount(gram) >= max(LEAST_PROBLEMS, LEAST_SHARE * min(size_a.sum(), size_b.sum()))
    code, episode = code[common[gram]], episode[common[gram]]

    begins = changes_in(code)
    gram, in_b = np.cumsum(begins) - 1, side[episode] == B
    widespread = np.bincount(gram, begins | changes_in(problem[episode])) >= LEAST_PROBLEMS
    a, b = np.bincount(gram, ~in_b) / size_a.sum(), np.bincount(gram, in_b) / size_b.sum()
    chosen = (widespread & is_sizeable(a, b))[gram]
    code, episode, in_b = code[chosen], episode[chosen], in_b[chosen]

    begins = changes_in(code)
    gram, count = np.cumsum(begins) - 1, int(begins.sum())
    new_cell = begins | changes_in(problem[episode])
    cell = np.cumsum(new_cell) - 1
    sums = (np.bincount(cell, flags).astype(float) for flags in (~in_b, in_b))
    found = contrasts(ProblemSums(gram[new_cell], problem[episode[new_cell]], *sums), count, size_a, size_b)
    holders = sparse.csr_array((np.ones(len(gram), np.float32), (gram, episode)), shape=(count, len(side)))
    return _Candidates(
        int(widespread.sum()), code[begins], found.b - found.a, found.p_value, found.strength, holders
    )
