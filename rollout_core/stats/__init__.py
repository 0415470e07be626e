"""Arrays in, estimates out. docs/statistics.md gives the formulas and the reasons for them."""

from rollout_core.stats.differences import (
    Difference,
    against_best,
    holm,
    paired_difference,
    rollout_noise,
    unpaired_difference,
)
from rollout_core.stats.estimates import Estimate, Floats, clustered_mean, clustered_rate, independent_rate
from rollout_core.stats.passes import best_at_k, mixed_group_chance, pass_at_k, pass_hat_k
from rollout_core.stats.student import ALPHA, POWER, distributions, t_quantile

__all__ = [
    "ALPHA",
    "POWER",
    "Difference",
    "Estimate",
    "Floats",
    "against_best",
    "best_at_k",
    "clustered_mean",
    "clustered_rate",
    "distributions",
    "holm",
    "independent_rate",
    "mixed_group_chance",
    "paired_difference",
    "pass_at_k",
    "pass_hat_k",
    "rollout_noise",
    "t_quantile",
    "unpaired_difference",
]
