"""The statistics of one probe. Episodes with an error are counted apart and enter no mean."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import NamedTuple

from rollout_core.probe.record import Record
from rollout_core.stats import independent_rate
from rollout_core.text import UNKNOWN, count_of, percent

BINS = 10


class Outcome(NamedTuple):
    """What the statistics need of a record, which is far smaller than its conversation."""

    seed: int
    success: bool | None
    reward: float | None
    turns: int
    reason: str | None
    error: str | None

    @classmethod
    def of(cls, record: Record) -> "Outcome":
        return cls(
            record.problem.seed, record.success, record.reward, len(record.turns), record.reason, record.error
        )


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Its fields, but for `n_unjudged`, are the JSON keys of `rollout-lens probe`."""

    env_id: str
    difficulty: int
    policy: str
    n_episodes: int
    n_errors: int
    n_unjudged: int  # ended without an error, and without the environment's verdict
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

    @property
    def interval_text(self) -> str:
        return UNKNOWN if self.ci_low is None else f"{percent(self.ci_low)} to {percent(self.ci_high)}"


def unjudged_warning(summaries: Sequence[Summary]) -> str:
    """An environment that reports only its wins would otherwise pass for one that is always won."""
    count = sum(summary.n_unjudged for summary in summaries)
    envs = ", ".join(dict.fromkeys(summary.env_id for summary in summaries if summary.n_unjudged))
    if not count:
        return ""
    return (
        f"{envs}: {count_of(count, 'episode')} ended without success set to true or false, "
        "and success rates leave those out."
    )


def summarize(env_id: str, difficulty: int, policy: str, outcomes: Sequence[Outcome]) -> Summary:
    finished = [outcome for outcome in outcomes if not outcome.error]
    rewards = [outcome.reward for outcome in finished if outcome.reward is not None]
    verdicts = [outcome.success for outcome in finished if outcome.success is not None]
    rate = independent_rate(sum(verdicts), len(verdicts))
    edges = bin_edges(rewards)
    return Summary(
        env_id=env_id,
        difficulty=difficulty,
        policy=policy,
        n_episodes=len(outcomes),
        n_errors=len(outcomes) - len(finished),
        n_unjudged=len(finished) - len(verdicts),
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
    )


def bin_edges(rewards: Sequence[float]) -> list[float]:
    """Equal bins over −1 to 1, widened to whole numbers where a reward lies outside."""
    rounded = [round(reward, 9) for reward in rewards]
    low, high = math.floor(min([-1, *rounded])), math.ceil(max([1, *rounded]))
    return [(low * (BINS - step) + high * step) / BINS for step in range(BINS + 1)]


def histogram(rewards: Sequence[float], edges: Sequence[float]) -> list[int]:
    """A bin holds its lower edge; the last holds both."""
    counts = Counter(bisect_right(edges[1:-1], round(reward, 9)) for reward in rewards)
    return [counts[position] for position in range(BINS)]
