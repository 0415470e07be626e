"""What overriding axes does to success, measured on the same seeds."""

from collections.abc import Iterable
from typing import NamedTuple

from rollout_core.probe.batch import Probe
from rollout_core.probe.record import Record
from rollout_core.probe.summary import Outcome, Summary, summarize
from rollout_core.stats import Difference, paired_difference


class Effect(NamedTuple):
    default: Summary
    overridden: Summary
    change: Difference | None  # None where no seed has a known success on both sides
    flipped_seeds: list[int]


def measure_effect(probe: Probe, pairs: Iterable[tuple[Record, Record]]) -> Effect:
    """Each pair is one seed, played without the probe's overrides and with them."""
    outcomes = [(Outcome.of(default), Outcome.of(overridden)) for default, overridden in pairs]
    default, overridden = (
        summarize(probe.spec.id, probe.difficulty, probe.policy, [pair[side] for pair in outcomes])
        for side in (0, 1)
    )
    known = [(a.success, b.success) for a, b in outcomes if a.success is not None and b.success is not None]
    if not known:
        return Effect(default, overridden, None, [])
    change = paired_difference(*zip(*known, strict=True), single_binary=True, rate=True)
    flipped = [a.seed for a, b in outcomes if {a.success, b.success} == {True, False}]
    return Effect(default, overridden, change, flipped)
