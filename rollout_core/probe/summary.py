"""The statistics of one probe. Episodes with an error are counted apart and enter no mean."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import NamedTuple

from rollout_core.probe.record import Record
from rollout_core.stats import clustered_rate, independent_rate, mixed_group_chance, pass_at_k, pass_hat_k
from rollout_core.text import UNKNOWN, percent

BINS = 10
_SAME_REWARD = 1e-9


class Outcome(NamedTuple):
    """What the statistics need of a record, which is far smaller than its conversation."""

    seed: int
    success: bool | None
    reward: float | None
    turns: int
    reason: str | None
    error: str | None
    cut: bool = False
    dropped_context: bool = False

    @classmethod
    def of(cls, record: Record) -> "Outcome":
        ending = (record.success, record.reward, len(record.turns), record.reason, record.error)
        return cls(record.problem.seed, *ending, record.cut, record.dropped_context)


@dataclass(frozen=True, kw_only=True)
class ProbeSummary:
    """Its fields, but for `n_unjudged` and `groups`, are the JSON keys of `rollout-lens probe`."""

    env_id: str
    difficulty: int
    policy: str
    n_episodes: int
    n_errors: int
    n_unjudged: int  # ended without an error, and without the environment's verdict
    n_missing: int  # planned, and not played to an end
    n_cut: int  # ended without an error, and had a reply that reached the length limit
    n_dropped_context: int
    success_rate: float | None
    ci_low: float | None
    ci_high: float | None
    mean_reward: float | None
    std_reward: float | None  # of the population
    min_reward: float | None
    max_reward: float | None
    mean_turns: float | None
    rewards: list[float | None]
    reward_histogram: list[int]
    reward_bin_edges: list[float]
    reasons: dict[str, int]
    errors: list[dict[str, object]]
    # A group is a problem with all its rollouts judged. With one rollout there are none.
    rollouts: int
    n_groups: int
    mixed_share: float | None  # of groups that hold a success and a failure
    gradient_share: float | None  # of groups whose rewards differ
    gradient_ci_low: float | None
    gradient_ci_high: float | None
    groups: list[int]  # the successes in each

    @property
    def of_a_model(self) -> bool:
        return self.policy.startswith("model ")

    @property
    def is_incomplete(self) -> bool:
        return bool(self.n_errors or self.n_unjudged or self.n_missing)

    @property
    def has_graded_rewards(self) -> bool:
        """Whether there are more different rewards than different outcomes."""
        outcomes = 2 if self.success_rate not in (None, 0, 1) else 1
        return len({round(reward, 9) for reward in self.rewards if reward is not None}) > outcomes

    @property
    def n_judged(self) -> int:
        return self.n_episodes - self.n_errors - self.n_unjudged

    @property
    def n_problems(self) -> int:
        return math.ceil(self.n_episodes / self.rollouts)

    @property
    def has_most_groups(self) -> bool:
        """If errors broke up most groups, the few whole ones are no measure of the rest."""
        return bool(self.groups) and 2 * self.n_groups >= self.n_problems

    def measures(self, group_size: int) -> bool:
        return self.has_most_groups and group_size <= self.rollouts

    def mixed_at(self, group_size: int) -> float | None:
        """The share of groups of this size that are mixed: measured if it can be, else estimated."""
        if self.measures(group_size):
            counts = (self.groups, [self.rollouts] * len(self.groups), group_size)
            return float((pass_at_k(*counts) - pass_hat_k(*counts)).mean())
        if self.has_most_groups:
            rate = fmean(self.groups) / self.rollouts
            return _mixed_in_larger_groups(rate, self.mixed_at(2) or 0.0, group_size)
        return None if self.success_rate is None else mixed_group_chance(self.success_rate, group_size)

    @property
    def interval_text(self) -> str:
        return UNKNOWN if self.ci_low is None else f"{percent(self.ci_low)} to {percent(self.ci_high)}"


def summarize(
    env_id: str, difficulty: int, policy: str, outcomes: Sequence[Outcome], planned: int | None = None
) -> ProbeSummary:
    finished = [outcome for outcome in outcomes if not outcome.error]
    rewards = [outcome.reward for outcome in finished if outcome.reward is not None]
    judged: dict[int, list[Outcome]] = defaultdict(list)
    for outcome in finished:
        if outcome.success is not None:
            judged[outcome.seed].append(outcome)
    # The rollouts of one problem are alike, so the interval counts problems.
    sizes = list(map(len, judged.values()))
    rate = clustered_rate(list(map(_successes, judged.values())), sizes)
    rollouts = max(Counter(outcome.seed for outcome in outcomes).values(), default=1)
    groups = [own for own in judged.values() if len(own) == rollouts > 1]
    successes = list(map(_successes, groups))
    gradient = independent_rate(sum(map(_rewards_differ, groups)), len(groups))
    edges = bin_edges(rewards)
    return ProbeSummary(
        env_id=env_id,
        difficulty=difficulty,
        policy=policy,
        n_episodes=len(outcomes),
        n_errors=len(outcomes) - len(finished),
        n_unjudged=len(finished) - sum(sizes),
        n_missing=max((planned or 0) - len(outcomes), 0),
        n_cut=sum(outcome.cut for outcome in finished),
        n_dropped_context=sum(outcome.dropped_context for outcome in finished),
        success_rate=rate.value if rate else None,
        ci_low=rate.low if rate else None,
        ci_high=rate.high if rate else None,
        mean_reward=fmean(rewards) if rewards else None,
        std_reward=pstdev(rewards) if rewards else None,
        min_reward=min(rewards, default=None),
        max_reward=max(rewards, default=None),
        mean_turns=fmean(outcome.turns for outcome in finished) if finished else None,
        rewards=[outcome.reward for outcome in outcomes],
        reward_histogram=histogram(rewards, edges),
        reward_bin_edges=edges,
        reasons=dict(Counter(outcome.reason for outcome in finished if outcome.reason).most_common()),
        errors=[{"seed": outcome.seed, "error": outcome.error} for outcome in outcomes if outcome.error],
        rollouts=rollouts,
        n_groups=len(groups),
        mixed_share=fmean(0 < count < rollouts for count in successes) if groups else None,
        gradient_share=gradient.value if gradient else None,
        gradient_ci_low=gradient.low if gradient else None,
        gradient_ci_high=gradient.high if gradient else None,
        groups=successes,
    )


def _mixed_in_larger_groups(rate: float, mixed_pairs: float, group_size: int) -> float:
    """By a beta-binomial in which two rollouts of a problem differ as often as was measured."""
    if not mixed_pairs:
        return 0.0
    likeness = max(1 - mixed_pairs / (2 * rate * (1 - rate)), 0.0)
    spread = likeness / (1 - likeness)

    def all_alike(chance: float) -> float:
        return math.prod((chance + seen * spread) / (1 + seen * spread) for seen in range(group_size))

    return 1 - all_alike(rate) - all_alike(1 - rate)


def _successes(group: Sequence[Outcome]) -> int:
    return sum(outcome.success is True for outcome in group)


def _rewards_differ(group: Sequence[Outcome]) -> bool:
    rewards = [outcome.reward or 0.0 for outcome in group]
    return max(rewards) - min(rewards) > _SAME_REWARD


def bin_edges(rewards: Sequence[float]) -> list[float]:
    """Equal bins over −1 to 1, widened to whole numbers where a reward lies outside."""
    rounded = [round(reward, 9) for reward in rewards]
    low, high = math.floor(min([-1, *rounded])), math.ceil(max([1, *rounded]))
    return [(low * (BINS - step) + high * step) / BINS for step in range(BINS + 1)]


def histogram(rewards: Sequence[float], edges: Sequence[float]) -> list[int]:
    """A bin holds its lower edge; the last holds both."""
    counts = Counter(bisect_right(edges[1:-1], round(reward, 9)) for reward in rewards)
    return [counts[position] for position in range(BINS)]
