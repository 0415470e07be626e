"""A habit over the steps of a run, and the step at which it began to change."""

import math
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.question import Period
from rollout_core.analysis.health.shapes import best_move
from rollout_core.analysis.health.track import Scale, Track, track_of
from rollout_core.catalog.codes import Floats, Ints, Mask, combine

_CLEAR = 0.01  # a p-value
_SHOWS = 1.0  # standard errors from the checkpoints before


class History(NamedTuple):
    period: Period  # whose runs it follows
    steps: Ints
    track: Track


class Onset(NamedTuple):
    step: int
    is_rough: bool  # the change is spread over several checkpoints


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


def onset_of(panel: Panel, history: History, difference: float) -> Onset | None:
    """`history` is B's. Between two runs, there is an onset only where B's own run clearly moved that way."""
    question, direction = panel.question, 1 if difference > 0 else -1
    if question.by_outcome or not question.b.steps:
        return None
    if len(panel.lines) > 1:
        return _onset(history, history.steps <= question.b.steps[-1], direction, _CLEAR)
    ends = [*question.a.steps, *question.b.steps]
    between = (history.steps >= min(ends)) & (history.steps <= max(ends))
    return _onset(history, between, direction if question.over_time else -direction, math.inf)


def _onset(history: History, chosen: Mask, direction: int, highest_p: float) -> Onset | None:
    """A fitted ramp may begin well before anything shows, so this waits for the values to stay away."""
    track = history.track.part(np.flatnonzero(chosen))
    move = best_move(track, direction)
    if move is None or move.p_value >= highest_p:
        return None

    def has_left(position: int) -> bool:
        onwards = slice(position, move.reached + 1)
        gaps = direction * (track.values[onwards] - track.values[:position].mean())
        return bool((gaps > _SHOWS * np.sqrt(track.variances[onwards])).all())

    # Noise may keep one checkpoint back to the very end, but half-way through a slow move it has begun.
    latest = (move.onset + move.reached) // 2 if move.gradual else move.reached
    first = next(filter(has_left, range(move.onset, latest)), latest)
    return Onset(int(history.steps[chosen][first]), move.gradual)
