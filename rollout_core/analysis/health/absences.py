"""Why something is not there: a signal that these dumps cannot give, or a finding for a run."""

from collections import defaultdict
from collections.abc import Sequence

from rollout_core.analysis.health.diagnosis import Diagnosis
from rollout_core.analysis.health.signal import SignalCurve, Topic
from rollout_core.analysis.wording import listed
from rollout_core.runs.layout import natural_key

_GROUPS = "scores for several rollouts of a problem"
# What is absent when no signal's key begins with any of the prefixes, and what it needs.
_NEEDS: tuple[tuple[Topic, tuple[str, ...], str, str], ...] = (
    ("Outcome", ("reward_spread",), "reward spread", _GROUPS),
    ("Dead groups", ("dead_groups",), "dead groups", _GROUPS),
    ("Dead groups", ("dead_all_fail",), "the split by outcome", "known success as well"),
    ("Text", ("format_failures",), "format failures", "an answer format, or turns marked invalid"),
    ("Text", ("repetition",), "repetition", "the responses' text or tokens"),
    ("Text", ("sameness_across",), "sameness across problems", "responses to several in one dump"),
    ("Text", ("sameness_within",), "sameness within a problem", "several responses to it in one dump"),
    ("Length", ("at_token_limit",), "the share at the token limit", "verl's tensors or a finish reason"),
    ("Reward", ("outscoring_failures",), "failures against successes", "a group with scores for both"),
    ("Reward", ("part:",), "reward parts", "fields that are named like one"),
    (
        "Entropy and KL",
        ("entropy", "kl", "field:", "recorded:"),
        "entropy and KL",
        "tensors, fields or metrics",
    ),
)


def absences(curves: Sequence[SignalCurve]) -> dict[Topic, str]:
    keys = [item.signal.key for item in curves]
    missing: dict[Topic, list[str]] = defaultdict(list)
    for topic, prefixes, name, need in _NEEDS:
        if not any(key.startswith(prefixes) for key in keys):
            missing[topic].append(f"{name} (that takes {need})")
    return {topic: f"Not measurable in these dumps: {'; '.join(names)}." for topic, names in missing.items()}


def silences(diagnosis: Diagnosis) -> list[str]:
    """Having no finding means one thing for a run that was tested, and another for one that could not be."""
    present = {point.checkpoint.run for item in diagnosis.curves for point in item.curve.points}
    silent = sorted(present - {finding.run for finding in diagnosis.findings}, key=natural_key)
    lines = []
    if quiet := [run for run in silent if run in diagnosis.tested_runs]:
        lines.append(
            f"No finding for {listed(quiet)}: nothing got worse by more than chance and enough to matter."
        )
    if untested := [run for run in silent if run not in diagnosis.tested_runs]:
        lines.append(
            f"Not tested: {listed(untested)}. A finding needs two steps of a run, with two problems at each."
        )
    return lines
