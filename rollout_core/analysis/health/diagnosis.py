"""Every signal's curve and the findings, in two stages: from the index, then from the dumps themselves."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

import numpy as np

from rollout_core.analysis.curves import Curve, curve_of, metric_curve
from rollout_core.analysis.health.answer_format import format_notes, with_assumed_format
from rollout_core.analysis.health.changes import histories
from rollout_core.analysis.health.conduct_signals import conduct_signal
from rollout_core.analysis.health.confounds import problem_cautions, with_confounds, with_problem_doubt
from rollout_core.analysis.health.environments import BY_ENV, env_counts, with_env_falls
from rollout_core.analysis.health.error_doubts import with_error_doubts
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.field_signals import field_signals
from rollout_core.analysis.health.finding import OUTCOMES, Finding, by_onset
from rollout_core.analysis.health.findings import shift_findings
from rollout_core.analysis.health.gap import gaps
from rollout_core.analysis.health.gradients import GRADIENT_NORM, gradient_findings
from rollout_core.analysis.health.group_sizes import size_caution, usual_sizes, with_size_doubt
from rollout_core.analysis.health.loops import with_length_doubt
from rollout_core.analysis.health.outcome import MASTERY, Course, courses
from rollout_core.analysis.health.shifts import Watched, significant, watched
from rollout_core.analysis.health.signal import Signal, SignalCurve, Topic, Values
from rollout_core.analysis.health.signal_table import FROM_DUMPS, FROM_INDEX
from rollout_core.analysis.health.standstill import plateau, stuck, with_rising_score
from rollout_core.analysis.health.timelines import Timeline
from rollout_core.analysis.metrics import REWARD
from rollout_core.analysis.problem_sets import changed_problems
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats
from rollout_core.errors import UsageError
from rollout_core.index.workers import Progress
from rollout_core.runs.plan import Checkpoint
from rollout_core.stats import Estimate
from rollout_core.text import shorten
from rollout_core.trainer_logs.curves import TrainerCurves

GAP = "gap"

_MOST_FIELD_SIGNALS = 24
# These are quoted where a run stands still.
_EXPLAINING = ("reward", "unsolved_groups", "solved_groups", "dead_all_fail", MASTERY)
# These tell a collapse from a lesser fall.
_OF_A_FALL = [signal for signal in FROM_INDEX if signal.key in (*OUTCOMES, "unsolved_groups", "dead_groups")]


class Check(NamedTuple):
    run: str
    key: str  # a signal's, `GAP`, `BY_ENV` or `GRADIENT_NORM`
    checkpoints: int = 0


class Diagnosis(NamedTuple):
    curves: Sequence[SignalCurve] = ()  # only of the signals that these dumps can give
    findings: Sequence[Finding] = ()  # by onset
    checks: Sequence[Check] = ()  # that could be made
    faults: Sequence[str] = ()
    formats: Sequence[str] = ()  # which answer format was assumed where
    partial: Sequence[Checkpoint] = ()  # these have their points, and make no finding
    unlike_groups: str = ""  # says so, where the checkpoints' groups differ in size
    cautions: Sequence[str] = ()  # about every curve

    @property
    def warnings(self) -> list[str]:
        return [*self.faults, *self.cautions]

    @property
    def tested_runs(self) -> set[str]:
        """Those with two steps to compare."""
        return {check.run for check in self.checks if check.checkpoints}

    def joined(self, other: "Diagnosis") -> "Diagnosis":
        findings = [*self.findings, *other.findings]
        return Diagnosis(
            sorted([*self.curves, *other.curves], key=lambda item: get_args(Topic).index(item.signal.topic)),
            by_onset(finding for finding in findings if not _repeats(finding, findings)),
            [*self.checks, *other.checks],
            [*self.faults, *other.faults],
            [*self.formats, *other.formats],
            [*self.partial, *other.partial],
            self.unlike_groups or other.unlike_groups,
            [*self.cautions, *other.cautions],
        )


def diagnose(
    catalog: Catalog,
    scope: Scope,
    progress: Progress = lambda done, total: None,
    logs: TrainerCurves | None = None,
) -> Diagnosis:
    diagnosis = diagnose_index(catalog, scope).joined(diagnose_dumps(catalog, scope, progress))
    return diagnosis.joined(diagnose_logs(catalog, scope, logs)) if logs else diagnosis


def diagnose_index(catalog: Catalog, scope: Scope) -> Diagnosis:
    """The part that reads no dump."""
    fields = list(field_signals(catalog, scope.runs or catalog.runs))

    def from_index(evidence: Evidence) -> Diagnosis:
        diagnosis = _diagnose(evidence, [*FROM_INDEX, *fields[:_MOST_FIELD_SIGNALS]])
        findings = with_env_falls(
            evidence, diagnosis.findings, lambda own: _diagnose(own, _OF_A_FALL).findings
        )
        checks = [*diagnosis.checks, *(Check(run, BY_ENV) for run in env_counts(evidence))]
        diagnosis = diagnosis._replace(findings=findings, checks=checks)
        return diagnosis.joined(_of_checks(GAP, list(gaps(evidence))))

    rest = listed([signal.title for signal in fields[_MOST_FIELD_SIGNALS:]])
    evidence = Evidence(catalog, scope)
    diagnosis, sizes = _minding_errors(evidence, from_index), usual_sizes(evidence)
    outcomes = (item.curve for item in diagnosis.curves if item.signal.key in OUTCOMES)
    changes = {run: words for curve in outcomes for run, words in changed_problems(catalog, curve, scope)}
    findings = (with_size_doubt(finding, sizes) for finding in diagnosis.findings)
    return diagnosis._replace(
        findings=[with_problem_doubt(finding, changes) for finding in findings],
        unlike_groups=size_caution(sizes.values()),
        cautions=problem_cautions(changes),
        faults=[f"Not shown, though Compare plots them: {rest}."] if rest else [],
        partial=[checkpoint for checkpoint in scope.checkpoints(catalog) if checkpoint in catalog.partial],
    )


def diagnose_dumps(catalog: Catalog, scope: Scope, progress: Progress) -> Diagnosis:
    """The part that needs text or tensors. `progress` counts the dumps that were not yet in the cache."""
    evidence = Evidence(catalog, scope, progress)
    diagnosis = _minding_errors(evidence, lambda evidence: _diagnose(evidence, FROM_DUMPS))
    findings = (with_length_doubt(finding, evidence) for finding in diagnosis.findings)
    return diagnosis._replace(
        findings=[with_assumed_format(finding, evidence.verdicts, scope) for finding in findings],
        faults=evidence.measures.faults,
        formats=format_notes(evidence.verdicts, scope),
    )


def diagnose_logs(catalog: Catalog, scope: Scope, logs: TrainerCurves) -> Diagnosis:
    return _of_checks(GRADIENT_NORM, list(gradient_findings(catalog, logs, scope.runs)))


def signal_episodes(catalog: Catalog, key: str, scope: Scope) -> tuple[str, Floats]:
    """A label, and a value for each episode: NaN unless it is in the scope and behind the signal."""
    signals = (*FROM_INDEX, *FROM_DUMPS, *field_signals(catalog, catalog.runs))
    signal = next((signal for signal in signals if signal.key == key), conduct_signal(key))
    if signal is None:
        raise UsageError(f"there is no health signal {shorten(key, 60)!r} in these dumps")
    values = signal.values(Evidence(catalog, scope))
    behind = values.values if values.behind is None else values.behind
    return values.label or signal.title, np.where(scope.mask(catalog), behind, np.nan)


def _minding_errors(evidence: Evidence, diagnosed: Callable[[Evidence], Diagnosis]) -> Diagnosis:
    diagnosis = diagnosed(evidence)
    findings = with_error_doubts(evidence, diagnosis.findings, lambda other: diagnosed(other).findings)
    return diagnosis._replace(findings=by_onset(with_confounds(evidence, findings)))


def _of_checks(key: str, results: Sequence[tuple[str, Finding | None]]) -> Diagnosis:
    findings = [finding for _, finding in results if finding]
    return Diagnosis(findings=findings, checks=[Check(run, key) for run, _ in results])


def _repeats(finding: Finding, findings: Sequence[Finding]) -> bool:
    """Tokens and characters tell one story, in different stages."""
    if not finding.signal.startswith("tokens_of_"):
        return False
    alike = ("length_of_episodes", finding.signal.replace("tokens", "length"))
    is_spike = finding.kind == "spike"
    return any(
        o.run == finding.run and o.signal in alike and (o.kind == "spike") == is_spike for o in findings
    )


def _diagnose(evidence: Evidence, signals: Sequence[Signal]) -> Diagnosis:
    catalog, chosen = evidence.catalog, evidence.scope.mask(evidence.catalog)
    curves, checks = {}, []
    watching: dict[str, list[Watched]] = defaultdict(list)
    standing: dict[str, dict[str, Timeline]] = defaultdict(dict)
    for signal in signals:
        values = signal.values(evidence)
        if np.isnan(values.values[chosen]).all():
            continue
        curves[signal.key] = SignalCurve(signal, _curve(evidence, signal, values))
        runs = {run: own for run, own in histories(catalog, curves[signal.key].curve).items() if len(own) > 1}
        for run, timeline in evidence.timelines.of(runs, values.values, values.weights).items():
            if signal.ruin or signal.key in _EXPLAINING:
                standing[run][signal.key] = timeline
            if signal.watch:
                checks.append(Check(run, signal.key, len(runs[run])))
                watching[run].append(watched(evidence, signal, signal.watch, values, runs[run], timeline))
    by_key, outcomes = {key: item.signal for key, item in curves.items()}, courses(evidence, curves)
    findings = []
    for run, family in watching.items():
        course = outcomes.get(run, Course())
        own = [*filter(None, [course.deeper, course.finding])]
        own += shift_findings(significant(family), course, curves)
        fell = any(finding.signal in OUTCOMES and finding.severity != "note" for finding in own)
        outcome = next((key for key in OUTCOMES if key in standing[run]), None)
        if outcome and not fell and (flat := plateau(catalog, by_key[outcome], standing[run])):
            own.append(with_rising_score(flat, evidence))
        findings += [*own, *stuck(catalog, by_key, standing[run])]
    return Diagnosis(list(curves.values()), findings, checks)


def _curve(evidence: Evidence, signal: Signal, values: Values) -> Curve:
    """Its points count only the episodes that the signal applies to: the others are not unknown."""
    catalog, scope = evidence.catalog, evidence.scope
    curve = curve_of(
        catalog, signal.title, values.values, scope, rate=signal.kind == "rate", weights=values.weights
    )
    if signal.key == "reward":  # with the intervals that Compare gives it
        known = {point.checkpoint for point in curve.points if point.estimate}
        points = metric_curve(catalog, REWARD, scope).points
        curve = curve._replace(points=[point for point in points if point.checkpoint in known])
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
