"""Saying where a finding may come from which episodes were counted, and not from the model."""

from collections.abc import Mapping, Sequence

import numpy as np

from rollout_core.analysis.env_mix import Mix, mix_difference
from rollout_core.analysis.health.conduct_signals import lacks_outcome
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.finding import OUTCOMES, Finding, last_good_words
from rollout_core.analysis.health.group_sizes import DEPEND_ON_SIZE
from rollout_core.analysis.health.outcome import IS_MASTERY
from rollout_core.catalog.codes import Mask
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import percent

MANY_UNKNOWN = 0.05  # a difference of shares
_MOST_TOLD = 3


def with_confounds(evidence: Evidence, findings: Sequence[Finding]) -> list[Finding]:
    unknown = lacks_outcome(evidence) if any(map(_needs_outcomes, findings)) else None
    doubted = []
    for finding in findings:
        doubts = [_mix_doubt(evidence, finding)]
        if unknown is not None and _needs_outcomes(finding):
            doubts.append(_unknown_doubt(evidence, finding, unknown))
        doubted.append(with_doubts(finding, [*filter(None, doubts)]))
    return doubted


def problem_cautions(changes: Mapping[str, str]) -> list[str]:
    """`changes` has words for each run whose problems change."""
    told = "; ".join(list(changes.values())[:_MOST_TOLD]) + "; and more" * (len(changes) > _MOST_TOLD)
    return [f"The problems change, which by itself can move a curve, or hide a move: {told}."] * bool(changes)


def with_problem_doubt(finding: Finding, changes: Mapping[str, str]) -> Finding:
    if finding.kind != "plateau" or finding.run not in changes:
        return finding
    doubt = f"Its problems change, so its curve may show other levels: {changes[finding.run]}."
    return finding._replace(text=f"{finding.text} {doubt}")


def mix_change(evidence: Evidence, finding: Finding) -> str:
    before, after = finding.last_good, finding.checkpoint
    if before is None or after is None:
        return ""
    envs = finding.within(evidence.scope).envs
    return mix_difference(evidence.catalog, Mix(before, [before]), [Mix(after, [after])], envs)


def _needs_outcomes(finding: Finding) -> bool:
    return finding.signal in OUTCOMES or finding.signal in DEPEND_ON_SIZE


def _mix_doubt(evidence: Evidence, finding: Finding) -> str:
    change = mix_change(evidence, finding)
    return change and f"The mix of environments changed, which by itself can move such figures: {change}."


def _unknown_doubt(evidence: Evidence, finding: Finding, unknown: Mask) -> str:
    def share(checkpoint: Checkpoint) -> float:
        ids = finding.within(evidence.scope).ids_at(evidence.catalog, checkpoint)
        return float(np.sum(unknown[ids])) / max(len(ids), 1)

    before, after = finding.last_good, finding.checkpoint
    if before is None or after is None or abs(share(after) - share(before)) < MANY_UNKNOWN:
        return ""
    return (
        "Episodes of unknown outcome are left out, which by itself can move such figures: they are "
        f"{percent(share(before))} at step {before.step} and {percent(share(after))} at step {after.step}."
    )


def with_doubts(finding: Finding, doubts: Sequence[str]) -> Finding:
    """A finding in doubt claims no mastery, and names no checkpoint to go back to."""
    if not doubts or finding.last_good is None:
        return finding
    advice, neutral = (last_good_words(level, finding.last_good) for level in (finding.severity, "note"))
    text = finding.text.replace(f" {IS_MASTERY}", "").replace(advice, neutral)
    return finding._replace(text=" ".join([text, *doubts]))
