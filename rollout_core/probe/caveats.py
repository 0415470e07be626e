"""What a reader must know before trusting a probe's rate."""

from collections.abc import Callable, Sequence

from rollout_core.probe.summary import ProbeSummary
from rollout_core.text import count_of, percent


def caveats(summaries: Sequence[ProbeSummary]) -> list[str]:
    sentences = [
        _counted(
            summaries,
            lambda summary: summary.n_cut,
            "had a reply cut at the length limit. They count as played, which may lower the rate: "
            "raise --max-tokens, or the server's context.",
        ),
        _counted(
            summaries,
            lambda summary: summary.n_dropped_context,
            "had a request for which the server counted too few tokens. It probably dropped part of the "
            "conversation, as Ollama does when its context is full: give it a longer one.",
        ),
        _counted(
            summaries,
            lambda summary: summary.n_unjudged,
            "ended without success set to true or false, and success rates leave those out.",
        ),
        *map(_bias, summaries),
    ]
    return list(filter(None, sentences))


def gradient_sentence(summary: ProbeSummary) -> str:
    low, high = summary.gradient_ci_low, summary.gradient_ci_high
    interval = "" if low is None else f" ({percent(low)} to {percent(high)})"
    return (
        f"{percent(summary.gradient_share)}{interval} of {count_of(summary.n_groups, 'group')} of "
        f"{summary.rollouts} have rewards that differ, and so a gradient; {percent(summary.mixed_share)} "
        "hold both a success and a failure."
    )


def cell_name(summary: ProbeSummary) -> str:
    return f"{summary.policy}, {summary.env_id}, level {summary.difficulty}"


def _counted(summaries: Sequence[ProbeSummary], count: Callable[[ProbeSummary], int], what: str) -> str:
    envs = ", ".join(dict.fromkeys(summary.env_id for summary in summaries if count(summary)))
    return f"{envs}: {count_of(sum(map(count, summaries)), 'episode')} {what}" if envs else ""


def _bias(summary: ProbeSummary) -> str:
    """A model's slow and long episodes are the ones that time out, overflow, or are under way at a stop."""
    unknown = summary.n_missing + summary.n_errors
    if not summary.of_a_model or not unknown or summary.success_rate is None:
        return ""
    judged = summary.n_judged
    wins, whole = round(summary.success_rate * judged), judged + unknown
    return (
        f"{cell_name(summary)}: {percent(summary.success_rate)} is the rate in {judged:,} of {whole:,} "
        "episodes. Long episodes are likelier to be among the others, so it may be biased: over all of them "
        f"it lies between {percent(wins / whole)} and {percent((wins + unknown) / whole)}."
    )
