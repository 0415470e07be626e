"""Checkpoints ranked, with those that cannot be told from the best marked."""

from typing import Literal, NamedTuple

from rollout_core import stats
from rollout_core.analysis.comparison import compare_samples, sample_of
from rollout_core.analysis.curves import tallies
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric, values_of
from rollout_core.analysis.passes import PASS_AT_K, pass_value, usual_group_size
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.summary import mean_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint

Standing = Literal["best", "tied with best", "below best", "not testable"]


class Rank(NamedTuple):
    checkpoint: Checkpoint
    standing: Standing
    estimate: stats.Estimate | None
    p_value: float | None  # against the best, after Holm's correction
    paired: bool | None
    episodes: int
    unknown: int
    rows_skipped: int
    pass_at_k: float | None
    mean_reward: float | None
    mean_turns: float | None


class Leaderboard(NamedTuple):
    metric: Metric
    k: int  # the largest that every checkpoint's usual group allows
    ranks: list[Rank]


def leaderboard(catalog: Catalog, scope: Scope) -> Leaderboard:
    columns = catalog.columns
    successes, rewards, turns = (
        list(tallies(catalog, values, scope)) for values in (columns.success, columns.reward, columns.turns)
    )
    metric = SUCCESS if any(tally.counts.any() for tally in successes) else REWARD
    values = values_of(catalog, metric)
    samples = [
        sample_of(catalog, tally.checkpoint, values, scope, rate=metric.is_rate) for tally in successes
    ]
    best = max(filter(None, samples), key=lambda sample: sample.estimate.value, default=None)
    tests = {
        sample.checkpoint: compare_samples(best, sample, metric)
        for sample in samples
        if sample and best and sample is not best
    }
    p_values = {
        name: test.difference.p_value for name, test in tests.items() if test.difference.p_value is not None
    }
    adjusted = dict(zip(p_values, stats.against_best(list(p_values.values())), strict=True))
    k = min(filter(None, map(usual_group_size, successes)), default=1)
    ranks = []
    for success, reward, turn, sample in zip(successes, rewards, turns, samples, strict=True):
        checkpoint = success.checkpoint
        standing: Standing = "best" if sample and sample is best else "not testable"
        if checkpoint in adjusted:
            # On the problems they share, a checkpoint with the lower overall rate may well be ahead.
            behind = adjusted[checkpoint] < stats.ALPHA and tests[checkpoint].difference.estimate.value < 0
            standing = "below best" if behind else "tied with best"
        ranks.append(
            Rank(
                checkpoint,
                standing,
                sample and sample.estimate,
                adjusted.get(checkpoint),
                tests[checkpoint].paired if checkpoint in tests else None,
                success.episodes,
                success.unknown,
                catalog.rows_skipped(checkpoint),
                pass_value(success, PASS_AT_K, k),
                mean_of(reward),
                mean_of(turn),
            )
        )
    ranks.sort(key=lambda rank: (rank.estimate is None, -(rank.estimate.value if rank.estimate else 0)))
    return Leaderboard(metric, k, ranks)
