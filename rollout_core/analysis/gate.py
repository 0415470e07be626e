"""Whether B is surely worse than A, as a check for continuous integration."""

import math

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.verdicts import size_text
from rollout_core.errors import UsageError


def check_margin(margin: float | None) -> None:
    if margin is not None and not 0 <= margin < math.inf:
        raise UsageError(f"the margin is how much worse B may be, so a number from 0 up, not {margin:g}")


def is_worse(comparison: Comparison, margin: float | None) -> bool | None:
    """Whether the whole interval lies below minus the margin. None without a margin."""
    if margin is None:
        return None
    if comparison.metric.is_rate and margin > 1:
        raise UsageError(
            f"a success rate can never fall by {margin:g}; for {margin:g} points, give {margin / 100:g}"
        )
    high = comparison.difference.estimate.high
    return high is not None and high < -margin


def gate_text(comparison: Comparison, margin: float) -> str:
    bound = size_text(-margin, rate=comparison.metric.is_rate)
    if comparison.difference.estimate.high is None:
        return "Not checked: B − A has no interval, so it cannot be shown to be worse."
    if is_worse(comparison, margin):
        return f"Failed: the whole interval of B − A lies below {bound}."
    return f"Passed: the interval of B − A does not lie wholly below {bound}."
