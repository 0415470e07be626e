"""One quantity over a run's checkpoints, on a scale where a size means the same up as down."""

from typing import Literal, NamedTuple

import numpy as np

from rollout_core.catalog.codes import Floats, Ints

Scale = Literal["rate", "ratio", "plain"]
_TINY = 1e-18  # a variance, for a quantity that has none


class Track(NamedTuple):
    """Arrays have one item for each checkpoint with two clusters or more."""

    moments: Ints  # as they were numbered by the caller
    levels: Floats  # plain means, to quote
    values: Floats  # rescaled, and freed of which problems were played
    variances: Floats  # of `values`, from the noise of the whole run
    own_variances: Floats  # from each checkpoint's own noise, where that is more
    clusters: Ints
    paired: bool  # the checkpoints play much the same problems

    def part(self, chosen: slice | Ints) -> "Track":
        return Track(
            self.moments[chosen],
            self.levels[chosen],
            self.values[chosen],
            self.variances[chosen],
            self.own_variances[chosen],
            self.clusters[chosen],
            self.paired,
        )

    def without(self, moments: Ints) -> "Track":
        return self.part(np.flatnonzero(~np.isin(self.moments, moments)))

    def level(self, chosen: slice | Ints) -> float:
        return float(np.average(self.levels[chosen], weights=self.clusters[chosen]))


def track_of(moment: Ints, problem: Ints, totals: Floats, counts: Floats, scale: Scale) -> Track:
    """The arguments have one item for each cluster: its checkpoint, its problem, its sum and its size."""
    kept = counts > 0
    kept &= np.bincount(moment, kept)[moment] > 1
    moments, moment = np.unique(moment[kept], return_inverse=True)
    problem, totals, counts = problem[kept], totals[kept], counts[kept]
    if not len(moments):
        return Track(moments, totals, totals, totals, totals, moments, False)
    clusters, sizes = np.bincount(moment), np.bincount(moment, counts).astype(float)
    means = levels = np.bincount(moment, totals) / sizes
    residuals = totals - counts * levels[moment]
    plays = np.bincount(problem)[problem]
    paired = bool(plays.mean() >= max(1.5, len(moments) / 2))
    if paired:
        habit = np.bincount(problem, residuals)[problem] / np.bincount(problem, counts)[problem] * (plays > 1)
        luck = np.bincount(moment, counts * habit) / sizes
        means = levels - luck
        residuals = (residuals - counts * (habit - luck[moment])) * np.sqrt(plays / np.maximum(plays - 1, 1))
    variances = np.bincount(moment, residuals**2) / sizes**2 * clusters / (clusters - 1)
    if scale == "rate":
        values, usual, own = _as_rate(means.clip(0, 1), variances, clusters, sizes, paired=paired)
    else:
        by_ratio = scale == "ratio" and (means > 0).all()
        values, own = (np.log(means), variances / means**2) if by_ratio else (means, variances)
        usual = np.average(own * clusters, weights=clusters - 1) / clusters + _TINY * (1 + values.var())
    return Track(moments, levels, values, usual, np.maximum(own, usual), clusters, paired)


def _as_rate(
    rates: Floats, variances: Floats, clusters: Ints, sizes: Floats, *, paired: bool
) -> tuple[Floats, Floats, Floats]:
    """Anscombe's arcsine, whose noise is the same at every rate, 0 and 1 included."""
    binomial = rates * (1 - rates)
    design = np.sum(variances * clusters) / binomial.sum() if binomial.any() else 1.0
    usual = np.maximum(design / clusters, (0.25 if paired else 1) / sizes)
    draws = 1 / np.median(usual)
    values = 2 * np.arcsin(np.sqrt((rates * draws + 3 / 8) / (draws + 3 / 4)))
    return values, usual, variances / np.maximum(binomial, 1 / sizes)
