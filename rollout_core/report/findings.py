"""What the report says in words: what changed in each run's behaviour, and Health's findings."""

from collections.abc import Iterator

from rollout_core.analysis.behaviour.top import TopChanges, changes_behind, run_changes
from rollout_core.analysis.health import diagnose
from rollout_core.analysis.health.absences import silences
from rollout_core.analysis.health.finding import by_run
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.report.parts import bullets, escaped
from rollout_core.trainer_logs.curves import TrainerCurves

_MOST_RUNS_WITH_CHANGES = 12


def top_changes(catalog: Catalog, scope: Scope) -> Iterator[str]:
    runs = [name for name, run in scope.series(catalog).items() if len(run) > 1 and run[0].step is not None]
    tops = [top for run in runs[:_MOST_RUNS_WITH_CHANGES] if (top := run_changes(catalog, run, scope))]
    if tops:
        yield escaped("h2", "What changed in behaviour")
    for top in tops:
        yield escaped("h3", top.title)
        yield from _listed(top)
    if len(runs) > _MOST_RUNS_WITH_CHANGES:
        which = f"the first {_MOST_RUNS_WITH_CHANGES} of {len(runs):,} runs"
        yield escaped("p", f"These are {which}; rollout-lens changes gives those of any other.", "note")


def findings(catalog: Catalog, scope: Scope, logs: TrainerCurves | None) -> Iterator[str]:
    diagnosis = diagnose(catalog, scope, logs=logs)
    yield escaped("h2", "Findings")
    for run, own in by_run(diagnosis.findings).items():
        yield escaped("h3", run)
        yield bullets(f"{finding.severity.title()}: {finding.text}" for finding in own)
        for top in filter(None, (changes_behind(catalog, finding, scope) for finding in own)):
            yield escaped("p", f"What changed in the collapse ({top.title}):")
            yield from _listed(top)
    yield from (escaped("p", line) for line in silences(diagnosis))
    yield bullets(diagnosis.warnings, "warnings")


def _listed(top: TopChanges) -> Iterator[str]:
    yield bullets(top.lines)
    if top.notes:
        yield escaped("p", " ".join(top.notes), "note")
