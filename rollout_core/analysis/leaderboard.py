"""Checkpoints or methods ranked, with those that cannot be told from the best marked."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from rollout_core import stats
from rollout_core.analysis.comparison import compare_samples, excludes_errors, with_errors_reversed
from rollout_core.analysis.curves import metric_curve
from rollout_core.analysis.env_mix import Mix, mix_difference
from rollout_core.analysis.methods import Side, lasts_of, passed_over, sides_of
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric
from rollout_core.analysis.samples import sample_of
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split
from rollout_core.analysis.stretches import stretch_at
from rollout_core.analysis.summary import Breakdown, Summary, common_k, summaries
from rollout_core.analysis.wording import choice_words, metric_caveat, qualified
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint

Standing = Literal[
    "best",
    "highest overall",  # in place of the best, where another is ahead on shared problems
    "ahead on shared problems",
    "gap may be chance",
    "lower, unproven",
    "below best",
    "not testable",
    "partial",
    "too few seeds",
]
MOST_RANKED = 300  # each costs a test
UNRANKED = ("partial", "too few seeds")

_FEW_PROBLEMS = 20  # with more, an exact test can survive the correction for `MOST_RANKED`


class Rank(NamedTuple):
    summary: Summary
    standing: Standing
    estimate: stats.Estimate | None
    p_value: float | None = None  # against the best, after Holm's correction
    paired: bool | None = None
    plays_others: bool = False  # problems than the best does, or only some of them

    @property
    def checkpoint(self) -> Checkpoint:
        return self.summary.side.name


class Leaderboard(NamedTuple):
    metric: Metric
    k: int
    ranks: list[Rank]  # the best first, and the unranked last
    unlisted: int = 0  # lower than all of these, and not tested
    only_lasts: bool = False
    excludes_errors: bool = False
    # Where it would differ: the board with errors left out or, if they are, counted.
    otherwise: "Leaderboard | None" = None
    held_back: tuple[str, ...] = ()  # says which methods enter an earlier step than some seed has reached
    qualifiers: tuple[str, ...] = ()  # the user's choices, and any caveat
    usual_size: int | None = None  # of its run's other checkpoints, where the best has fewer episodes
    mix: str = ""  # how the best and some other differ in their shares of the environments
    is_reweighted: bool = False  # as in `Comparison`

    @property
    def top(self) -> set[Checkpoint]:
        """A tie with the highest is no tie with one that beats the highest."""
        ahead = {rank.checkpoint for rank in self.ranks if rank.standing == "ahead on shared problems"}
        return ahead or {
            rank.checkpoint for rank in self.ranks if rank.standing in ("best", "gap may be chance")
        }

    @property
    def label(self) -> str:
        """Of the ranked value, for tables that may be read away from the page."""
        return qualified(self.metric.label, *self.qualifiers)


class _Match(NamedTuple):
    p_value: float | None
    behind: bool
    paired: bool
    plays_others: bool
    is_reweighted: bool = False


def leaderboard(catalog: Catalog, scope: Scope, by_method: bool = False, lasts: bool = False) -> Leaderboard:
    """The scope should hold one split. With `lasts`, each run or method enters its last whole checkpoint."""
    by, only, unlisted = Breakdown(by_method), None, 0
    last_sides = lasts_of(sides_of(catalog, scope, by_method=by_method)) if lasts else []
    if lasts:
        only = [member for side in last_sides for member in side.members]
    elif len(scope.checkpoints(catalog)) > MOST_RANKED:
        only, unlisted = _highest(catalog, scope, by_method)
    board = _checked_for_errors(catalog, summaries(catalog, scope, by, only), by, unlisted)
    held_back = tuple(
        line for side in last_sides if len(side.members) > 1 for line in passed_over(catalog, side)
    )
    return board._replace(only_lasts=lasts, held_back=held_back)


def has_earlier_checkpoints(catalog: Catalog, scope: Scope, by_method: bool) -> bool:
    """Whether there is a choice between ranking every checkpoint and ranking the last ones."""
    sides = sides_of(catalog, scope, by_method=by_method)
    return 1 < len(lasts_of(sides)) < len(sides)


def boards_of(catalog: Catalog, rows: Sequence[Summary], by: Breakdown) -> list[Leaderboard]:
    """One for each split and part, since only like may be ranked with like."""
    splits = {run: split for split, own in by_split(catalog, _runs_of(rows)).items() for run in own.runs}
    rivals = defaultdict(list)
    for row in rows:
        rivals[splits[row.side.runs[0]], row.part].append(row)
    return [_checked_for_errors(catalog, members, by) for members in rivals.values()]


def _runs_of(rows: Sequence[Summary]) -> Scope:
    return Scope(tuple(dict.fromkeys(run for row in rows for run in row.side.runs + row.side.lacking)))


def _checked_for_errors(
    catalog: Catalog, rows: Sequence[Summary], by: Breakdown, unlisted: int = 0
) -> Leaderboard:
    board = _ranked(catalog, rows, by, unlisted)
    if not any(row.errors for row in rows):
        return board
    other, wanted = with_errors_reversed(catalog), {(row.side.name, row.part) for row in rows}
    members = [member for row in rows for member in row.side.members]
    again = summaries(other, _runs_of(rows)._replace(envs=rows[0].part.scope.envs), by, members)
    otherwise = _ranked(other, [row for row in again if (row.side.name, row.part) in wanted], by, unlisted)
    differs = board.top != otherwise.top
    return board._replace(excludes_errors=excludes_errors(catalog), otherwise=otherwise if differs else None)


def _ranked(catalog: Catalog, rows: Sequence[Summary], by: Breakdown, unlisted: int) -> Leaderboard:
    metric = SUCCESS if any(row.success for row in rows) else REWARD
    ranks = [Rank(row, _untested(row.side), row.success if metric.is_rate else row.reward) for row in rows]
    ranks.sort(key=_order)
    rivals = [rank for rank in ranks if rank.estimate and rank.standing not in UNRANKED]
    envs = rows[0].part.scope.envs if rows and not by.by_env else ()
    choices = choice_words(catalog, metric, _runs_of(rows)._replace(envs=envs))
    board = Leaderboard(
        metric, common_k(rows), ranks, unlisted, qualifiers=(choices, metric_caveat(catalog, metric))
    )
    if not rivals:
        return board
    best = rivals[0].summary
    matches = _matches(catalog, best, [rank.summary.side for rank in rivals[1:]], metric)
    p_values = {name: match.p_value for name, match in matches.items() if match.p_value is not None}
    adjusted = dict(zip(p_values, stats.against_best(list(p_values.values()), unlisted), strict=True))

    def placed(rank: Rank) -> Rank:
        name = rank.checkpoint
        if name not in matches:
            return rank._replace(standing="best") if rank.summary is best else rank
        if name in adjusted:
            rank = rank._replace(standing=_standing(rank, rivals[0], matches[name], adjusted[name]))
        match = matches[name]
        return rank._replace(p_value=adjusted.get(name), paired=match.paired, plays_others=match.plays_others)

    ranks = list(map(placed, ranks))
    if any(rank.standing == "ahead on shared problems" for rank in ranks):
        ranks[0] = ranks[0]._replace(standing="highest overall")
    usual_size = next(filter(None, map(catalog.shortfalls.get, best.side.members)), None)
    first, *others = (Mix(rank.checkpoint, rank.summary.side.members) for rank in rivals)
    mix = "" if best.part.scope.having else mix_difference(catalog, first, others, best.part.scope.envs)
    is_reweighted = any(match.is_reweighted for match in matches.values())
    return board._replace(ranks=ranks, usual_size=usual_size, mix=mix, is_reweighted=is_reweighted)


def _standing(rank: Rank, best: Rank, match: _Match, p_value: float) -> Standing:
    if p_value < stats.ALPHA:
        return "below best" if match.behind else "ahead on shared problems"
    return "lower, unproven" if _is_plainly_lower(rank, best, match) else "gap may be chance"


def _is_plainly_lower(rank: Rank, best: Rank, match: _Match) -> bool:
    """A test on a few seeds or problems may survive no correction, however wide the gap. That is no tie."""
    by_seed = max(len(each.summary.side.members) for each in (rank, best)) > 1
    few = any(each.estimate and each.estimate.clusters <= _FEW_PROBLEMS for each in (rank, best))
    high, low = rank.estimate and rank.estimate.high, best.estimate and best.estimate.low
    return (by_seed or few) and match.behind and high is not None and low is not None and high < low


def _untested(side: Side) -> Standing:
    if side.partial:
        return "partial"
    return "too few seeds" if len(side.lacking) >= len(side.members) else "not testable"


def _order(rank: Rank) -> tuple[bool, bool, float]:
    return rank.estimate is None, rank.standing in UNRANKED, -rank.estimate.value if rank.estimate else 0


def _highest(catalog: Catalog, scope: Scope, by_method: bool) -> tuple[list[Checkpoint], int]:
    """The checkpoints behind the `MOST_RANKED` highest values, and how many values are lower."""
    for metric in (SUCCESS, REWARD):
        points = metric_curve(catalog, metric, scope, False, by_method).points
        if any(point.estimate for point in points):
            break
    points = sorted(points, key=lambda p: (not p.estimate, p.partial, -p.estimate.value if p.estimate else 0))
    return [member for p in points[:MOST_RANKED] for member in p.members], len(points[MOST_RANKED:])


def _matches(
    catalog: Catalog, best: Summary, rivals: Sequence[Side], metric: Metric
) -> dict[Checkpoint, _Match]:
    """Each is remembered while its dumps, and the best's values, stay as they are."""
    scope = best.part.scope
    sample = functools.partial(sample_of, catalog, source=metric, scope=scope, rate=metric.is_rate)
    first = sample(best.side)
    against = first and first.fingerprint()

    def play(rival: Side) -> _Match:
        second = sample(rival)
        if first is None or second is None:
            return _Match(None, False, False, True)
        comparison = compare_samples(first, second, metric)
        difference, paired = comparison.difference, comparison.paired
        behind = difference.estimate.value < 0
        return _Match(difference.p_value, behind, paired, comparison.plays_others, comparison.is_reweighted)

    def match(rival: Side) -> _Match:
        if scope.having:  # a field's codes last no longer than the catalog
            return play(rival)
        own, *others = (stretch_at(catalog, member) for member in rival.members)
        question = _matches, rival.members, metric, scope.envs
        return own.remembered_with(others, question, against, lambda: play(rival))

    return {rival.name: match(rival) for rival in rivals}
