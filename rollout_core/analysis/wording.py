"""Numbers and verdicts in words, the same on pages, in terminals and in the report."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.leaderboard import Leaderboard
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint
from rollout_core.formats.ragen_inference import recorded_rates
from rollout_core.stats import Estimate
from rollout_core.text import UNKNOWN, count_of, number, percent

SEEDS_CAVEAT = (
    "Intervals are 95% and treat the rollouts of one problem as dependent. They cover the choice of "
    "problems and the sampling, not the training seed."
)
_NAMES_LISTED = 3


def value_text(value: float | None, *, rate: bool) -> str:
    return percent(value) if rate else number(value)


def interval_text(estimate: Estimate | None, *, rate: bool) -> str:
    if estimate is None or estimate.low is None:
        return UNKNOWN
    return f"{value_text(estimate.low, rate=rate)} to {value_text(estimate.high, rate=rate)}"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return UNKNOWN
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def basis_text(comparison: Comparison) -> str:
    return f"on the same {count_of(len(comparison.in_a), 'problem')}" if comparison.paired else "unpaired"


def verdict(comparison: Comparison) -> str:
    """For example: Step 40 solves 2.0 points more than step 20, 95% interval 0.3 to 3.7, on the same …"""
    a, b = _names(comparison.a.checkpoint, comparison.b.checkpoint)
    change, rate = comparison.difference.estimate, comparison.metric.is_rate
    sign = -1 if change.value < 0 else 1

    def amount(value: float) -> str:
        return f"{100 * value + 0.0:.1f}".replace("-", "−") if rate else number(value)

    if change.value == 0:
        claim = f"{b} {'solves' if rate else 'earns'} as much as {a}"
    elif rate:
        claim = f"{b} solves {amount(sign * change.value)} points {'fewer' if sign < 0 else 'more'} than {a}"
    else:
        claim = f"{b} earns {amount(sign * change.value)} {'less' if sign < 0 else 'more'} reward than {a}"
    if change.low is not None and change.high is not None:
        low, high = sorted((sign * change.low, sign * change.high))
        claim += f", 95% interval {amount(low)} to {amount(high)}"
    sentence = f"{claim}, {basis_text(comparison)}."
    return "S" + sentence[1:] if b.startswith("step ") else sentence


def qualifications(comparison: Comparison) -> list[str]:
    """What to know before relying on the verdict."""
    difference, notes = comparison.difference, []
    p_value = f"p {'' if (difference.p_value or 0) < 0.001 else '= '}{p_text(difference.p_value)}"
    if difference.p_value is None:
        notes.append(
            "It cannot be tested: that needs at least two problems on each side, and some spread among them."
        )
    elif comparison.significant:
        notes.append(f"That is more than chance would give ({p_value}).")
    else:
        notes.append(f"That is no detectable difference ({p_value}).")
        if difference.detectable is not None:
            rate = comparison.metric.is_rate
            size = f"{100 * difference.detectable:.1f} points" if rate else number(difference.detectable)
            notes.append(f"This sample would show a true difference of {size} four times in five.")
    if comparison.reason:
        notes.append(
            f"Not paired, because {comparison.reason}. Part of the difference may lie in the problems."
        )
    elif comparison.unmatched:
        notes.append(f"Left out as unmatched: {count_of(comparison.unmatched, 'problem')}.")
    if not comparison.metric.is_rate:
        notes.append("Reward is compared because success is unknown.")
    return notes


def flip_counts(comparison: Comparison) -> list[str]:
    gained, lost = comparison.difference.gained, comparison.difference.lost
    return [] if gained is None else [f"Gained {count_of(gained, 'problem')} and lost {lost:,}."]


def standings(board: Leaderboard) -> str:
    if not board.ranks:
        return "There are no episodes to rank."
    best = board.ranks[0]
    if best.estimate is None:
        return "Neither success nor reward is known here, so there is nothing to rank by."
    rate = board.metric.is_rate
    value = value_text(best.estimate.value, rate=rate) + ("" if rate else " mean reward")
    if best.estimate.low is not None:
        value += f" ({interval_text(best.estimate, rate=rate)})"
    if len(board.ranks) == 1:
        return f"{best.checkpoint}: {value}."
    tied = [str(rank.checkpoint) for rank in board.ranks if rank.standing == "tied with best"]
    rest = f"It cannot be told from {listed(tied)}." if tied else "It beats every other checkpoint."
    if not tied and any(rank.standing == "not testable" for rank in board.ranks):
        rest = "Not every checkpoint can be tested against it."
    caveat = " Some play other problems than it does." * any(rank.paired is False for rank in board.ranks)
    return f"The best is {best.checkpoint}, at {value}. {rest}{caveat}"


def comparison_record(comparison: Comparison) -> dict[str, Any]:
    difference = comparison.difference
    return {
        "metric": comparison.metric.name,
        "paired": comparison.paired,
        "reason": comparison.reason,
        "problems": len(comparison.in_a),
        "unmatched": comparison.unmatched,
        "difference": difference.estimate.value,
        "stderr": difference.estimate.stderr,
        "ci_low": difference.estimate.low,
        "ci_high": difference.estimate.high,
        "p_value": difference.p_value,
        "gained": difference.gained,
        "lost": difference.lost,
        "detectable": difference.detectable,
    }


def method_notes(catalog: Catalog, runs: Iterable[str]) -> list[str]:
    """How success and groups were decided in these runs."""
    chosen = set(runs)
    return [*(note for note, _ in _rule_notes(catalog, chosen)), *_gap_notes(catalog, chosen)]


def unknown_notes(catalog: Catalog) -> list[str]:
    """Those of the `method_notes` that tell of something unknown."""
    runs = set(catalog.runs)
    return [*(note for note, unknown in _rule_notes(catalog, runs) if unknown), *_gap_notes(catalog, runs)]


def _rule_notes(catalog: Catalog, chosen: set[str]) -> list[tuple[str, bool]]:
    """A sentence for each rule, and whether it leaves success unknown."""
    by_rule = defaultdict(list)
    for run, rule in catalog.rules.items():
        if run in chosen:
            by_rule[rule].append(run)
    notes = []
    for rule, names in by_rule.items():
        subject = "Success" if len(by_rule) == 1 else f"In {listed(names)}, success"
        notes.append((f"{subject} is {rule.words}.", rule.kind == "unknown"))
    return notes


def _gap_notes(catalog: Catalog, chosen: set[str]) -> list[str]:
    notes = []
    unjudged = [
        dump
        for dump in catalog.dumps
        if dump.run in chosen and not (dump.info.recorded or dump.info.inferred or dump.rule.condition)
    ]
    if len(unjudged) == 1 and (rates := recorded_rates(unjudged[0].info.metrics)):
        listing = ", ".join(f"{env} {percent(rate)}" for env, rate in rates.items())
        notes.append(f"The trainer recorded {listing} for {unjudged[0].file.name}.")
    elif any(recorded_rates(dump.info.metrics) for dump in unjudged):
        notes.append("Where success is unknown for each episode, the trainer's recorded rates still hold.")
    if blind := catalog.runs_without_groups() & chosen:
        notes.append(
            f"In {listed(sorted(blind))}, grouping is unknown: neither ids nor prompts tell which episodes "
            "share a problem, so they count as independent and are not paired. If a field tells, group by it."
        )
    return notes


def listed(names: list[str]) -> str:
    rest = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def _names(a: Checkpoint, b: Checkpoint) -> tuple[str, str]:
    if a.run == b.run and None not in (a.step, b.step):
        return f"step {a.step}", f"step {b.step}"
    return str(a), str(b)
