"""Signals from what the model wrote."""

from typing import Literal

import numpy as np

from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.signal import Values
from rollout_core.catalog.codes import Floats, Mask, any_in_each

Outcome = Literal["episodes", "successes", "failures"]


def format_failures(evidence: Evidence) -> Values:
    failed, judged, _ = evidence.verdicts
    share = failed / np.where(judged > 0, judged, np.nan)
    return Values(share, np.where(failed > 0, share, np.nan), "Share of turns in a wrong format", judged)


def repetition(evidence: Evidence) -> Values:
    return Values(evidence.measures.numbers["repetition"])


def sameness_within(evidence: Evidence) -> Values:
    return Values(evidence.measures.numbers["within"])


def sameness_across(evidence: Evidence) -> Values:
    """Each pair is shared by two clusters, so the mean varies twice as much as the episodes' values suggest.

    Doubling each deviation (Hoeffding's projection) keeps the mean and corrects the error.
    """
    columns, across = evidence.columns, evidence.measures.numbers["across"]
    known = ~np.isnan(across)
    cell = (columns.checkpoint * len(evidence.catalog.envs) + columns.env)[known]
    doubled = across.copy()
    doubled[known] += across[known] - np.bincount(cell, across[known])[cell] / np.bincount(cell)[cell]
    return Values(doubled, across)


def turns(evidence: Evidence, outcome: Outcome) -> Values:
    """Absent for a run in which every episode is a single turn."""
    return _among(evidence, np.where(_in_dialogue(evidence), evidence.columns.turns, np.nan), outcome)


def characters(evidence: Evidence, outcome: Outcome) -> Values:
    return _among(evidence, evidence.columns.length, outcome)


def tokens(evidence: Evidence, outcome: Outcome) -> Values:
    return _among(evidence, evidence.measures.numbers["tokens"], outcome)


def at_token_limit(evidence: Evidence) -> Values:
    """In a run of single turns, the only limit that an episode can meet is the one on tokens."""
    at_limit, columns = evidence.measures.numbers["at_limit"], evidence.columns
    at_limit = np.where(np.isnan(at_limit) & ~_in_dialogue(evidence), columns.truncated, at_limit)
    return Values(at_limit, np.where(at_limit == 1, 1.0, np.nan))


def token_mean(evidence: Evidence, name: Literal["entropy", "kl"]) -> Values:
    numbers = evidence.measures.numbers
    return Values(numbers[name], weights=numbers["tokens"])


def _in_dialogue(evidence: Evidence) -> Mask:
    """The episodes of runs in which some episode has several turns."""
    return any_in_each(evidence.run, evidence.columns.turns > 1)


def _among(evidence: Evidence, values: Floats, outcome: Outcome) -> Values:
    if outcome == "episodes":
        return Values(values)
    return Values(np.where(evidence.columns.success == (outcome == "successes"), values, np.nan))
