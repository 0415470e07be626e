"""Single problems across checkpoints: which were gained and lost, learned and forgotten."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.comparison import Comparison, sample_of
from rollout_core.analysis.metrics import values_of
from rollout_core.analysis.scope import Scope
from rollout_core.index.catalog import Catalog
from rollout_core.index.columns import Checkpoint, Floats, Ints

FATES = ("forgotten", "learned", "regained", "never solved", "always solved")
SOLVED = 0.5  # a problem counts as solved at a checkpoint when this share of its rollouts succeed


class Flip(NamedTuple):
    problem: int  # a code into the catalog's problems
    before: float
    after: float


class ProblemMap(NamedTuple):
    """The problems that a run met at two checkpoints or more, ordered by fate."""

    checkpoints: list[Checkpoint]
    problems: Ints
    fates: Ints  # into FATES
    rates: Floats  # [problems, checkpoints]; NaN where the problem was not played
    seen_once: int


def flips(comparison: Comparison) -> tuple[list[Flip], list[Flip]]:
    """The problems gained and those lost, the largest changes first."""
    before, after = comparison.a.means[comparison.in_a], comparison.b.means[comparison.in_b]
    problems = comparison.a.problems[comparison.in_a]
    order = np.argsort(before - after, kind="stable")
    gained, lost = comparison.difference.gained or 0, comparison.difference.lost or 0
    return (
        [Flip(int(problems[i]), float(before[i]), float(after[i])) for i in order[:gained]],
        [Flip(int(problems[i]), float(before[i]), float(after[i])) for i in order[::-1][:lost]],
    )


def episodes_of(catalog: Catalog, checkpoint: Checkpoint, problem: int) -> Ints:
    ids = catalog.ids_at(checkpoint)
    return np.compress(catalog.columns.problem[ids] == problem, ids)


def telling_pair(catalog: Catalog, comparison: Comparison, flip: Flip) -> tuple[int, int]:
    """The episodes, one from each side, that show the change most plainly."""
    values = values_of(catalog, comparison.metric) * (1 if flip.after > flip.before else -1)
    first, second = (
        episodes_of(catalog, side.checkpoint, flip.problem) for side in (comparison.a, comparison.b)
    )
    return int(first[np.nanargmin(values[first])]), int(second[np.nanargmax(values[second])])


def problem_map(catalog: Catalog, checkpoints: tuple[Checkpoint, ...], scope: Scope) -> ProblemMap:
    success = catalog.columns.success
    samples = [
        sample for name in checkpoints if (sample := sample_of(catalog, name, success, scope, rate=True))
    ]
    met = np.concatenate([np.empty(0, np.int64), *(sample.problems for sample in samples)])
    problems, meetings = np.unique(met, return_counts=True)
    problems, seen_once = problems[meetings > 1], int((meetings == 1).sum())
    rates = np.full((len(problems), len(samples)), np.nan)
    for column, sample in enumerate(samples):
        _, rows, positions = np.intersect1d(
            problems, sample.problems, assume_unique=True, return_indices=True
        )
        rates[rows, column] = sample.means[positions]
    fates = _fates(rates) if len(problems) else problems
    centre = np.nansum(rates * np.arange(len(samples)), axis=1) / np.maximum(np.nansum(rates, axis=1), 1e-9)
    order = np.lexsort((centre, fates))
    return ProblemMap(
        [sample.checkpoint for sample in samples], problems[order], fates[order], rates[order], seen_once
    )


def _fates(rates: Floats) -> Ints:
    played, solved, rows = ~np.isnan(rates), rates >= SOLVED, np.arange(len(rates))
    at_first = solved[rows, played.argmax(axis=1)]
    at_last = solved[rows, rates.shape[1] - 1 - played[:, ::-1].argmax(axis=1)]
    tests = {
        "never solved": ~solved.any(axis=1),
        "always solved": (solved == played).all(axis=1),
        "forgotten": ~at_last,
        "learned": ~at_first,
    }
    return np.select(list(tests.values()), [FATES.index(fate) for fate in tests], FATES.index("regained"))
