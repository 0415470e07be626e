"""A judge's rate, corrected with labels drawn at random from within its yes and its no.

Arrays in, estimates out. docs/labels.md gives the method and its measured coverage.
"""

from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.stats import Estimate, Floats

_DRAWS = 4000
_PRIOR = 0.5  # Jeffreys'
_TINY = 1e-9


class Stratum(NamedTuple):
    """The episodes with one verdict."""

    size: int
    labelled: int
    true: int  # of the labelled ones, those that the person said yes to


class JudgeErrors(NamedTuple):
    precision: Estimate | None  # None if the judge never said yes
    recall: Estimate | None  # None if the person never did
    corrected: Estimate
    # Draws from the posterior, of shape [draws].
    sensitivity: Floats
    false_alarms: Floats
    seen_false_alarms: float  # by the labels alone, as the values of the estimates are


def judge_errors(yes: Stratum, no: Stratum, judged: Estimate, rng: np.random.Generator) -> JudgeErrors | None:
    """`judged` is the judge's share of yes, with its clustered error. None if a verdict has no label."""
    if any(stratum.size and not stratum.labelled for stratum in (yes, no)):
        return None
    episodes = yes.size + no.size
    share = yes.size / episodes
    in_yes, in_no = _true_share(yes, rng), _true_share(no, rng)
    found, missed = share * in_yes, (1 - share) * in_no
    rate = np.clip(found + missed, _TINY, 1 - _TINY)
    sensitivity, false_alarms = found / rate, (share - found) / (1 - rate)

    # A judge's errors blur the likeness of one problem's rollouts, by the square of its correlation with
    # the truth. The true values are that much more clustered than its answers show.
    squared = np.maximum((sensitivity - false_alarms) * (in_yes - in_no), _TINY)
    design_effect = 1 + (episodes / _effective_size(judged, episodes) - 1) / squared
    size = np.clip(episodes / design_effect, judged.clusters, episodes)
    beyond_these = rng.beta(rate * size + _PRIOR, (1 - rate) * size + _PRIOR)

    seen_found, seen_missed = (s.size * s.true / s.labelled if s.size else 0.0 for s in (yes, no))
    seen = seen_found + seen_missed
    return JudgeErrors(
        _estimate(yes.true / yes.labelled, in_yes, yes.labelled) if yes.size else None,
        _estimate(seen_found / seen, sensitivity, yes.true + no.true) if seen else None,
        _estimate(seen / episodes, beyond_these, judged.clusters),
        sensitivity,
        false_alarms,
        (yes.size - seen_found) / max(episodes - seen, _TINY),
    )


def tells_apart(errors: JudgeErrors) -> bool:
    """Whether the judge surely says yes more often to true episodes than to the others."""
    return bool(np.quantile(errors.sensitivity - errors.false_alarms, stats.ALPHA / 2) > 0)


def corrected_share(
    errors: JudgeErrors, judged: Estimate, episodes: int, rng: np.random.Generator
) -> Estimate:
    """The true rate in a part of the episodes, if the judge errs there as it does in all (Rogan and Gladen).

    Precision would not carry over to the part, since it rises and falls with the rate.
    """
    size = _effective_size(judged, episodes)
    share = rng.beta(judged.value * size + _PRIOR, (1 - judged.value) * size + _PRIOR, _DRAWS)
    gap = np.maximum(errors.sensitivity - errors.false_alarms, _TINY)
    # For a rare behaviour the posterior's middle is mostly its prior, which would correct a faultless judge.
    seen_gap = (errors.recall.value if errors.recall else 1.0) - errors.seen_false_alarms
    value = (judged.value - errors.seen_false_alarms) / max(seen_gap, _TINY)
    rates = np.clip((share - errors.false_alarms) / gap, 0, 1)
    return _estimate(float(np.clip(value, 0, 1)), rates, judged.clusters)


def _true_share(stratum: Stratum, rng: np.random.Generator) -> Floats:
    return rng.beta(stratum.true + _PRIOR, stratum.labelled - stratum.true + _PRIOR, _DRAWS)


def _effective_size(judged: Estimate, episodes: int) -> float:
    """The number of independent episodes that would give this error."""
    if not judged.stderr:
        return judged.clusters
    size = judged.value * (1 - judged.value) / judged.stderr**2
    return min(max(size, judged.clusters), episodes)


def _estimate(value: float, draws: Floats, units: int) -> Estimate:
    low, high = np.quantile(draws, [stats.ALPHA / 2, 1 - stats.ALPHA / 2]).tolist()
    return Estimate(value, float(draws.std()), min(low, value), max(high, value), units)
