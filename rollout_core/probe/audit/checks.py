"""The whole audit, in steps small enough to show progress and to stop between."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.audit.crashes import check_crashes
from rollout_core.probe.audit.determinism import check_determinism, check_other_process, witnesses
from rollout_core.probe.audit.junk import check_junk
from rollout_core.probe.audit.subject import Finding, Subject
from rollout_core.probe.audit.task import check_axes, check_placeholders, check_solvable
from rollout_core.probe.record import Record
from rollout_core.text import count_of

MEANINGS = {
    "junk_success": "a junk policy succeeds more often than chance",
    "junk_reward": "a junk policy earns more than chance would",
    "junk_rises": "junk succeeds more as difficulty rises",
    "unsolvable": "the oracle fails",
    "inert_axis": "an axis has no effect",
    "placeholder": "a prompt holds an unfilled placeholder",
    "nondeterministic": "the same seed gives another episode",
    "crash": "a reset or a step raises",
}
_CHECKS = (check_solvable, check_junk, check_axes, check_placeholders, check_crashes, check_determinism)


class Step(NamedTuple):
    findings: list[Finding]
    unchecked: str | None = None  # what could not be checked, and why


def count_steps(specs: Sequence[EnvSpec]) -> int:
    return len(specs) * (len(_CHECKS) + 1) + 1


def audit(specs: Sequence[EnvSpec], seed: int, sources: Sequence[str] | None = None) -> Iterator[Step]:
    """`sources` lets a second process load the same environments. None leaves that check out."""
    steady: list[Record] = []
    for spec in specs:
        subject = Subject(spec, seed)
        yield Step([], _unchecked(subject))
        for check in _CHECKS:
            findings = list(check(subject))
            if check is check_determinism and not findings:
                steady += witnesses(subject)
            yield Step(findings)
    yield Step([] if sources is None else list(check_other_process(steady, sources)))


def verdict(findings: Sequence[Finding], specs: Sequence[EnvSpec]) -> str:
    found = count_of(len(findings), "finding") if findings else "No findings"
    return f"{found} in {count_of(len(specs), 'environment')}."


def _unchecked(subject: Subject) -> str | None:
    gaps = []
    if "oracle" not in subject.policies:
        gaps.append("has no oracle, so solvability is unproven and constant answers were not tried")
    elif not subject.provable:
        gaps.append("reports no success, so solvability is unproven and junk was judged by its reward alone")
    if any(axis.bounds is None for axis in subject.spec.axes):
        gaps.append("has axes that take no overrides, so those were checked only all together")
    return f"{subject.spec.id} {'; it '.join(gaps)}" if gaps else None
