"""Every signal, in the order shown."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from rollout_core.analysis.health import conduct_signals as conduct
from rollout_core.analysis.health import group_signals as groups
from rollout_core.analysis.health import response_signals as responses
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.outcome import IS_MASTERY
from rollout_core.analysis.health.response_signals import Outcome
from rollout_core.analysis.health.signal import Ruin, Signal, Values, Watch

_WHOSE_ERRORS = "Read some: the harness may be at fault, or the model, as when it loops until a limit."


def _by_outcome(
    key: str,
    title: str,
    measure: Callable[[Evidence, Outcome], Values],
    about: str,
) -> list[Signal]:
    """Over all episodes, over successes and over failures."""

    def signal(outcome: Outcome) -> Signal:
        whole = outcome == "episodes"
        return Signal(
            f"{key}_of_{outcome}",
            title if whole else f"{title} of {outcome}",
            "Length",
            "size",
            lambda evidence: measure(evidence, outcome),
            f"{about}." if whole else f"{about}, over {outcome} alone.",
            Watch("either", 0.2, "note", repeats=None if whole else f"{key}_of_episodes"),
        )

    return [signal(outcome) for outcome in get_args(Outcome)]


# fmt: off
FROM_INDEX = (
    Signal("success", "Success rate", "Outcome", "rate", groups.success,
           "The share of episodes that succeed. A point opens the failures.",
           Watch("down", 0.05),
           Ruin(0.02, "With next to no success, there is next to nothing to reinforce.", is_ceiling=True)),
    Signal("reward", "Mean reward", "Outcome", "number", groups.reward,
           "Stands in for the success rate where success is unknown.", Watch("down", 0.1)),
    Signal("unsolved_groups", "Groups without a success", "Outcome", "rate", groups.unsolved_groups,
           "Every rollout fails, whatever the scores. They multiply in a collapse."),
    Signal("solved_groups", "Groups without a failure", "Outcome", "rate", groups.solved_groups,
           "Every rollout succeeds, whatever the scores. They multiply as problems are mastered."),
    Signal("reward_spread", "Reward spread", "Outcome", "size", groups.reward_spread,
           "Standard deviation of scores within a group. It falls before a collapse, and with mastery.",
           Watch("down", 1 / 3, meaning="Groups give less to learn from.", expected="with progress")),
    Signal("errors", "Episodes with an error", "Outcome", "rate", conduct.errors,
           "The harness reported one, such as a time-out, an overflowed context or a crashed sandbox.",
           Watch("up", 0.05, meaning=_WHOSE_ERRORS), Ruin(0.3, _WHOSE_ERRORS), counts_errors=True),
    Signal("unscored", "Episodes of unknown outcome", "Outcome", "rate", conduct.unscored,
           "They have no error, and lack the success or the reward that others have. Rates leave them out.",
           Watch("up", 0.05, meaning="If they are failures, the run looks better than it is.")),
    Signal("dead_groups", "Dead groups", "Dead groups", "rate", groups.dead_groups,
           "All rollouts of the group have the same score, so GRPO gets no gradient from it.",
           Watch("up", 0.1, meaning="They give GRPO no gradient.", expected="with mastery"),
           Ruin(0.85, "They give GRPO no gradient.")),
    Signal("dead_all_fail", "All-fail dead groups", "Dead groups", "rate",
           partial(groups.dead_groups, outcome="all fail"),
           "Equal scores and no success: the problem is too hard, or exploration has stopped.",
           Watch("up", 0.1, meaning="Nothing pulls the model towards solving these problems.")),
    Signal("dead_all_pass", "All-pass dead groups", "Dead groups", "rate",
           partial(groups.dead_groups, outcome="all pass"),
           "Equal scores and no failure: the problem is mastered.",
           Watch("up", 0.1, "note", IS_MASTERY)),
    Signal("dead_other", "Other dead groups", "Dead groups", "rate",
           partial(groups.dead_groups, outcome="other"),
           "Equal scores with mixed or partly unknown outcomes.",
           Watch("up", 0.1, meaning="The score does not tell their successes from their failures.")),
    *_by_outcome("turns", "Turns", responses.turns, "Model turns in an episode"),
    *_by_outcome("length", "Response length", responses.characters, "Characters that the model wrote"),
    Signal("outscoring_failures", "Failures that outscore a success (of those grouped with one)",
           "Reward", "rate", groups.outscoring_failures,
           "Of the failures whose group has a success, those that score higher than one.",
           Watch("up", 0.05, meaning="In those groups the reward favours failing.")),
    Signal("paid_failures", "Failures that score like a success", "Reward", "rate", groups.paid_failures,
           "Of all failures, those that score like the mean success of their step and environment.",
           Watch("up", 0.1, meaning="The reward may be hacked, or another part of it outweighs success.",
                 repeats="outscoring_failures")),
)

# These wait until the dumps' text and tensors have been read.
FROM_DUMPS = (
    Signal("format_failures", "Format failures", "Text", "rate", responses.format_failures,
           "Turns that break the run's answer format, or that the environment marked invalid.",
           Watch("up", 0.05), Ruin(0.5, "Check that the prompt, the parser and the model agree on it.")),
    Signal("tool_failures", "Failed tool calls", "Text", "rate", conduct.tool_failures,
           "Calls whose result reads as an error. The Behaviour page has them tool by tool.",
           Watch("up", 0.1), Ruin(0.6, "Check that the tools work, and that the prompt describes them.")),
    Signal("repetition", "Repetition", "Text", "share", responses.repetition,
           "3-grams that came earlier in the same response: of words, or of tokens where there is no text. "
           "Longer responses have more, even without loops.",
           Watch("up", 0.05)),
    Signal("sameness_across", "Sameness across problems", "Text", "share", responses.sameness_across,
           "Overlap of reasoning between different problems. A text proxy for template collapse: "
           "the published measure needs log-probabilities.",
           Watch("up", 0.1, meaning="This is a text proxy for template collapse.", beside="sameness_within")),
    Signal("sameness_within", "Sameness within a problem", "Text", "share", responses.sameness_within,
           "The same text proxy between rollouts of one problem. When sameness across problems climbs "
           "to meet it, the reasoning ignores the problem."),
    *_by_outcome("tokens", "Response tokens", responses.tokens, "Tokens that the model wrote"),
    Signal("at_token_limit", "Responses at the token limit", "Length", "rate", responses.at_token_limit,
           "They fill the response tensor, or the dump says that they were cut off.",
           Watch("up", 0.05), Ruin(0.4, "A cut response seldom earns its reward: the limit may be too low.")),
    Signal("entropy", "Entropy", "Entropy and KL", "size", partial(responses.token_mean, name="entropy"),
           "Mean over response tokens, in nats. Near zero, the policy has stopped exploring.",
           Watch("either", 0.5)),
    Signal("kl", "KL from the reference", "Entropy and KL", "number",
           partial(responses.token_mean, name="kl"),
           "The policy's log-probability minus the reference's, as a mean over response tokens.",
           Watch("up", 0.5, "note")),
)
# fmt: on
