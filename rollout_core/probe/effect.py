"""What overriding axes does to success, measured on the same seeds."""

from collections.abc import Sequence
from typing import NamedTuple

from rollout_core.probe.summary import Outcome, ProbeSummary, summarize
from rollout_core.stats import Difference, paired_difference


class Effect(NamedTuple):
    default: ProbeSummary
    overridden: ProbeSummary
    change: Difference | None  # None where no seed has a known success on both sides
    flipped_seeds: list[int]


def measure_effect(cell: tuple[str, int, str], before: Sequence[Outcome], after: Sequence[Outcome]) -> Effect:
    """The same seeds, without the overrides and with them. `cell` is environment, difficulty and policy."""
    default, overridden = summarize(*cell, before), summarize(*cell, after)
    by_seed = {outcome.seed: outcome for outcome in after}
    outcomes = [(outcome, by_seed[outcome.seed]) for outcome in sorted(before) if outcome.seed in by_seed]
    known = [(a.success, b.success) for a, b in outcomes if a.success is not None and b.success is not None]
    if not known:
        return Effect(default, overridden, None, [])
    change = paired_difference(*zip(*known, strict=True), single_binary=True, rate=True)
    flipped = [a.seed for a, b in outcomes if {a.success, b.success} == {True, False}]
    return Effect(default, overridden, change, flipped)
