"""Numbers, and how they were made, in words, the same on pages, in terminals and in the report."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.methods import Side
from rollout_core.analysis.metrics import SUCCESS, Metric
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.stretches import CatalogStretch, stretches_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE
from rollout_core.formats.ragen_inference import recorded_rates
from rollout_core.stats import Estimate
from rollout_core.text import UNKNOWN, count_of, number, percent

SEEDS_CAVEAT = (
    "Intervals are 95% and treat the rollouts of one problem as dependent. They cover the choice of "
    "problems and the sampling, not the training seed."
)
ACROSS_SEEDS = (
    "A method's value is the mean of its seeds. Its 95% interval and its tests take the seed as the unit, "
    "and are never surer than those over problems."
)
PARTIAL = "has far fewer episodes than its run's others, or is still being written"
_NAMES_LISTED = 3


def value_text(value: float | None, *, rate: bool) -> str:
    return percent(value) if rate else number(value)


def interval_text(estimate: Estimate | None, *, rate: bool) -> str:
    if estimate is None or estimate.low is None:
        return UNKNOWN
    return f"{value_text(estimate.low, rate=rate)} to {value_text(estimate.high, rate=rate)}"


def estimate_text(estimate: Estimate, *, rate: bool) -> str:
    interval = "" if estimate.low is None else f" ({interval_text(estimate, rate=rate)})"
    return value_text(estimate.value, rate=rate) + interval


def interval_caveat(sides: Iterable[Side]) -> str:
    """What the intervals of these sides cover."""
    seeded = {len(side.members) + len(side.lacking) > 1 for side in sides}
    if True not in seeded:
        return SEEDS_CAVEAT
    return ACROSS_SEEDS + " A single run's interval covers its problems, and not its seed." * (
        False in seeded
    )


def errors_fate(excluded: bool) -> str:
    return "are left out" if excluded else "count with their recorded score, if they have one"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return UNKNOWN
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def basis_text(comparison: Comparison) -> str:
    return f"on the same {count_of(len(comparison.in_a), 'problem')}" if comparison.paired else "unpaired"


def method_notes(catalog: Catalog, runs: Iterable[str]) -> list[str]:
    """How success and groups were decided in these runs, and what their readers say of the numbers."""
    chosen = set(runs)
    return [
        *(note for note, _ in _rule_notes(catalog, chosen)),
        *_gap_notes(catalog, chosen),
        *_remarks(catalog, chosen),
    ]


def unknown_notes(catalog: Catalog, runs: Iterable[str]) -> list[str]:
    """Those of the `method_notes` that tell of something unknown or in doubt."""
    chosen = set(runs)
    return [
        *(note for note, unknown in _rule_notes(catalog, chosen) if unknown),
        *_gap_notes(catalog, chosen),
    ]


def choice_words(catalog: Catalog, metric: Metric, scope: Scope) -> str:
    """The user's rule and environments, for a figure or a table that will be read away from them."""
    rules = (catalog.rules[run] for run in scope.runs or catalog.runs if run in catalog.rules)
    condition = next((rule.condition for rule in rules if rule.condition and metric == SUCCESS), "")
    return "; ".join(filter(None, [str(condition), listed(list(scope.envs))]))


def metric_caveat(catalog: Catalog, metric: Metric) -> str:
    """For one that rests on labels or on a judge."""
    columns = [metric.name]
    if metric == SUCCESS:
        columns = [rule.condition.field for rule in catalog.rules.values() if rule.condition]
    return next(filter(None, (_caveat_on(catalog, column) for column in columns)), "")


def qualified(label: str, *words: str) -> str:
    said = "; ".join(filter(None, words))
    return f"{label} ({said})" if said else label


def _rule_notes(catalog: Catalog, chosen: set[str]) -> list[tuple[str, bool]]:
    """A sentence for each rule, and whether it leaves success unknown or in doubt."""
    by_rule = defaultdict(list)
    for run, rule in catalog.rules.items():
        if run in chosen:
            by_rule[rule].append(run)
    notes = []
    for rule, names in by_rule.items():
        subject = "Success" if len(by_rule) == 1 else f"In {listed(names)}, success"
        caveat = _caveat_on(catalog, rule.condition.field) if rule.condition else ""
        words = rule.words + f" ({caveat})" * bool(caveat)
        notes.append((f"{subject} is {words}.", rule.kind == "unknown" or bool(caveat)))
    return notes


def _remarks(catalog: Catalog, chosen: set[str]) -> list[str]:
    """What readers say of their numbers, such as which scorer is used. One of some runs names them."""
    runs_of: dict[str, dict[str, None]] = defaultdict(dict)
    for dump in catalog.dumps:
        for remark in dump.info.remarks if dump.run in chosen else ():
            runs_of[remark][dump.run] = None
    return [
        f"{listed(list(runs))}: " * (len(runs) < len(chosen)) + remark for remark, runs in runs_of.items()
    ]


def _caveat_on(catalog: Catalog, column: str) -> str:
    if not catalog.provided.offers(column):
        return ""
    from rollout_core.analysis.scanned import caveat_of  # few summaries need it, and it is slow to import

    return caveat_of(catalog, column)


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
    if blind := {run for s in stretches_of(catalog) for run in s.remembered(_runs_without_groups)} & chosen:
        notes.append(
            f"In {listed(sorted(blind))}, grouping is unknown: neither ids nor prompts tell which episodes "
            "share a problem, so they count as independent and are not paired. If a field tells, group by it."
        )
    return notes


def _runs_without_groups(stretch: CatalogStretch) -> set[str]:
    blind = np.flatnonzero(np.bincount(stretch.codes("checkpoint")[stretch.codes("group") == NONE]))
    return {stretch.segment.checkpoints[code].run for code in blind.tolist()}


def listed(names: list[str]) -> str:
    rest = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
