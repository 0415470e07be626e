"""Clustered means of many sets of episodes at once, from sums that can be merged without the episodes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.stats.estimates import Estimate, Floats, estimate_from

Ints = NDArray[np.int64]


class Moments(NamedTuple):
    """Arrays of shape [sets]. A cluster's residual is its total, less its size times its set's mean."""

    clusters: Floats
    size: Floats
    total: Floats
    residual_squares: Floats  # in units of `scale`, squared
    residuals_by_size: Floats  # in units of `scale`
    size_squares: Floats
    scale: float  # keeps the squares of huge rewards finite

    @classmethod
    def of_clusters(cls, totals: Floats, sizes: Floats) -> "Moments":
        """One set for each cluster."""
        zeros, scale = np.zeros(len(sizes)), float(np.abs(totals).max(initial=0)) or 1.0
        return cls((sizes > 0).astype(float), sizes, totals, zeros, zeros, sizes**2, scale)

    @classmethod
    def joined(cls, parts: Sequence["Moments"]) -> "Moments":
        """The sets of all the parts, one after another."""
        scale = max((part.scale for part in parts), default=1.0)

        def chain(arrays: Iterable[Floats]) -> Floats:
            return np.concatenate([np.empty(0), *arrays])

        return cls(
            chain(part.clusters for part in parts),
            chain(part.size for part in parts),
            chain(part.total for part in parts),
            chain(part.residual_squares * (part.scale / scale) ** 2 for part in parts),
            chain(part.residuals_by_size * (part.scale / scale) for part in parts),
            chain(part.size_squares for part in parts),
            scale,
        )

    @property
    def mean(self) -> Floats:
        return _ratio(self.total, self.size)

    def taken(self, positions: Ints) -> "Moments":
        return Moments(
            self.clusters[positions],
            self.size[positions],
            self.total[positions],
            self.residual_squares[positions],
            self.residuals_by_size[positions],
            self.size_squares[positions],
            self.scale,
        )

    def merged(self, into: Ints, count: int) -> "Moments":
        """`count` sets, where `into` says which of them each present set joins."""

        def summed(values: Floats) -> Floats:
            return np.bincount(into, values, count).astype(float)

        size, total = summed(self.size), summed(self.total)
        shift = (self.mean - _ratio(total, size)[into]) / self.scale
        squares = self.residual_squares + 2 * shift * self.residuals_by_size + shift**2 * self.size_squares
        by_size = self.residuals_by_size + shift * self.size_squares
        return Moments(
            summed(self.clusters),
            size,
            total,
            summed(squares),
            summed(by_size),
            summed(self.size_squares),
            self.scale,
        )

    def estimates(self, *, rate: bool) -> list[Estimate | None]:
        residuals = self.scale * np.sqrt(np.maximum(self.residual_squares, 0))
        columns = (self.mean, residuals, self.clusters, self.size)
        return [
            estimate_from(mean, residual, int(clusters), size, rate=rate) if clusters else None
            for mean, residual, clusters, size in zip(*(column.tolist() for column in columns), strict=True)
        ]


def _ratio(totals: Floats, sizes: Floats) -> Floats:
    ratio: Floats = np.divide(totals, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    return ratio
