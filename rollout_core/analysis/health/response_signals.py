"""Signals from what the model wrote."""

from typing import Literal

import numpy as np

from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.health.signal import Values
from rollout_core.catalog.columns import Floats

Outcome = Literal["successes", "failures", "episodes"]  # the last only where success is unknown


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
    counts = evidence.columns.turns
    several = np.bincount(evidence.run, counts > 1)[evidence.run] > 0
    return _among(evidence, np.where(several, counts, np.nan), outcome)


def characters(evidence: Evidence, outcome: Outcome) -> Values:
    return _among(evidence, evidence.columns.length, outcome)


def tokens(evidence: Evidence, outcome: Outcome) -> Values:
    return _among(evidence, evidence.measures.numbers["tokens"], outcome)


def at_token_limit(evidence: Evidence) -> Values:
    at_limit = evidence.measures.numbers["at_limit"]
    return Values(at_limit, np.where(at_limit == 1, 1.0, np.nan))


def token_mean(evidence: Evidence, name: Literal["entropy", "kl"]) -> Values:
    numbers = evidence.measures.numbers
    return Values(numbers[name], weights=numbers["tokens"])


def _among(evidence: Evidence, values: Floats, outcome: Outcome) -> Values:
    success = evidence.columns.success
    chosen = evidence.unjudged if outcome == "episodes" else success == (outcome == "successes")
    return Values(np.where(chosen, values, np.nan))
