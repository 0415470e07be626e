"""Which signals these dumps cannot give, and what it would take."""

from collections import defaultdict
from collections.abc import Sequence

from rollout_core.analysis.health.signal import SignalCurve, Topic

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
