"""What Health reports."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

from rollout_core.analysis.scope import Scope
from rollout_core.runs.plan import Checkpoint

Severity = Literal["collapse", "warning", "note"]
FindingKind = Literal["change", "trend", "spike", "gap", "stuck", "plateau"]
OUTCOMES = ("success", "reward")


class Finding(NamedTuple):
    run: str
    severity: Severity
    kind: FindingKind
    signal: str  # the key of the signal that it is about, or of a quantity in the trainer's log
    text: str
    onset: int | None  # the first step that shows it
    last_good: Checkpoint | None  # None where it has been so from the start
    checkpoint: Checkpoint | None  # where the episodes behind it are; None for a log without dumps
    key: str | None  # of the signal that picks those episodes out
    p_value: float | None = None  # after correction; None for what is no test of a change
    env: str | None = None  # where it is about one of the run's several
    latest_onset: int | None = None  # as in `Shift`
    training: str | None = None  # the other run of a gap

    @property
    def gravity(self) -> int:
        """0 for the gravest."""
        return get_args(Severity).index(self.severity)

    def within(self, scope: Scope) -> Scope:
        return scope if self.env is None else scope._replace(envs=(self.env,))

    def record(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "level": self.severity,
            "kind": self.kind,
            "signal": self.signal,
            "onset": self.onset,
            "last_good": self.last_good and self.last_good.step,
            "p_value": self.p_value,
            "text": self.text,
        }


def by_onset(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.onset or 0, finding.gravity))


def by_run(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """The runs in the gravest trouble come first. Each keeps the order of its findings."""
    runs: dict[str, list[Finding]] = {}
    for finding in findings:
        runs.setdefault(finding.run, []).append(finding)
    return dict(sorted(runs.items(), key=lambda item: min(map(urgency, item[1]))))


def urgency(finding: Finding) -> tuple[int, bool]:
    """Lowest for the gravest. Of those that are equally grave, a fall of the outcome itself comes first."""
    return finding.gravity, finding.signal not in OUTCOMES


def last_good_words(severity: Severity, last_good: Checkpoint) -> str:
    if severity == "note":
        return f"The last checkpoint without it is step {last_good.step}."
    return f"By this signal, the last good checkpoint is step {last_good.step}."
