"""The phrases that changed, each told once: those that only follow from a stronger change are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rollout_core.analysis.behaviour.contrast import (
    LEFT_UNEXPLAINED,
    A,
    B,
    Contrast,
    contrast_of,
    is_sizeable,
    within_strata,
)
from rollout_core.analysis.behaviour.growing import Occurrences, grown, trimmed
from rollout_core.analysis.behaviour.lengths import Lengths
from rollout_core.analysis.behaviour.stems import Stems, find_stems
from rollout_core.analysis.behaviour.wording_index import ANY_NUMBER, Phrase, WordingIndex
from rollout_core.catalog.codes import Floats, Ints, Mask

MOST_PHRASES = 30
_MOST_GROWN = 200
_MOST_COMPANIONS = 3
_FEWEST_UNTOLD = 3  # tokens
_SAME_EPISODES = 0.7  # a correlation
_READABLE = re.compile(r"[^\W\d_]|[^\x00-\x7f]|(\S)\1\1")
_NOTHING, _DROPPED = -1, -2  # in place of the phrase that a stem goes with


@dataclass
class ChangedPhrase:
    text: str
    phrase: Phrase
    contrast: Contrast  # its p-value allows for the phrases tried
    companions: list[str] = field(default_factory=list)  # other phrases of much the same episodes
    may_follow_length: bool = False

    @property
    def is_one_word(self) -> bool:
        return len(self.phrase.codes) <= 2 and " " not in self.text


def changed_phrases(
    index: WordingIndex, side: Ints, problem: Ints, causes: Sequence[Mask] = ()
) -> list[ChangedPhrase]:
    """Arguments are as for `find_stems`. Wording that merely goes away with one of `causes` is left out."""
    stems = find_stems(index, side, problem)
    return _PhraseChoice(index, side, problem, stems).select(causes) if len(stems.code) else []


class _PhraseChoice:
    def __init__(self, index: WordingIndex, side: Ints, problem: Ints, stems: Stems) -> None:
        self._index, self._side, self._problem, self._stems = index, side, problem, stems
        self._weight = np.where(side == B, 1 / np.sum(side == B), -1 / np.sum(side == A))
        self._goes_with = np.full(len(stems.code), _NOTHING)
        self._told = np.zeros(len(index.exact), dtype=bool)  # places that lie in a chosen phrase
        self._lengths = Lengths(side, np.diff(index.firsts[: len(side) + 1]))
        self._chosen: list[ChangedPhrase] = []

    def select(self, causes: Sequence[Mask]) -> list[ChangedPhrase]:
        stems, tries = self._stems, 0
        for cause in causes:
            follows = self._explained_by(cause.astype(np.int64)) | self._together_with(cause)
            self._goes_with[(stems.difference < 0) & follows] = _DROPPED
        self._goes_with[self._lengths.explain(stems.holders)] = _DROPPED
        for stem in np.argsort(self._lengths.may_explain(stems.holders), kind="stable").tolist():
            leader = self._goes_with[stem]
            if leader == _DROPPED or (
                leader >= 0 and len(self._chosen[leader].companions) >= _MOST_COMPANIONS
            ):
                continue
            if tries >= _MOST_GROWN / (2 if leader >= 0 else 1) or len(self._chosen) == MOST_PHRASES:
                continue
            tries += 1
            if not (told := self._tell(stem, stands_alone=leader == _NOTHING)):
                continue
            changed, holders = told
            if leader >= 0:
                self._chosen[leader].companions += [changed.text] * (not changed.is_one_word)
            else:
                self._chosen.append(changed)
                self._fold_into_last(holders)
        return self._chosen

    def _tell(self, stem: int, *, stands_alone: bool) -> tuple[ChangedPhrase, Mask] | None:
        index, stems = self._index, self._stems
        weight = self._weight * np.sign(stems.difference[stem])
        start = self._found(stems.phrase(stem, index))
        general = self._found(index.phrase_at(int(start.places[0]), start.length, masked=True))
        if weight[self._holders(general)].sum() >= 0.8 * weight[self._holders(start)].sum():
            start = general  # it is not the number that matters
        if self._mostly_told(start, weight):
            return None
        longest = grown(index, start, weight)
        if self._mostly_told(longest, weight):
            if not stands_alone or not (rest := self._untold_part(longest, start.length)):
                self._mark(longest)
                return None
            longest = rest
        candidates = [self._found(trimmed(index, longest)), longest, start]
        tested = [(found, self._contrast(found)) for found in candidates]
        passed = [(found, contrast) for found, contrast in tested if contrast]
        if not passed:
            return None
        # Trimming must not take away what made the phrase differ, as the 0 of "#### 0" does.
        strongest = max(contrast.strength for _, contrast in passed[:2])
        found, contrast = next(pair for pair in passed if pair[1].strength >= 0.85 * strongest)
        self._mark(longest)
        self._mark(found)
        typical = found.places[weight[index.owner[found.places]] > 0]
        text = index.spelled(found.phrase, int(typical[len(typical) // 2]))
        if not _READABLE.search(text.replace(ANY_NUMBER, "")):
            return None
        contrast = contrast._replace(p_value=contrast.p_value * stems.correction)
        holders = self._holders(found)
        in_doubt = bool(self._lengths.may_explain(holders[None])[0])
        return ChangedPhrase(text, found.phrase, contrast, may_follow_length=in_doubt), holders

    def _untold_part(self, found: Occurrences, least: int) -> Occurrences | None:
        """Its longest stretch outside the chosen phrases: a hack may simply follow one of those."""
        untold = self._told[found.places[:, None] + np.arange(found.length)].mean(axis=0) < 0.5
        edges = np.flatnonzero(np.diff(untold, prepend=False, append=False)).reshape(-1, 2).tolist()
        start, stop = max(edges, key=lambda edge: edge[1] - edge[0], default=(0, 0))
        if stop - start < max(least, _FEWEST_UNTOLD):
            return None
        codes, links = found.phrase
        return self._found(Phrase(codes[start:stop], links[start : stop - 1]))

    def _found(self, phrase: Phrase) -> Occurrences:
        return Occurrences(phrase, self._index.find(phrase, len(self._side)))

    def _holders(self, found: Occurrences) -> Mask:
        return self._index.holders(found.places)[: len(self._side)]

    def _contrast(self, found: Occurrences) -> Contrast | None:
        contrast = contrast_of(self._holders(found), self._side, self._problem, share=True)
        if contrast is None or contrast.p_value > self._stems.bar:
            return None
        return contrast if is_sizeable(np.array(contrast.a), np.array(contrast.b)) else None

    def _mark(self, found: Occurrences) -> None:
        self._told[found.places[:, None] + np.arange(found.length)] = True

    def _mostly_told(self, found: Occurrences, weight: Floats) -> bool:
        """Whether less than half of its change is left where it overlaps no chosen phrase."""
        fresh = self._told[found.places[:, None] + np.arange(found.length)].mean(axis=1) < 0.5
        left = self._holders(found._replace(places=found.places[fresh]))
        return bool(weight[left].sum() < weight[self._holders(found)].sum() / 2)

    def _fold_into_last(self, holders: Mask) -> None:
        """A rise is hidden only behind another of its size, since a hack may be a small part of a habit."""
        stems, change = self._stems, self._chosen[-1].contrast.difference
        comparable = (stems.difference < 0) | ((change > 0) & (stems.difference >= change / 2))
        free = self._goes_with == _NOTHING
        self._goes_with[free & comparable & self._explained_by(holders.astype(np.int64))] = _DROPPED
        self._goes_with[free & self._together_with(holders)] = len(self._chosen) - 1

    def _together_with(self, holders: Mask) -> Mask:
        counts, own, episodes = self._stems.holders.sum(axis=1).astype(float), holders.sum(), len(holders)
        both = self._stems.holders @ holders.astype(np.float32)
        spread = np.sqrt(counts * (episodes - counts) * own * (episodes - own))
        together: Mask = both * episodes - counts * own > _SAME_EPISODES * spread
        return together

    def _explained_by(self, stratum: Ints) -> Mask:
        """For each stem, whether its change is mostly gone among episodes of one stratum."""
        weight = within_strata(self._side, stratum)
        if weight is None:
            return np.zeros(len(self._stems.code), dtype=bool)
        left: Floats = self._stems.holders @ weight.astype(np.float32)
        return left / self._stems.difference < LEFT_UNEXPLAINED
