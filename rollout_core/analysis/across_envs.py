"""One figure for a method over several environments, each of which weighs the same."""

from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.cells import cells_of
from rollout_core.analysis.methods import Side, lasts_of, sides_of
from rollout_core.analysis.metrics import Metric, sums_of
from rollout_core.analysis.scope import Scope, env_label
from rollout_core.catalog.catalog import Catalog
from rollout_core.stats.aggregates import Aggregates, aggregates, probability_of_improvement

BOOTSTRAP_CAVEAT = (
    "Each environment weighs the same. These intervals come from a stratified bootstrap over seeds, as in "
    "rliable. They run narrow with fewer than about ten seeds, so the verdict comes from the test on seeds."
)

EnvScores = dict[str, list[float]]  # by environment, a value for each seed


class AcrossEnvs(NamedTuple):
    envs: list[str]  # those that every seed of both sides played
    a: Aggregates
    b: Aggregates
    improvement: stats.Estimate  # the probability that B beats A


def env_scores(catalog: Catalog, side: Side, metric: Metric, scope: Scope) -> EnvScores:
    """For the environments in which every seed has a value."""
    cells, moments = cells_of(catalog, None), sums_of(catalog, metric, None).moments
    scores: EnvScores = {}
    for member in side.members:
        code = catalog.code_of(member)
        for cell in range(*np.searchsorted(cells.checkpoint, [code, code + 1])):
            env = env_label(catalog.envs[cells.env[cell]])
            if moments.size[cell] and (not scope.envs or env in scope.envs):
                scores.setdefault(env, []).append(float(moments.total[cell] / moments.size[cell]))
    return {env: values for env, values in scores.items() if len(values) == len(side.members)}


def aggregated(scores: EnvScores) -> Aggregates | None:
    """None with fewer than two environments."""
    if len(scores) < 2:
        return None
    return aggregates(_matrix(scores, sorted(scores)), np.random.default_rng(0))


def across_envs(a: EnvScores, b: EnvScores) -> AcrossEnvs | None:
    envs = sorted(a.keys() & b.keys())
    first, second = (aggregated({env: scores[env] for env in envs}) for scores in (a, b))
    if first is None or second is None:
        return None
    improvement = probability_of_improvement(_matrix(a, envs), _matrix(b, envs), np.random.default_rng(0))
    return AcrossEnvs(envs, first, second, improvement)


def methods_across_envs(
    catalog: Catalog, metric: Metric, scope: Scope
) -> tuple[list[str], dict[Side, Aggregates]]:
    """The environments that all methods with seeds played, and each one's figures at its last checkpoint."""
    lasts = [side for side in lasts_of(sides_of(catalog, scope, by_method=True)) if len(side.members) > 1]
    scores = {side: env_scores(catalog, side, metric, scope) for side in lasts}
    envs = sorted(set.intersection(*map(set, scores.values()))) if scores else []
    figures = {side: aggregated({env: own[env] for env in envs}) for side, own in scores.items()}
    return envs, {side: each for side, each in figures.items() if each}


def _matrix(scores: EnvScores, envs: list[str]) -> stats.Floats:
    return np.array([scores[env] for env in envs]).T
