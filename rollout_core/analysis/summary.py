"""The table of checkpoints that `summary` prints."""

from typing import Any

from rollout_core.analysis.curves import Tally, tallies
from rollout_core.analysis.passes import BEST_AT_K, PASS_AT_K, PASS_HAT_K, pass_values, usual_group_size
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.formats.ragen_inference import recorded_rates


def summarize(catalog: Catalog, scope: Scope = EVERYTHING, *, by_env: bool = False) -> list[dict[str, Any]]:
    columns = catalog.columns
    measured = (columns.success, columns.reward, columns.score, columns.turns)
    return [
        _row(catalog, *cells)
        for cells in zip(
            *(tallies(catalog, values, scope, by_env=by_env) for values in measured), strict=True
        )
    ]


def _row(catalog: Catalog, success: Tally, reward: Tally, score: Tally, turns: Tally) -> dict[str, Any]:
    rate, mean_reward = success.estimate(rate=True), reward.estimate(rate=False)
    dumps = catalog.dumps_at(success.checkpoint)
    recorded = recorded_rates(dumps[0].info.metrics) if len(dumps) == 1 else {}
    return {
        "run": success.checkpoint.run,
        "step": success.checkpoint.step,
        "env": success.env,
        "episodes": success.episodes,
        "unknown": success.unknown,
        "success_rate": rate and rate.value,
        "stderr": rate and rate.stderr,
        "ci_low": rate and rate.low,
        "ci_high": rate and rate.high,
        "mean_reward": mean_reward and mean_reward.value,
        "reward_ci_low": mean_reward and mean_reward.low,
        "reward_ci_high": mean_reward and mean_reward.high,
        "mean_score": mean_of(score),
        "mean_turns": mean_of(turns),
        "group_size": usual_group_size(success) or None,
        "pass_at_k": _by_k(success, PASS_AT_K),
        "pass_hat_k": _by_k(success, PASS_HAT_K),
        "best_at_k": _by_k(success, BEST_AT_K),
        "recorded_success_rates": {
            env: value for env, value in recorded.items() if success.env in (None, env)
        },
        "rows_skipped": catalog.rows_skipped(success.checkpoint),
    }


def mean_of(tally: Tally) -> float | None:
    count = tally.counts.sum()
    return float(tally.totals.sum() / count) if count else None


def _by_k(tally: Tally, measure: str) -> dict[str, float]:
    return {str(k): value for k, value in pass_values(tally, measure).items()}
