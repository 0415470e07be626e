"""A curve that one ramp cannot describe: it turns, or it bends away from the scale that it is fitted on."""

from collections.abc import Sequence
from itertools import pairwise, starmap

import numpy as np

from rollout_core.analysis.health.finding import OUTCOMES
from rollout_core.analysis.health.shapes import CLEAR_IF_PICKED, Move, best_move, levels_of
from rollout_core.analysis.health.signal import Signal
from rollout_core.analysis.health.track import Track

_IMPROVED = 0.001  # a p-value
_BEGUN, _NOT_ENDED = 0.01, 0.15  # p-values; it takes less to doubt an end than to move an onset
_MEETING = 1 / 3  # of the smaller of two moves
_CREEP = 0.25  # of a move's pace; what goes slower before it is not its beginning
_SHORTEST_LEG = 3  # checkpoints
_MOST_CUTS = 2  # one within another


def legs_of(signal: Signal, track: Track, cuts: int = _MOST_CUTS) -> list[Track]:
    """Cut at each peak or trough that has a clear and sizeable move on either side.

    The outcome stays whole, since its course tells its turns.
    """
    if not cuts or signal.key in OUTCOMES:
        return [track]
    for way in (1, -1):
        turn = int(np.argmax(way * track.values))
        parts = track.part(slice(turn + 1)), track.part(slice(turn, None))
        sides = sorted(zip(parts, (way, -way), strict=True), key=lambda side: len(side[0].values))
        if all(_moves(signal, *side) for side in sides):  # the shorter first, since it mostly fails
            return [leg for part in parts for leg in legs_of(signal, part, cuts - 1)]
    return [track]


def are_slopes(legs: Sequence[Track]) -> bool:
    """Whether they make a hill or a valley, whose tip is no spike."""
    return len(legs) > 1 and all(starmap(_meet_on_a_slope, pairwise(whole_move(leg, 0) for leg in legs)))


def whole_move(track: Track, direction: int) -> Move | None:
    """The best move, drawn out over those of its flat parts that clearly go the same way."""
    move = best_move(track, direction)
    if move is None or not move.gradual or move.p_value > _NOT_ENDED:
        return move
    way, whole = 1 if move.after > move.before else -1, move
    pace = abs(move.after - move.before) / (move.reached - move.last_before)
    while tail := _going_on(track.part(slice(whole.reached, None)), way, _NOT_ENDED):
        whole = whole._replace(reached=whole.reached + tail.reached, after=tail.after)
    while head := _going_on(track.part(slice(whole.onset)), way, _BEGUN):
        if abs(head.after - head.before) / (whole.last_before - head.last_before) < _CREEP * pace:
            break
        whole = whole._replace(
            last_before=head.last_before, before=head.before, latest_before=head.latest_before
        )
    # The level at an end that stayed was fitted with the wrong slope.
    if whole.reached > move.reached and whole.last_before == move.last_before:
        part = track.part(slice(move.reached + 1))
        whole = whole._replace(before=levels_of(part, move.last_before, move.reached)[0])
    if whole.reached == move.reached and whole.last_before < move.last_before:
        part = track.part(slice(move.last_before, None))
        whole = whole._replace(after=levels_of(part, 0, move.reached - move.last_before)[1])
    return whole


def end_of_improvement(track: Track, direction: int) -> int | None:
    """One that is later undone shows only in the part of the track up to its best checkpoint."""
    best = int(np.argmin(direction * track.values))
    for part in (track, track.part(slice(best + 1))):
        if (improvement := best_move(part, -direction)) and improvement.p_value < _IMPROVED:
            start = improvement.last_before
            return min(improvement.reached, start + int(np.argmin(direction * part.values[start:])))
    return None


def _meet_on_a_slope(first: Move | None, second: Move | None) -> bool:
    """A spike that sits on a trend also makes a gradual leg, but one that ends far from its tip."""
    if first is None or second is None or not (first.gradual or second.gradual):
        return False
    size = min(abs(move.after - move.before) for move in (first, second))
    return abs(first.after - second.before) < _MEETING * size


def _moves(signal: Signal, part: Track, way: int) -> bool:
    if len(part.values) < _SHORTEST_LEG or not signal.is_sizeable(part.levels.min(), part.levels.max()):
        return False
    move = whole_move(part, way)
    return bool(move and move.p_value < CLEAR_IF_PICKED and signal.is_sizeable(move.before, move.after))


def _going_on(part: Track, way: int, bar: float) -> Move | None:
    move = best_move(part, way) if len(part.values) >= _SHORTEST_LEG else None
    return move if move and move.p_value < bar else None
