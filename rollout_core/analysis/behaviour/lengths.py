"""Longer replies hold more of every phrase, without the model liking any of them better."""

from typing import Any

import numpy as np

from rollout_core.analysis.behaviour.contrast import LEFT_UNEXPLAINED, A, B, within_strata
from rollout_core.catalog.codes import Floats, Ints, Mask

_BANDS = 5
_BY_CHANCE = 4  # standard errors, since the phrases are the luckiest of thousands
_FAIR_PART = 0.3  # of a change


class Lengths:
    """Each `holders` is a matrix of phrases by episodes, which may be sparse."""

    def __init__(self, side: Ints, lengths: Ints) -> None:
        self._sides = [side == which for which in (A, B)]
        self._means = np.array([[lengths[own].mean() + 1] for own in self._sides])
        self._sizes = np.array([[own.sum()] for own in self._sides])
        edges = np.quantile(lengths, np.arange(1, _BANDS) / _BANDS)
        weight = within_strata(side, np.searchsorted(edges, lengths))
        # Where the sides do not overlap, a band that holds both has no episodes of one length.
        gap = float(np.ptp(self._means))
        is_matched = weight is not None and abs(weight @ lengths) <= max(gap / 2, 0.1 * lengths.mean())
        self._weight = weight if is_matched else None

    def explain(self, holders: Any) -> Mask:
        """Whether a phrase's change is mostly gone among episodes of one length."""
        a, b = shares = self._shares(holders)
        if self._weight is None:
            return np.zeros(len(a), dtype=bool)
        often, growth = _times_in_an_episode(shares), np.log(self._means[B] / self._means[A])
        pace = np.log(often[B] / often[A])
        # A phrase cannot outgrow the text that it comes with by much.
        in_step = (pace * growth > 0) & (np.abs(pace) <= 2 * abs(growth))
        left = holders @ self._weight.astype(np.float32)
        explained: Mask = in_step & (left * np.sign(b - a) < LEFT_UNEXPLAINED * np.abs(b - a))
        return explained

    def may_explain(self, holders: Any) -> Mask:
        """Whether it keeps pace with the text, while the episodes of one length do not prove more."""
        a, b = shares = self._shares(holders)
        often, way = _times_in_an_episode(shares), np.sign(b - a)
        expected = self._means * (often * self._sizes).sum(axis=0) / (self._means * self._sizes).sum()
        by_length, change = (way * (times[B] - times[A]) for times in (expected, often))
        denser = way * (often[B] / self._means[B] - often[A] / self._means[A])
        error = np.sqrt((np.expm1(expected) / self._sizes / self._means**2).sum(axis=0))
        in_doubt: Mask = (by_length >= _FAIR_PART * change) & (denser < _BY_CHANCE * error)
        if self._weight is not None:
            # A band's longest episodes are still mostly of one side, so part of any change is left.
            left = way * (holders @ self._weight.astype(np.float32)) - LEFT_UNEXPLAINED * np.abs(b - a)
            in_doubt &= left < _BY_CHANCE * np.sqrt((a + b) * (2 - a - b) / 4 * (self._weight @ self._weight))
        return in_doubt

    def _shares(self, holders: Any) -> Floats:
        counts = np.array([holders @ own.astype(np.float32) for own in self._sides])
        shares: Floats = (counts + 0.5) / (self._sizes + 1)
        return shares


def _times_in_an_episode(share: Floats) -> Floats:
    """If the phrase falls at random."""
    times: Floats = -np.log1p(-share)
    return times
