"""A habit over the steps of a run, and the step at which it began to change."""

from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.question import Period
from rollout_core.analysis.health.shapes import best_move
from rollout_core.analysis.health.track import Scale, Track, track_of
from rollout_core.catalog.codes import Floats, Ints, combine

_CLEAR = 0.01  # a p-value


class History(NamedTuple):
    period: Period  # whose runs it follows
    steps: Ints
    track: Track


def histories(panel: Panel, values: Floats, weights: Floats | None, scale: Scale) -> list[History]:
    """As `panel.lines`: B's comes last."""
    found = []
    for period, positions in panel.lines:
        own = positions[~np.isnan(values[positions])]
        steps, moment = np.unique(panel.step[own].astype(np.int64), return_inverse=True)
        weight = np.ones(len(own)) if weights is None else np.nan_to_num(weights[own])
        cell = combine(moment, panel.problem[own])
        member = np.zeros(int(cell.max(initial=-1)) + 1, np.int64)
        member[cell] = np.arange(len(own))
        sums = (np.bincount(cell, each).astype(float) for each in (values[own] * weight, weight))
        track = track_of(moment[member], panel.problem[own[member]], next(sums), next(sums), scale)
        found.append(History(period, steps[track.moments], track))
    return found


def onset_of(panel: Panel, history: History, difference: float) -> int | None:
    """`history` is B's. Between two runs, there is an onset only where B's own run clearly moved that way."""
    question, direction = panel.question, 1 if difference > 0 else -1
    if question.by_outcome or not question.b.steps:
        return None
    if len(panel.lines) > 1:
        chosen = np.flatnonzero(history.steps <= question.b.steps[-1])
        move = best_move(history.track.part(chosen), direction)
        return int(history.steps[chosen[move.onset]]) if move and move.p_value < _CLEAR else None
    ends = [*question.a.steps, *question.b.steps]
    chosen = np.flatnonzero((history.steps >= min(ends)) & (history.steps <= max(ends)))
    move = best_move(history.track.part(chosen), direction if question.over_time else -direction)
    return int(history.steps[chosen[move.onset]]) if move else None
