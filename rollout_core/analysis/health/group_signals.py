"""Signals from the scores and outcomes within each group."""

from typing import Literal

import numpy as np

from rollout_core.analysis.health.evidence import Evidence, Groups
from rollout_core.analysis.health.signal import Values
from rollout_core.catalog.codes import Floats, Ints, Mask, combine

_EQUAL_WITHIN = 1e-6


def success(evidence: Evidence) -> Values:
    values = evidence.columns.success
    return Values(values, np.where(values == 0, 1.0, np.nan), "Failed")


def reward(evidence: Evidence) -> Values:
    return Values(np.where(evidence.unjudged, evidence.columns.reward, np.nan))


def unsolved_groups(evidence: Evidence) -> Values:
    groups = evidence.judged_groups
    return _flagged(evidence, groups, (groups.reduce(np.add, evidence.columns.success) == 0).astype(float))


def solved_groups(evidence: Evidence) -> Values:
    groups = evidence.judged_groups
    wins = groups.reduce(np.add, evidence.columns.success)
    return _flagged(evidence, groups, (wins == groups.sizes).astype(float))


def dead_groups(
    evidence: Evidence, outcome: Literal["all fail", "all pass", "other"] | None = None
) -> Values:
    groups, columns = evidence.scored_groups, evidence.columns
    dead = (
        groups.reduce(np.maximum, columns.score) - groups.reduce(np.minimum, columns.score) <= _EQUAL_WITHIN
    )
    if outcome is None:
        return _flagged(evidence, groups, dead.astype(float))
    wins = groups.reduce(np.add, columns.success)  # NaN if any outcome is unknown, which makes it "other"
    all_fail, all_pass = wins == 0, wins == groups.sizes
    chosen = {"all fail": all_fail, "all pass": all_pass, "other": ~all_fail & ~all_pass}[outcome]
    unjudged = evidence.unjudged[groups.ids[groups.starts]]
    return _flagged(evidence, groups, np.where(unjudged, np.nan, dead & chosen))


def reward_spread(evidence: Evidence) -> Values:
    groups, score = evidence.scored_groups, evidence.columns.score
    deviations = score - groups.to_members(groups.reduce(np.add, score) / groups.sizes, len(score))
    spread = np.sqrt(groups.reduce(np.add, deviations**2) / (groups.sizes - 1))
    return _per_group(evidence, groups, spread.round(12).astype(float))._replace(
        label="Spread of its group's scores"
    )


def outscoring_failures(evidence: Evidence) -> Values:
    groups, columns = evidence.scored_groups, evidence.columns
    lowest_success = groups.reduce(np.fmin, np.where(columns.success == 1, columns.score, np.nan))
    lead = columns.score - groups.to_members(lowest_success, len(columns.score))
    lead[columns.success != 0] = np.nan
    ahead = lead > _EQUAL_WITHIN
    return Values(
        np.where(np.isnan(lead), np.nan, ahead),
        np.where(ahead, lead, np.nan),
        "Lead over a success of its group",
    )


def paid_failures(evidence: Evidence) -> Values:
    """Needs no groups. A run in which no failure ever scores so well has no such signal."""
    columns, runs = evidence.columns, evidence.run
    won = (columns.success == 1) & ~np.isnan(columns.score)

    def mean_over(chosen: Mask, values: Floats, part: Ints) -> Floats:
        task = combine(part, columns.env)
        counts = np.bincount(task, chosen)
        means: Floats = np.bincount(task, np.where(chosen, values, 0)) / np.where(counts, counts, np.nan)
        return means[task]

    now, ever = (mean_over(won, columns.score, part) for part in (columns.checkpoint, runs))
    margin = np.where(columns.success == 0, columns.score - np.where(np.isnan(now), ever, now), np.nan)
    # A judge may inflate all scores. A reward for the format does too, but leaves failures as far behind.
    caught_up = (columns.score >= ever) & (margin > mean_over(~np.isnan(margin), margin, runs) / 2)
    paid = (margin >= -_EQUAL_WITHIN) | caught_up
    applies = ~np.isnan(margin) & (np.bincount(runs, paid) > 0)[runs]
    return Values(
        np.where(applies, paid, np.nan), np.where(paid, columns.score, np.nan), "Score of the failure"
    )


def _per_group(evidence: Evidence, groups: Groups, values: Floats) -> Values:
    """A group's first rollout carries its value, so that large and small groups count alike."""
    members = groups.to_members(values, len(evidence.catalog))
    firsts = np.full(len(members), np.nan)
    firsts[groups.ids[groups.starts]] = values
    return Values(firsts, members, covered=~np.isnan(members))


def _flagged(evidence: Evidence, groups: Groups, flags: Floats) -> Values:
    values = _per_group(evidence, groups, flags)
    return values._replace(behind=np.where(values.behind == 1, 1.0, np.nan))
