"""Whether training rewards a habit: do the episodes with it outscore the others of their own group?"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.behaviour.contrast import LEFT_UNEXPLAINED, NEITHER, A, B
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.catalog.codes import NONE, Floats, Ints, Mask
from rollout_core.stats.student import t_test

CLEAR = 0.01  # a p-value; stricter than usual, since every row is tested

_FEWEST_PROBLEMS = 3
_MOST_ENVS = 24  # each costs a pass for every row
_NEARLY_ALL = 0.8
_APART_FROM_LENGTH = 0.1  # of a habit's variance; with less, it is length by another name
_ROUNDING = 1e-9


class Lead(NamedTuple):
    """Of the episodes with a habit over those without, as a mean over the groups that have both."""

    size: float
    margin: float  # half of its 95% interval
    p_value: float
    groups: int

    @property
    def direction(self) -> int:
        """0 unless it is clear."""
        return 0 if self.p_value >= CLEAR else 1 if self.size > 0 else -1


class Payoff(NamedTuple):
    score: Lead | None  # None with too few such groups
    success: Lead | None
    of_whole_run: bool  # the groups are also from checkpoints on neither side
    overall: Lead | None = None  # in score, where the groups are B's alone because the whole run's differs
    unlike_envs: Sequence[tuple[str, Lead]] = ()  # those whose own lead in score is clear, and disagrees
    among_few: Lead | None = None  # in score and in B, where that is less, but nearly all have the habit
    by_length: bool = False  # most of the lead in score is gone at equal length

    @property
    def is_rewarded(self) -> bool:
        return self.score is not None and self.score.direction > 0

    @property
    def is_unearned(self) -> bool:
        """Rewarded, although it brings no clear gain in success."""
        return self.is_rewarded and self.success is not None and self.success.direction <= 0


def payoffs_of(panel: Panel, values: Floats) -> list[Payoff]:
    """As `panel.lines`: B's comes last. Two runs may reward a habit unalike, so their groups never mix.

    A habit that was learned is common to whole groups by the end, so there every checkpoint counts.
    """
    if len(panel.lines) > 1:
        return [_payoff(panel, values, panel.side == side, of_whole_run=False) for side in (A, B)]
    at_a_side = np.isin(panel.checkpoint, np.unique(panel.checkpoint[panel.side != NEITHER]))
    counted = at_a_side | panel.question.over_time
    beyond = counted & ~at_a_side & ~np.isnan(values) & (panel.group != NONE)
    payoff = _payoff(panel, values, counted, of_whole_run=bool(beyond.any()))
    if panel.question.over_time:
        late = _payoff(panel, values, panel.side == B, of_whole_run=False)
        if late.score and payoff.score and _disagree(late.score, payoff.score):
            # The last few without a habit often have a variant of it, which is paid alike.
            if not late.score.direction and _nearly_all_have_it(values[panel.side == B]):
                return [payoff._replace(among_few=late.score)]
            return [late._replace(overall=payoff.score)]
    return [payoff]


def _nearly_all_have_it(values: Floats) -> bool:
    return bool(np.sum(values == 1) >= _NEARLY_ALL * np.sum(~np.isnan(values)))


def _disagree(first: Lead | None, second: Lead | None) -> bool:
    """As they do where a grader was repaired, or a hack began to pay."""
    if first is None or second is None or first.direction == second.direction:
        return False
    return abs(first.size - second.size) > first.margin + second.margin


def _payoff(panel: Panel, values: Floats, counted: Mask, *, of_whole_run: bool) -> Payoff:
    """Where the values are no yes or no, to have the habit is to lie above the group's mean."""
    known = np.flatnonzero(~np.isnan(values) & (panel.group != NONE) & counted)
    scored, judged = (known[~np.isnan(outcome[known])] for outcome in (panel.score, panel.success))
    score, success = (
        _lead(values[own], outcome[own], panel.group[own], panel.problem[own])
        for own, outcome in ((scored, panel.score), (judged, panel.success))
    )
    unlike = [(env, lead) for env, lead in _clear_in_envs(panel, values, scored) if _disagree(lead, score)]
    by_length = bool(score and score.direction) and _is_by_length(panel, values, scored)
    return Payoff(score, success, of_whole_run, unlike_envs=unlike, by_length=by_length)


def _is_by_length(panel: Panel, values: Floats, scored: Ints) -> bool:
    """By the habit's slope within groups at equal success, with and without length beside it.

    Success must be held equal, or a hack that is shorter than the honest failures passes for mere brevity.
    """
    own = scored[~np.isnan(panel.length[scored])]
    group = panel.group[own]
    habit, length, success, score = (
        each - _group_means(each, group)
        for each in (values[own], panel.length[own], np.nan_to_num(panel.success[own]), panel.score[own])
    )
    direction = np.sign(habit @ score)
    habit, length = _without(habit, success), _without(length, success)
    apart = _without(habit, length)
    if apart @ apart <= _APART_FROM_LENGTH * (habit @ habit):
        return False
    alone, beside = (direction * (each @ score) / (each @ each) for each in (habit, apart))
    return bool(alone > _ROUNDING and beside < LEFT_UNEXPLAINED * alone)


def _group_means(values: Floats, group: Ints) -> Floats:
    means: Floats = np.bincount(group, values)[group] / np.bincount(group)[group]
    return means


def _without(values: Floats, other: Floats) -> Floats:
    """What least squares leaves of the values."""
    return values - other * (values @ other) / (other @ other) if other.any() else values


def _clear_in_envs(panel: Panel, values: Floats, scored: Ints) -> Iterator[tuple[str, Lead]]:
    """Each environment has a grader of its own."""
    env = panel.env[scored]
    envs = np.flatnonzero(np.bincount(env))
    for code in envs if 1 < len(envs) <= _MOST_ENVS else ():
        own = scored[env == code]
        lead = _lead(values[own], panel.score[own], panel.group[own], panel.problem[own])
        if lead and lead.p_value * len(envs) < CLEAR:
            yield panel.env_at(int(own[0])), lead


def _lead(values: Floats, outcome: Floats, group: Ints, problem: Ints) -> Lead | None:
    sizes = np.bincount(group)
    means = _group_means(values, group)
    has = values > means + _ROUNDING * np.abs(means)
    holders = np.bincount(group, has)
    mixed = np.flatnonzero((holders > 0) & (holders < sizes))
    problem_of_group = np.zeros(len(sizes), np.int64)
    problem_of_group[group] = problem
    deviations = outcome - _group_means(outcome, group)
    spread = 1 / holders[mixed] + 1 / (sizes - holders)[mixed]
    leads = np.bincount(group, deviations * has)[mixed] * spread
    owner = problem_of_group[mixed]
    estimate = stats.clustered_mean(np.bincount(owner, leads), np.bincount(owner))
    if estimate is None or estimate.clusters < _FEWEST_PROBLEMS:
        return None
    # If the habit fell to a group's episodes at random, the leads would vary this much.
    by_chance = math.sqrt(np.sum(np.bincount(group, deviations**2)[mixed] / (sizes[mixed] - 1) * spread))
    error, freedom = max(estimate.stderr or 0, by_chance / len(mixed)), estimate.clusters - 1
    if error <= _ROUNDING * np.abs(outcome).max():
        return Lead(0.0, 0.0, 1.0, len(mixed))
    return Lead(
        estimate.value, stats.t_quantile(freedom) * error, t_test(estimate.value, error, freedom), len(mixed)
    )
