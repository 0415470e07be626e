"""Which signals these dumps cannot give, and what it would take."""

from collections import defaultdict
from collections.abc import Sequence

from rollout_core.analysis.health.signal import SignalCurve, Topic

# Each line is said when no signal's key begins with any of its prefixes.
_NEEDS: tuple[tuple[Topic, tuple[str, ...], str], ...] = (
    ("Outcome", ("reward_spread",), "No reward spread: it needs scores for several rollouts of a problem."),
    ("Dead groups", ("dead_groups",), "Absent: these need scores for several rollouts of a problem."),
    ("Text", ("format_failures",), "No format failures: no answer format or invalid-turn flag was found."),
    ("Text", ("repetition",), "No repetition: it needs the responses' text or tokens."),
    ("Text", ("sameness_across",), "No sameness across problems: it needs responses to several in one dump."),
    ("Text", ("sameness_within",), "No sameness within a problem: it needs several responses in one dump."),
    ("Length", ("at_token_limit",), "No share at the token limit: these dumps do not record it."),
    ("Reward", ("outscoring_failures",), "No failures against successes: no group has scores for both."),
    ("Reward", ("part:",), "No reward parts: no field of these dumps is named like one."),
    ("Entropy and KL", ("entropy", "kl", "field:", "recorded:"), "Absent: these dumps record neither."),
)


def absences(curves: Sequence[SignalCurve]) -> dict[Topic, list[str]]:
    keys = [item.signal.key for item in curves]
    lines: dict[Topic, list[str]] = defaultdict(list)
    for topic, prefixes, line in _NEEDS:
        if not any(key.startswith(prefixes) for key in keys):
            lines[topic].append(line)
    if "dead_groups" in keys and "dead_all_fail" not in keys:
        lines["Dead groups"].append(
            "Not split by outcome, since success is unknown. Set a rule in the sidebar."
        )
    return dict(lines)
