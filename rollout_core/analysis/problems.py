"""Single problems across checkpoints: which were gained and lost, learned and forgotten."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.comparison import Comparison, sample_of
from rollout_core.analysis.metrics import SUCCESS, Metric, values_of
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint, Floats, Ints
from rollout_core.catalog.episodes import fetch_episodes
from rollout_core.errors import ReadError
from rollout_core.formats.dialects.chat import opening
from rollout_core.text import shorten

FATES = ("forgotten", "learned", "regained", "never solved", "always solved")
SOLVED = 0.5  # a problem counts as solved at a checkpoint when this share of its rollouts succeed
_CAPTION = 200  # characters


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


def telling_pair(
    catalog: Catalog, a: Checkpoint, b: Checkpoint, metric: Metric, flip: Flip
) -> tuple[int, int]:
    """The episodes, one from each checkpoint, that show the change most plainly."""
    values, sign = values_of(catalog, metric), 1 if flip.after > flip.before else -1
    first, second = (_episodes_of(catalog, checkpoint, flip.problem) for checkpoint in (a, b))
    return int(first[np.nanargmin(sign * values[first])]), int(second[np.nanargmax(sign * values[second])])


def turning_pair(catalog: Catalog, chart: ProblemMap, row: int) -> tuple[int, int]:
    """Episodes from either side of a problem's last change of fate, or else its first and last."""
    played = np.flatnonzero(~np.isnan(chart.rates[row]))
    changes = np.flatnonzero(np.diff(chart.rates[row, played] >= SOLVED))
    before, after = played[changes[-1] : changes[-1] + 2] if len(changes) else played[[0, -1]]
    flip = Flip(int(chart.problems[row]), chart.rates[row, before], chart.rates[row, after])
    return telling_pair(catalog, chart.checkpoints[before], chart.checkpoints[after], SUCCESS, flip)


def prompts_of(catalog: Catalog, problems: tuple[int, ...], checkpoints: tuple[Checkpoint, ...]) -> list[str]:
    """The start of each problem's last message before the model speaks, to know it by."""
    examples: dict[int, int] = {}
    for checkpoint in checkpoints:
        ids = catalog.ids_at(checkpoint)
        ids = ids[np.isin(catalog.columns.problem[ids], [p for p in problems if p not in examples])][::-1]
        examples |= dict(zip(catalog.columns.problem[ids].tolist(), ids.tolist(), strict=True))
    try:
        prompts = [opening(e.messages) for e in fetch_episodes(catalog, [examples[p] for p in problems])]
    except ReadError:  # the numbers stand without their captions
        prompts = [()] * len(problems)
    return [
        shorten(" ".join(prompt[-1].content[: 4 * _CAPTION].split()), _CAPTION)
        if prompt
        else catalog.problems[code]
        for code, prompt in zip(problems, prompts, strict=True)
    ]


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


def _episodes_of(catalog: Catalog, checkpoint: Checkpoint, problem: int) -> Ints:
    ids = catalog.ids_at(checkpoint)
    return np.compress(catalog.columns.problem[ids] == problem, ids)
