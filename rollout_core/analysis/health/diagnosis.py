"""Every signal's curve and the findings, in two stages: from the index, then from the dumps themselves."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from rollout_core.analysis.curves import Curve, curve_of
from rollout_core.analysis.health.answer_format import format_notes
from rollout_core.analysis.health.changes import histories
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.field_signals import field_signals
from rollout_core.analysis.health.findings import Trials, ranked
from rollout_core.analysis.health.signal import Finding, Signal, SignalCurve, Topic, Values
from rollout_core.analysis.health.signal_table import FROM_DUMPS, FROM_INDEX
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Floats
from rollout_core.errors import UsageError
from rollout_core.index.workers import Progress
from rollout_core.stats import Estimate
from rollout_core.text import shorten

_MOST_FIELD_SIGNALS = 24


class Diagnosis(NamedTuple):
    curves: list[SignalCurve]  # only of the signals that these dumps can give
    findings: list[Finding]  # those to show first come first
    faults: list[str]
    formats: list[str]  # which answer format was assumed where
    tested_runs: frozenset[str]  # those with two steps to compare

    def joined(self, other: "Diagnosis") -> "Diagnosis":
        return Diagnosis(
            sorted(self.curves + other.curves, key=lambda item: get_args(Topic).index(item.signal.topic)),
            ranked(self.findings + other.findings),
            self.faults + other.faults,
            self.formats + other.formats,
            self.tested_runs | other.tested_runs,
        )


def diagnose(catalog: Catalog, scope: Scope, progress: Progress = lambda done, total: None) -> Diagnosis:
    return diagnose_index(catalog, scope).joined(diagnose_dumps(catalog, scope, progress))


def diagnose_index(catalog: Catalog, scope: Scope) -> Diagnosis:
    """The part that reads no dump."""
    fields = list(field_signals(catalog, scope.runs or catalog.runs))
    evidence = Evidence(catalog, scope, lambda done, total: None)
    diagnosis = _diagnose(evidence, [*FROM_INDEX, *fields[:_MOST_FIELD_SIGNALS]])
    if rest := fields[_MOST_FIELD_SIGNALS:]:
        diagnosis.faults.append(f"Not shown, though Compare plots them: {listed([s.title for s in rest])}.")
    return diagnosis


def diagnose_dumps(catalog: Catalog, scope: Scope, progress: Progress) -> Diagnosis:
    """The part that needs text or tensors. `progress` counts the dumps that were not yet in the cache."""
    evidence = Evidence(catalog, scope, progress)
    return _diagnose(evidence, FROM_DUMPS)._replace(
        faults=evidence.measures.faults, formats=format_notes(evidence.verdicts, scope)
    )


def signal_episodes(catalog: Catalog, key: str, scope: Scope) -> tuple[str, Floats]:
    """A label, and a value for each episode: NaN unless it is in the scope and behind the signal."""
    for signal in (*FROM_INDEX, *FROM_DUMPS, *field_signals(catalog, catalog.runs)):
        if signal.key == key:
            values = signal.measure(Evidence(catalog, scope, lambda done, total: None))
            behind = values.values if values.behind is None else values.behind
            return values.label or signal.title, np.where(scope.mask(catalog), behind, np.nan)
    raise UsageError(f"there is no health signal {shorten(key, 60)!r} in these dumps")


def _diagnose(evidence: Evidence, signals: Sequence[Signal]) -> Diagnosis:
    curves, trials, chosen = {}, Trials(evidence), evidence.scope.mask(evidence.catalog)
    for signal in signals:
        values = signal.measure(evidence)
        if not np.isnan(values.values[chosen]).all():
            curves[signal.key] = SignalCurve(signal, _curve(evidence, signal, values))
            trials.add(curves[signal.key], values)
    tested = frozenset(
        run for item in curves.values() for run, history in histories(item.curve).items() if len(history) > 1
    )
    return Diagnosis(list(curves.values()), ranked(trials.findings(curves)), [], [], tested)


def _curve(evidence: Evidence, signal: Signal, values: Values) -> Curve:
    """Its points count only the episodes that the signal applies to: the others are not unknown."""
    catalog, scope = evidence.catalog, evidence.scope
    curve = curve_of(
        catalog, signal.title, values.values, scope, rate=signal.kind == "rate", weights=values.weights
    )
    covered = ~np.isnan(values.values) if values.covered is None else values.covered
    episodes = np.bincount(catalog.columns.checkpoint, covered & scope.mask(catalog)).astype(int).tolist()
    points = [
        point._replace(
            episodes=episodes[catalog.code_of(point.checkpoint)],
            unknown=0,
            estimate=_bounded(point.estimate, signal),
        )
        for point in curve.points
        if point.estimate
    ]
    return curve._replace(is_rate=signal.in_percent, points=points)


def _bounded(estimate: Estimate, signal: Signal) -> Estimate:
    if signal.kind == "recorded":
        return Estimate(estimate.value, None, None, None, 0)
    if estimate.low is None or estimate.high is None:
        return estimate
    if signal.kind == "share":
        return estimate._replace(low=max(estimate.low, 0.0), high=min(estimate.high, 1.0))
    return estimate._replace(low=max(estimate.low, 0.0)) if signal.kind == "size" else estimate
