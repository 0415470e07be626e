"""Faults in the task as posed: it cannot be solved, it is not stated, or an axis does nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from rollout_core.envs.protocol import Axis
from rollout_core.probe.audit.subject import AuditFinding, AuditSubject, at_levels, finding
from rollout_core.probe.basic_players import basic_player
from rollout_core.probe.record import Problem, Record, pose
from rollout_core.probe.rows import to_row
from rollout_core.text import count_of

# {name}, {{ name }}, ${name} and %(name)s; but not LaTeX, as in \text{cm} or x_{ij}, nor a set such as {x}.
_PLACEHOLDER = re.compile(
    r"\{\{ *[A-Za-z_][\w.]* *\}\}|(?<![\w\\}^{])\$?\{[A-Za-z_][\w.]+(?::[\w.,<>]+)?\}|%\([A-Za-z_]\w*\)[sdf]"
)
# An axis that acts in a tenth of episodes escapes the 240 tries at each policy once in 10^11.
_AXIS_SEEDS = 60


def check_solvable(subject: AuditSubject) -> Iterator[AuditFinding]:
    if not subject.provable:
        return
    played = [record for level in subject.levels for record in subject.sample("oracle", level)]
    if lost := [record for record in played if record.success is not True]:
        detail = (
            f"the oracle does not solve {len(lost)} of {len(played)} episodes, at {at_levels(lost)}; "
            f"the first is {'an' if lost[0].error else 'a'} {lost[0].outcome}"
        )
        yield finding("unsolvable", detail, lost)


def check_placeholders(subject: AuditSubject) -> Iterator[AuditFinding]:
    showing: dict[str, list[Record]] = defaultdict(list)
    for record in subject.ordinary_episodes():
        messages = [*record.opening, *(message for turn in record.turns for message in turn.result.messages)]
        said = "\n".join(message.content for message in messages if message.role != "tool")
        for placeholder in dict.fromkeys(_PLACEHOLDER.findall(said)):
            showing[placeholder].append(record)
    if showing:
        evidence = next(iter(showing.values()))
        detail = f"prompts hold unfilled placeholders: {', '.join(list(showing)[:5])}"
        yield finding("placeholder", detail, evidence)


def check_axes(subject: AuditSubject) -> Iterator[AuditFinding]:
    for axis in subject.spec.axes:
        if axis.name in subject.spec.inert_axes:
            continue
        if same := _unchanged(subject, _contrasts(subject, axis)):
            ends = axis.bounds or (axis.at(0), axis.at(subject.levels[-1]))
            detail = (
                f"{axis.name} has no effect: {count_of(len(same), 'episode')} were the same "
                f"at {ends[0]:g} and at {ends[1]:g}"
            )
            yield finding("inert_axis", detail, same)


def _contrasts(subject: AuditSubject, axis: Axis) -> list[tuple[Problem, Problem]]:
    """Pairs of problems that should differ. Without overrides, only the whole difficulty can be changed."""
    spec, top = subject.spec, subject.levels[-1]
    seeds = range(subject.seed, subject.seed + _AXIS_SEEDS)
    if axis.bounds is None:
        varies = axis.at(0) != axis.at(top)
        return [(pose(spec, 0, seed), pose(spec, top, seed)) for seed in seeds if varies]
    low, high = axis.bounds
    return [
        (pose(spec, level, seed, {axis.name: low}), pose(spec, level, seed, {axis.name: high}))
        for seed, level in product(seeds, subject.spread_levels)
        if low != high
    ]


def _unchanged(subject: AuditSubject, contrasts: Sequence[tuple[Problem, Problem]]) -> list[Record]:
    """One record for each pair, or none as soon as any pair differs."""
    players = [basic_player(name, subject.spec) for name in subject.explorers]
    same = []
    for pair, player in product(contrasts, players):
        one, other = (subject.trials.play(problem, player) for problem in pair)
        if _experience(one) != _experience(other):
            return []
        if not one.error:
            same.append(one)
    return same


def _experience(record: Record) -> list[object]:
    """Without the goal, which may quote an axis that does nothing."""
    row = to_row(record)
    return [row[key] for key in ("opening", "turns", "success", "reason", "error")]
