"""What a reader must know beside the list of changes."""

from collections.abc import Sequence

import numpy as np

from rollout_core.analysis.behaviour.contrast import NEITHER, A, B
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.prompts import Prompts
from rollout_core.analysis.behaviour.text_sample import TextSample
from rollout_core.analysis.health.conduct_signals import lacks_outcome
from rollout_core.analysis.health.confounds import MANY_UNKNOWN
from rollout_core.analysis.wording import listed
from rollout_core.catalog.codes import Floats
from rollout_core.text import count_of, percent

_FEW_PROBLEMS = 12
_SUBJECTS = (
    (("tool",), "tools"),
    (("ending:answered",), "endings at a limit"),
    (("turns_of", "length_of", "tokens_of"), "length"),
    (("part:",), "reward parts"),
    (("format_failures", "repetition", "dead_", "entropy"), "Health's signals"),
)


def cautions(panel: Panel, sample: TextSample, prompts: Prompts) -> list[str]:
    question, lines = panel.question, []
    for shift in prompts.shifts:
        since = f", from step {shift.onset}" if shift.onset is not None else ""
        lines.append(f"The prompts {'changed' if question.over_time else 'differ'}: {shift.words}{since}.")
    lines += dict.fromkeys(period.held_back for period in (question.a, question.b) if period.held_back)
    if question.by_outcome and prompts.has_unlike_envs:
        lines.append(
            "Successes and failures come from the environments in unlike shares, so a row may only mark a "
            "hard or an easy one. Choose one environment, or go by each row's lead within groups."
        )
    lines += _too_few(panel) + _unlike_unknowns(panel)
    periods = [(question.a, panel.holdings[0]), (question.b, panel.holdings[-1])]
    partial = [
        at for period, home in periods for at in period.checkpoints if at in home.evidence.catalog.partial
    ]
    if partial:
        lines.append(
            f"Partial, with far fewer episodes than usual: {listed(list(dict.fromkeys(map(str, partial))))}."
        )
    splits = {home.evidence.catalog.run_info[run].split for period, home in periods for run in period.runs}
    if len(splits - {None}) > 1:
        lines.append("The sides are of different splits, whose problems and sampling are not alike.")
    errored = panel.gather(lambda evidence: evidence.columns.error) == 1
    first, second = (int((errored & (panel.side == side)).sum()) for side in (A, B))
    if first or second:
        lines.append(
            f"Errors ended {count_of(first, 'episode')} of {question.names[0]} and {second:,} of "
            f"{question.names[1]}. A change below may come from those, and not from the model; "
            "--errors exclude, or the sidebar, leaves them out."
        )
    return [
        *lines,
        *(fault for home in panel.holdings for fault in home.evidence.measures.faults),
        *sample.faults,
    ]


def coverage(panel: Panel, sample: TextSample, tried: Sequence[str]) -> list[str]:
    """`tried` has the keys of the habits that were compared."""
    if not panel.is_testable:
        return [_sizes(panel)]
    compared, missing = ["wording"] * bool(sample.on_sides), ["wording"] * (not sample.on_sides)
    for prefixes, name in _SUBJECTS:
        (compared if any(key.startswith(prefixes) for key in tried) else missing).append(name)
    lines = [_sizes(panel)]
    if compared:
        lines.append(f"Compared: {', '.join(compared)}.")
    if envs := int(panel.env.max(initial=0)):
        lines.append(
            f"The {envs + 1:,} environments are pooled. Only changes of wording are also sought in each."
        )
    if "tools" in compared:
        lines.append("A call counts as failed by its exit code, or by wording such as “Error:”.")
    if panel.question.over_time and (panel.side == NEITHER).any():
        lines.append("A habit that came and went between the two sides shows only if you compare its steps.")
    if missing:
        lines.append(f"Not known for both sides: {', '.join(missing)}.")
    if panel.has_unlike_groups:
        in_a, in_b = panel.group_sizes
        lines.append(f"How groups fare is not compared, since their sizes differ: {in_a:,} against {in_b:,}.")
    if not panel.has_rivals:
        lines.append(
            "Whether a change is rewarded is unknown: that takes several scored rollouts of a problem."
        )
    if panel.question.in_one_run:
        return lines
    if max(len(panel.question.a.runs), len(panel.question.b.runs)) > 1:
        lines.append("A change is listed only if it also stands out from the differences between seeds.")
    else:
        lines.append("Another seed of either run might differ as much.")
    return lines


def sampling(sample: TextSample) -> list[str]:
    if sample.on_sides < sample.of_sides:
        return [
            f"Wording is from a random sample: {sample.on_sides:,} of the sides' {sample.of_sides:,} "
            "episodes, in whole groups. All else is from every episode."
        ]
    if len(sample.positions) < sample.of_all:
        return ["The curves of phrases are from a random sample of the other checkpoints' episodes."]
    return []


def known_on_sides(panel: Panel, values: Floats) -> list[str]:
    """Nothing where every episode has a value."""
    a, b = (~np.isnan(values[panel.side == side]) for side in (A, B))
    if a.all() and b.all():
        return []
    first, second = panel.question.names
    return [
        f"It is known for {a.sum():,} of {len(a):,} episodes ({first}), against {b.sum():,} of {len(b):,} "
        f"({second})."
    ]


def _unlike_unknowns(panel: Panel) -> list[str]:
    lacking = panel.gather(lacks_outcome)
    a, b = (lacking[panel.side == side].sum() / max((panel.side == side).sum(), 1) for side in (A, B))
    if abs(b - a) < MANY_UNKNOWN:
        return []
    first, second = panel.question.names
    return [
        f"The outcome is unknown for {percent(a)} of the episodes of {first} and {percent(b)} of {second}. "
        "Rows about groups and rewards leave those out, which by itself can move them."
    ]


def _too_few(panel: Panel) -> list[str]:
    if panel.question.by_outcome and len(panel) and np.isnan(panel.success).all():
        return [
            "Nothing can be tested: success is unknown here. Say what counts as success with --success, or "
            "in the sidebar."
        ]
    return [
        f"Nothing can be tested: that takes two problems on each side, and {name} had {problems}."
        if problems < 2
        else f"With only {problems} problems in {name}, even a large change can go unseen."
        for name, problems in zip(panel.question.names, panel.problem_counts, strict=True)
        if problems < _FEW_PROBLEMS
    ]


def _sizes(panel: Panel) -> str:
    sides = []
    for name, side in zip(panel.question.names, (A, B), strict=True):
        success = panel.success[panel.side == side]
        known = success[~np.isnan(success)]
        of_known = f" of the {len(known):,} with a known outcome" * (len(known) < len(success))
        has_rate = len(known) and not panel.question.by_outcome
        rate = f" ({percent(known.mean())}{of_known} succeed)" if has_rate else ""
        counted = f"{count_of(len(success), 'episode')} of {name}{rate}"
        outcome = f"{count_of(len(success), 'episode')} that {'succeeded' if side == B else 'failed'}"
        sides.append(outcome if panel.question.by_outcome else counted)
    common, in_all = panel.shared_problems()
    problems = f"on the same {count_of(common, 'problem')}"
    if common < in_all:
        problems = f"with {common:,} of {in_all:,} problems in common" if common else "on different problems"
    return f"{sides[0]} against {sides[1]}, {problems}."
