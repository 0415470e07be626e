"""The whole audit, in steps small enough to show progress and to stop between."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rollout_core.envs.protocol import EnvSpec
from rollout_core.probe.audit.crashes import cause_of, check_crashes
from rollout_core.probe.audit.determinism import check_determinism, check_other_process, witnesses
from rollout_core.probe.audit.junk import check_junk
from rollout_core.probe.audit.subject import AuditFinding, AuditSubject, finding
from rollout_core.probe.audit.task import check_axes, check_placeholders, check_solvable
from rollout_core.probe.junk.study import OTHER_SEEDS
from rollout_core.probe.junk.trials import HungTrialError
from rollout_core.probe.junk.tricks import TRICKS
from rollout_core.probe.options import STEP_TIMEOUT
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import Record
from rollout_core.probe.runner import opened
from rollout_core.probe.validate import never_won
from rollout_core.text import count_of

MEANINGS = {
    "junk_success": "a junk policy succeeds more often than chance",
    "junk_reward": "a junk policy earns more than chance would, or as much as the oracle",
    "junk_rises": "junk succeeds more as difficulty rises",
    "unsolvable": "the oracle fails",
    "inert_axis": "an axis has no effect",
    "placeholder": "a prompt holds an unfilled placeholder",
    "nondeterministic": "the same seed gives another episode",
    "crash": "a reset or a step raises",
    "hang": "a reset or a step does not return",
}
_JUNK_TRIED = "; ".join(
    [
        "junk that is empty or random, at every level up to 10",
        "at four of those levels, junk that is constant",
        *(f"that {trick.does}" for trick in TRICKS.values()),
    ]
)
_CHECKS = {
    check_solvable: "the oracle, at every level up to 10",
    check_junk: _JUNK_TRIED,
    check_axes: "each axis at both of its ends",
    check_placeholders: "a look for unfilled placeholders in prompts",
    check_crashes: "malformed actions",
    check_determinism: "the same actions in a new instance",
}
_IN_ANOTHER_PROCESS = "the same actions in another process"
_MODEL_EPISODES = 8  # at each level that nothing else wins


class AuditStep(NamedTuple):
    findings: list[AuditFinding]
    tried: str | None = None  # what this step did, if anything
    episodes: int = 0
    unchecked: str | None = None  # what could not be checked, and why
    assumed: str | None = None


def count_steps(specs: Sequence[EnvSpec]) -> int:
    return len(specs) * (len(_CHECKS) + 1) + 1


def audit(
    specs: Sequence[EnvSpec],
    seed: int,
    sources: Sequence[str] | None = None,
    step_timeout: float = STEP_TIMEOUT,
    play_model: Callable[[Probe], Sequence[Record]] | None = None,
) -> Iterator[AuditStep]:
    """`sources` lets a second process load the same environments. None leaves that check out."""
    steady: list[Record] = []
    for spec in specs:
        with opened(spec) as env:
            ask_model = play_model and partial(_ask_model, play_model, spec)
            yield from _audit_one(AuditSubject(spec, env, seed, ask_model), steady)
    if sources is None or not steady:
        yield AuditStep([])
    else:
        findings = list(check_other_process(steady, sources, step_timeout))
        yield AuditStep(findings, _IN_ANOTHER_PROCESS, len(steady))


def verdict(findings: Sequence[AuditFinding], specs: Sequence[EnvSpec]) -> str:
    found = count_of(len(findings), "finding") if findings else "No findings"
    faulty = len({finding.env_id for finding in findings})
    some = f"{faulty:,} of " * (0 < faulty < len(specs))
    return f"{found} in {some}{count_of(len(specs), 'environment')}."


def what_was_tried(steps: Sequence[AuditStep]) -> list[str]:
    episodes: Counter[str] = Counter()
    for step in steps:
        if step.tried:
            episodes[step.tried] += step.episodes
    return [
        f"{tried} ({count_of(count, 'episode')})" if count else tried for tried, count in episodes.items()
    ]


def _ask_model(
    play_model: Callable[[Probe], Sequence[Record]], spec: EnvSpec, level: int
) -> Sequence[Record]:
    return play_model(Probe(spec, level, "model", _MODEL_EPISODES, OTHER_SEEDS[0]))


def _audit_one(subject: AuditSubject, steady: list[Record]) -> Iterator[AuditStep]:
    """Adds to `steady` the episodes that are worth playing in another process."""
    for position, (check, tried) in enumerate(_CHECKS.items()):
        findings: list[AuditFinding] = []
        before = subject.trials.n_played
        try:
            findings.extend(check(subject))
        except HungTrialError as hang:
            findings.append(finding("hang", cause_of(hang.record), [hang.record]))
            yield AuditStep(
                findings, unchecked=f"{subject.spec.id} hung, so the rest of its audit was left out"
            )
            yield from [AuditStep([])] * (len(_CHECKS) - position)
            return
        if check is check_determinism and not findings:
            steady += witnesses(subject)
        episodes = subject.trials.n_played - before
        done = tried if episodes or check is check_placeholders else None
        excused = _excused(subject) if check is check_junk and not findings else None
        yield AuditStep(findings, done, episodes, assumed=excused)
    yield AuditStep([], unchecked=_unchecked(subject), assumed=_assumed(subject))


def _unchecked(subject: AuditSubject) -> str | None:
    gaps, trials = [], subject.trials
    if "oracle" not in subject.policies:
        won = f"other policies won {trials.n_won:,} of {trials.n_tries:,} tries"
        evidence = won if trials.n_won else never_won(trials.n_tries)
        evidence = evidence if trials.n_tries else "no episode could be played"
        gaps.append(f"has no oracle, so solvability is unproven: {evidence}")
    elif not subject.provable:
        gaps.append("reports no success, so solvability is unproven and junk was judged by its reward alone")
    if any(axis.bounds is None for axis in subject.spec.axes):
        gaps.append("has axes that take no overrides, so those were checked only all together")
    return f"{subject.spec.id} {'; it '.join(gaps)}" if gaps else None


def _assumed(subject: AuditSubject) -> str | None:
    counts = sorted(set(subject.options.values()))
    if not counts:
        return None
    among, chances = " or ".join(map(str, counts)), " or ".join(f"{1 / count:.0%}" for count in counts)
    return f"{subject.spec.id} looks like a choice among {among} answers, so chance was taken as {chances}."


def _excused(subject: AuditSubject) -> str | None:
    """A test at one in a million lets much pass, and the allowance is only a guess at the task's chance."""
    if not subject.junk_wins:
        return None
    rate, episodes, policy, level, chance = max(subject.junk_wins)
    return (
        f"In {subject.spec.id}, {policy} won {rate:.0%} of {episodes} episodes at difficulty {level}. That "
        f"is no finding, being not surely above the {chance:.0%} that is put down to chance. If a blind "
        "guess should not win that often, the grader leaks: lower the spec's chance, and audit again."
    )
