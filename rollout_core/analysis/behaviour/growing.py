"""From a stem such as "accepts any" to the longest phrase that the episodes behind its change share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.wording_index import APART, JOINED, NUMBER, Phrase, WordingIndex
from rollout_core.catalog.codes import Floats, Ints, changes_in

_MOST_TOKENS = 80
_KEPT_WITHIN_A_SENTENCE = 0.8  # of the stem's change
_KEPT_BY_A_FRAGMENT = 0.5
_FRAGMENT_WORDS = 2
_NEARLY_ALL = 0.95
_SENTENCE_ENDS = frozenset(".!?。!?।؟")
_CLOSERS = _SENTENCE_ENDS | frozenset(",;:)]}>,、;:)")
_TAGGED = re.compile(r"(?:^/?w?>)?(?:</?w>)*(.*?)(?:</?w>)*(?:</?w?)?")  # with a character for each token
_OPENERS = frozenset(",;([{<\\(")


class Occurrences(NamedTuple):
    phrase: Phrase
    places: Ints

    @property
    def length(self) -> int:
        return len(self.phrase.codes)


def grown(index: WordingIndex, stem: Occurrences, weight: Floats) -> Occurrences:
    """`weight` has an item for each text, and its sum over those with the stem is the stem's change."""
    change, found = _change(index, stem.places, weight), stem
    # A word or two says little, so it may give up more of its episodes to become a phrase.
    for kept, most_words in ((_KEPT_WITHIN_A_SENTENCE, _MOST_TOKENS), (_KEPT_BY_A_FRAGMENT, _FRAGMENT_WORDS)):
        for forwards in (True, False):
            if _words(index, found) <= most_words:
                found = _extended(index, found, weight, kept * change, forwards=forwards)
    return _with_usual_numbers(index, found, weight)


def trimmed(index: WordingIndex, found: Occurrences) -> Phrase:
    """Without the end of what came before it, the start of what follows, or the tags around it."""
    place, (codes, links) = int(found.places[0]), found.phrase
    start, stop = _between_tags([index.token(place + offset) for offset in range(found.length)])
    while start < stop - 1 and (index.token(place + start) in _CLOSERS or codes[start] == NUMBER):
        start += 1
    while start < stop - 1 and index.token(place + stop - 1) in _OPENERS:
        stop -= 1
    return Phrase(codes[start:stop], links[start : stop - 1])


def _between_tags(tokens: Sequence[str]) -> tuple[int, int]:
    """All of them, unless there are words to keep."""
    shape = "".join(token if token in "</>" else "w" if token[0].isalpha() else "." for token in tokens)
    match = _TAGGED.fullmatch(shape)
    return match.span(1) if match and "w" in match[1] else (0, len(tokens))


def _change(index: WordingIndex, places: Ints, weight: Floats) -> float:
    owners = index.owner[places]
    return float(weight[owners[changes_in(owners)]].sum())


def _words(index: WordingIndex, found: Occurrences) -> int:
    return sum(index.token(found.places[0] + offset)[0].isalpha() for offset in range(found.length))


def _extended(
    index: WordingIndex, found: Occurrences, weight: Floats, needed: float, *, forwards: bool
) -> Occurrences:
    while found.length < _MOST_TOKENS:
        candidates = _extensions(index, found, weight, forwards=forwards)
        if candidates and _crosses_a_sentence(index, candidates[0], forwards=forwards):
            needed = max(needed, _NEARLY_ALL * _change(index, found.places, weight))
        longer = next((item for item in candidates if _change(index, item.places, weight) >= needed), None)
        if longer is None:
            break
        found = longer
    return found


def _with_usual_numbers(index: WordingIndex, found: Occurrences, weight: Floats) -> Occurrences:
    """A number that is nearly always the same is spelled out."""
    (codes, links), places = found
    needed = _NEARLY_ALL * _change(index, places, weight)
    for offset in np.flatnonzero(np.array(codes) == NUMBER).tolist():
        numbers = index.exact[places + offset]
        distinct, votes = np.unique(numbers, return_counts=True)
        usual = int(distinct[votes.argmax()])
        if _change(index, places[numbers == usual], weight) >= needed:
            codes, places = (*codes[:offset], usual, *codes[offset + 1 :]), places[numbers == usual]
    return Occurrences(Phrase(codes, links), places)


def _extensions(
    index: WordingIndex, found: Occurrences, weight: Floats, *, forwards: bool
) -> list[Occurrences]:
    """The phrase with its commonest neighbour: as it is written, and then with a number masked."""
    neighbour = found.places + found.length if forwards else found.places - 1
    link = index.links[neighbour if forwards else found.places]
    voters = (link != APART) & (weight[index.owner[found.places]] > 0)
    if not voters.any():
        return []
    extensions = []
    for codes in (index.exact, index.masked):
        keys = codes[neighbour].astype(np.int64) * 4 + link
        distinct, votes = np.unique(keys[voters], return_counts=True)
        code, joint = divmod(int(distinct[votes.argmax()]), 4)
        places, (old_codes, old_links) = found.places[keys == code * 4 + joint], found.phrase
        if forwards:
            extensions.append(Occurrences(Phrase((*old_codes, code), (*old_links, joint)), places))
        else:
            extensions.append(Occurrences(Phrase((code, *old_codes), (joint, *old_links)), places - 1))
    return extensions


def _crosses_a_sentence(index: WordingIndex, longer: Occurrences, *, forwards: bool) -> bool:
    before = int(longer.places[0]) + (longer.length - 2 if forwards else 0)
    mark = index.token(before)
    # "3.5" and "sys.exit" go on after their full stop.
    goes_on = mark == "." and index.links[before + 1] == JOINED and index.token(before + 1).isalnum()
    return mark in _SENTENCE_ENDS and not goes_on
