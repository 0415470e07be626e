"""Why something is not there: a signal that these dumps cannot give, or a finding for a run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rollout_core.analysis.health.diagnosis import GAP, Diagnosis
from rollout_core.analysis.health.environments import BY_ENV
from rollout_core.analysis.health.gradients import GRADIENT_NORM
from rollout_core.analysis.health.shifts import FOR_A_SPIKE, FOR_A_TREND
from rollout_core.analysis.health.signal import SignalCurve, Topic
from rollout_core.analysis.health.standstill import FOR_A_PLATEAU
from rollout_core.analysis.wording import listed
from rollout_core.runs.layout import natural_key

_GROUPS = "scores for several rollouts of a problem"
# What is absent when no signal's key begins with any of the prefixes, and what it needs.
_NEEDS: tuple[tuple[Topic, tuple[str, ...], str, str], ...] = (
    ("Outcome", ("reward_spread",), "reward spread", _GROUPS),
    ("Dead groups", ("dead_groups",), "dead groups", _GROUPS),
    ("Dead groups", ("dead_all_fail",), "the split by outcome", f"{_GROUPS}, and known success"),
    ("Text", ("format_failures",), "format failures", "an answer format, or turns marked invalid"),
    ("Text", ("repetition",), "repetition", "the responses' text or tokens"),
    ("Text", ("sameness_across",), "sameness across problems", "responses to several in one dump"),
    ("Text", ("sameness_within",), "sameness within a problem", "several of 3 words or more in one dump"),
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
_CHECKED = (
    (("success", "reward"), "the outcome"),
    (("dead_",), "dead groups"),
    (("length_of_", "tokens_of_", "turns_of_"), "length"),
    (("format_failures",), "format failures"),
    (("tool_failures",), "failed tool calls"),
    (("repetition",), "repetition"),
    (("sameness_across",), "sameness"),
    (("at_token_limit",), "cut responses"),
    (("part:",), "reward parts"),
    (("entropy", "kl", "field:"), "each episode's entropy or KL"),
)
_SPECIAL_CHECKS = (
    (GAP, "the gap between training and validation", "dumps of both"),
    (GRADIENT_NORM, "the gradient norm", "the trainer's log"),
)


def absences(curves: Sequence[SignalCurve]) -> dict[Topic, str]:
    keys = [item.signal.key for item in curves]
    missing: dict[Topic, list[str]] = defaultdict(list)
    for topic, prefixes, name, need in _NEEDS:
        if not any(key.startswith(prefixes) for key in keys):
            missing[topic].append(f"{name} (that takes {need})")
    return {topic: f"Not measurable in these dumps: {'; '.join(names)}." for topic, names in missing.items()}


def silences(diagnosis: Diagnosis) -> list[str]:
    """For the runs without a warning, what was checked and what could not be. Then what was left out."""
    warned = {finding.run for finding in diagnosis.findings if finding.severity != "note"}
    warned |= {finding.training for finding in diagnosis.findings if finding.training}
    noted = {finding.run for finding in diagnosis.findings}
    checks: dict[str, dict[str, int]] = defaultdict(dict)
    for check in diagnosis.checks:
        checks[check.run][check.key] = check.checkpoints
    alike: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for run in sorted(diagnosis.tested_runs - warned, key=natural_key):
        alike[run in noted, _coverage(checks[run])].append(run)
    lines = [
        f"No {'warning' if has_notes else 'finding'} for {listed(runs)}: {coverage}"
        for (has_notes, coverage), runs in alike.items()
    ]
    return lines + omissions(diagnosis)


def omissions(diagnosis: Diagnosis) -> list[str]:
    """The runs and checkpoints that could make no finding."""
    lines = []
    if untested := sorted(_runs(diagnosis) - diagnosis.tested_runs, key=natural_key):
        lines.append(
            f"Not tested: {listed(untested)}. A finding needs two whole checkpoints of a run, with two "
            "problems at each."
        )
    if diagnosis.partial:
        lines.append(
            f"Partial, and so left out of the findings: {listed([str(at) for at in diagnosis.partial])}."
        )
    return lines


def _runs(diagnosis: Diagnosis) -> set[str]:
    return {point.checkpoint.run for item in diagnosis.curves for point in item.curve.points}


def _coverage(checks: Mapping[str, int]) -> str:
    checkpoints = max(checks.values())
    sought, missed = ["lasting changes", "ruinous levels"], []
    for name, needed in (("spikes", FOR_A_SPIKE), ("a plateau", FOR_A_PLATEAU), ("trends", FOR_A_TREND)):
        if checkpoints >= needed:
            sought.append(name)
        else:
            missed.append(f"{name} (that takes {needed} checkpoints)")
    seen: list[str] = []
    absent: list[str] = []
    for prefixes, name in _CHECKED:
        (seen if any(key.startswith(prefixes) for key in checks) else absent).append(name)
    sentence = f"we looked for {_all_of(sought)} in {_all_of(seen)}"
    if BY_ENV in checks:
        sentence += ", and for a fall in any one environment"
        missed.append("the other signals in each environment (choose one for that)")
    for key, name, need in _SPECIAL_CHECKS:
        if key in checks:
            sentence += f", and at {name}"
        else:
            missed.append(f"{name} (that takes {need})")
    missed += ["the log's other curves"] * (GRADIENT_NORM in checks)
    missed += [f"{_all_of(absent)} (not in these dumps)"] * bool(absent)
    return f"{sentence}. Not checked: {'; '.join(missed)}." if missed else f"{sentence}."


def _all_of(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
