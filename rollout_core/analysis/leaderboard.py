"""Checkpoints or methods ranked, with those that cannot be told from the best marked."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from rollout_core import stats
from rollout_core.analysis.comparison import compare_samples, excludes_errors, with_errors_reversed
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.methods import Side
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric, values_of
from rollout_core.analysis.samples import Sample, sample_of
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split
from rollout_core.analysis.summary import Breakdown, Summary, common_k, only_lasts, summaries
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint

Standing = Literal["best", "tied with best", "below best", "not testable", "partial", "too few seeds"]
UNRANKED = ("partial", "too few seeds")
AT_THE_TOP = ("best", "tied with best")


class Rank(NamedTuple):
    summary: Summary
    standing: Standing
    estimate: stats.Estimate | None
    p_value: float | None = None  # against the best, after Holm's correction
    paired: bool | None = None

    @property
    def checkpoint(self) -> Checkpoint:
        return self.summary.side.name


class Leaderboard(NamedTuple):
    metric: Metric
    k: int
    ranks: list[Rank]  # the best first, and the unranked last
    excludes_errors: bool = False
    # Where it would differ: the board with errors left out or, if they are, counted.
    otherwise: "Leaderboard | None" = None


class _Match(NamedTuple):
    p_value: float | None
    behind: bool
    paired: bool


def leaderboard(catalog: Catalog, scope: Scope, by_method: bool = False, lasts: bool = False) -> Leaderboard:
    """The scope should hold one split. With `lasts`, each run or method enters its last whole checkpoint."""
    by = Breakdown(by_method)
    rows = summaries(catalog, scope, by)
    return _checked_for_errors(catalog, only_lasts(rows) if lasts else rows, by)


def boards_of(catalog: Catalog, rows: Sequence[Summary], by: Breakdown) -> list[Leaderboard]:
    """One for each split and part, since only like may be ranked with like."""
    splits = {run: split for split, own in by_split(catalog, _runs_of(rows)).items() for run in own.runs}
    rivals = defaultdict(list)
    for row in rows:
        rivals[splits[row.side.runs[0]], row.part].append(row)
    return [_checked_for_errors(catalog, members, by) for members in rivals.values()]


def _runs_of(rows: Sequence[Summary]) -> Scope:
    return Scope(tuple(dict.fromkeys(run for row in rows for run in row.side.runs + row.side.lacking)))


def _checked_for_errors(catalog: Catalog, rows: Sequence[Summary], by: Breakdown) -> Leaderboard:
    board = _ranked(catalog, rows)
    if not any(row.errors for row in rows):
        return board
    other, wanted = with_errors_reversed(catalog), {(row.side.name, row.part) for row in rows}
    again = summaries(other, _runs_of(rows)._replace(envs=rows[0].part.scope.envs), by)
    otherwise = _ranked(other, [row for row in again if (row.side.name, row.part) in wanted])
    differs = _top(board) != _top(otherwise)
    return board._replace(excludes_errors=excludes_errors(catalog), otherwise=otherwise if differs else None)


def _ranked(catalog: Catalog, rows: Sequence[Summary]) -> Leaderboard:
    metric = SUCCESS if any(row.success for row in rows) else REWARD
    ranks = [Rank(row, _untested(row.side), row.success if metric.is_rate else row.reward) for row in rows]
    ranks.sort(key=_order)
    rivals = [rank for rank in ranks if rank.estimate and rank.standing not in UNRANKED]
    if not rivals:
        return Leaderboard(metric, common_k(rows), ranks)
    best = rivals[0].summary
    matches = {
        rank.checkpoint: _match(catalog, best.side, rank.summary.side, metric, best.part.scope)
        for rank in rivals[1:]
    }
    p_values = {name: match.p_value for name, match in matches.items() if match.p_value is not None}
    adjusted = dict(zip(p_values, stats.against_best(list(p_values.values())), strict=True))

    def placed(rank: Rank) -> Rank:
        name = rank.checkpoint
        if name not in matches:
            return rank._replace(standing="best") if rank.summary is best else rank
        if name in adjusted:
            # On the problems they share, a checkpoint with the lower overall rate may well be ahead.
            behind = adjusted[name] < stats.ALPHA and matches[name].behind
            rank = rank._replace(standing="below best" if behind else "tied with best")
        return rank._replace(p_value=adjusted.get(name), paired=matches[name].paired)

    return Leaderboard(metric, common_k(rows), list(map(placed, ranks)))


def _untested(side: Side) -> Standing:
    if side.partial:
        return "partial"
    return "too few seeds" if len(side.lacking) >= len(side.members) else "not testable"


def _order(rank: Rank) -> tuple[bool, bool, float]:
    return rank.estimate is None, rank.standing in UNRANKED, -rank.estimate.value if rank.estimate else 0


def _top(board: Leaderboard) -> set[Checkpoint]:
    return {rank.checkpoint for rank in board.ranks if rank.standing in AT_THE_TOP}


@per_catalog(kept=2**15)
def _match(catalog: Catalog, best: Side, rival: Side, metric: Metric, scope: Scope) -> _Match:
    first = _best_sample(catalog, best, metric, scope)
    second = sample_of(catalog, rival, values_of(catalog, metric), scope, rate=metric.is_rate)
    if first is None or second is None:
        return _Match(None, False, False)
    comparison = compare_samples(first, second, metric)
    return _Match(comparison.difference.p_value, comparison.difference.estimate.value < 0, comparison.paired)


@per_catalog(kept=1)
def _best_sample(catalog: Catalog, best: Side, metric: Metric, scope: Scope) -> Sample | None:
    return sample_of(catalog, best, values_of(catalog, metric), scope, rate=metric.is_rate)
