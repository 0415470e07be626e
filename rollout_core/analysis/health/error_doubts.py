"""Saying which findings depend on how the episodes with an error are counted."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from rollout_core.analysis.comparison import excludes_errors, with_errors_reversed
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import Finding, by_run
from rollout_core.text import count_of


def with_error_doubts(
    evidence: Evidence, findings: Sequence[Finding], found_in: Callable[[Evidence], Sequence[Finding]]
) -> list[Finding]:
    """Runs with errors are diagnosed again with those left out or, if they are, counted.

    Trouble that shows only the other way becomes a note.
    """
    catalog = evidence.catalog
    errored = (evidence.columns.error == 1) & evidence.scope.mask(catalog)
    counts = np.bincount(evidence.run[errored], minlength=len(catalog.runs)).tolist()
    errors = {run: count for run, count in zip(catalog.runs, counts, strict=True) if count}
    if not errors:
        return list(findings)
    others = found_in(Evidence(with_errors_reversed(catalog), evidence.scope._replace(runs=tuple(errors))))
    here, there = by_run(findings), by_run(others)
    otherwise = "counted" if excludes_errors(catalog) else "left out"

    def doubted(finding: Finding) -> Finding:
        other = _counterpart(finding, there)
        if finding.run not in errors or (other and other.severity == finding.severity):
            return finding
        verdict = f"it is a {other.severity}" if other else "there is no such finding"
        episodes = count_of(errors[finding.run], "episode")
        doubt = f"This depends on the {episodes} with an error: with those {otherwise}, {verdict}."
        return finding._replace(text=f"{finding.text} {doubt}")

    def hidden(other: Finding) -> Finding:
        episodes = count_of(errors[other.run], "episode")
        text = (
            f"Only with the {episodes} with an error {otherwise} is there this {other.severity}: {other.text}"
        )
        return other._replace(severity="note", text=text)

    unseen = [o for o in others if o.severity != "note" and o.run in errors and not _counterpart(o, here)]
    # Whoever leaves errors out has asked not to hear what they do to the numbers.
    return [*map(doubted, findings), *map(hidden, [] if excludes_errors(catalog) else unseen)]


def _counterpart(finding: Finding, runs: Mapping[str, Sequence[Finding]]) -> Finding | None:
    """The same finding in the other diagnosis, where a change that was undone may show as a spike."""
    own = runs.get(finding.run, ())
    alike = [other for other in own if _identity(other) == _identity(finding)]
    coinciding = [
        other
        for other in own
        if (other.signal, other.onset, other.severity) == (finding.signal, finding.onset, finding.severity)
        and {other.kind, finding.kind} == {"change", "spike"}
    ]
    return alike[-1] if alike else next(iter(coinciding), None)


def _identity(finding: Finding) -> tuple[str, str | None, str, bool]:
    """Fewer episodes may make a step look like a trend. Of the outcome, only a rise is a note."""
    kind = "change" if finding.kind == "trend" else finding.kind
    return finding.signal, finding.env, kind, finding.signal == "success" and finding.severity == "note"
