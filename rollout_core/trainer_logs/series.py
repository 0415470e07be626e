"""From values in the order of writing to one series for each key."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from rollout_core.trainer_logs.points import LoggedPoints

# slime logs these just before it trains on a rollout. Its other rollout/ keys may come a rollout early.
_SLIME_ROLLOUT_KEYS = ("rollout/raw_reward", "rollout/rewards", "rollout/response_lengths")
_SLIME_TRAIN_KEYS = (
    "train/pg_loss",
    "train/ppo_kl",
    "train/entropy_loss",
    "train/pg_clipfrac",
    "train/kl_loss",
    "train/step",
)


class LogSeries(NamedTuple):
    """One key's values, with one item in each array for each step, in order."""

    key: str
    steps: npt.NDArray[np.int64]  # as logged
    values: npt.NDArray[np.float64]  # NaN and infinity are kept
    dump_steps: npt.NDArray[np.float64] | None = None  # where the dumps count steps differently

    @property
    def positions(self) -> npt.NDArray[np.float64] | npt.NDArray[np.int64]:
        """On the axis of the dumps' steps."""
        return self.steps if self.dump_steps is None else self.dump_steps


class SeriesSet(NamedTuple):
    by_key: dict[str, LogSeries]
    notes: list[str]


def series_of(points: LoggedPoints) -> SeriesSet:
    """Where a step was logged again, as after a restart, the later value holds."""
    # NumPy sorts 16 bits in linear time.
    codes = points.codes.astype(np.uint16) if len(points.keys) <= 2**16 else points.codes
    ends = np.cumsum(np.bincount(codes, minlength=len(points.keys)))
    rows_by_key = dict(zip(points.keys, np.split(np.argsort(codes, kind="stable"), ends), strict=False))
    per_rollout = _steps_per_rollout(points, rows_by_key)
    by_key, changed = {}, []
    for key, rows in rows_by_key.items():
        rows = rows[np.argsort(points.steps[rows], kind="stable")]
        steps, values = points.steps[rows], points.values[rows]
        last = _is_last(steps)
        repeats = np.flatnonzero(~last)
        same = np.isclose(values[repeats], values[repeats + 1], rtol=0, atol=0, equal_nan=True)
        dump_steps = None
        if per_rollout and per_rollout > 1 and key.startswith("train/"):
            dump_steps = steps[last] / per_rollout
        by_key[key] = LogSeries(key, steps[last], values[last], dump_steps)
        if not same.all():
            changed.append((key, steps[repeats[~same]], int(points.steps[rows.max()])))
    notes = _restart_notes(by_key, changed)
    if per_rollout is None:
        notes.append("The train/ keys count optimiser steps, which may outnumber the dumps' rollouts.")
    elif per_rollout > 1:
        notes.append(f"The train/ keys count optimiser steps; charts place {per_rollout} to each rollout.")
    return SeriesSet(by_key, notes)


def overlaid(layers: Sequence[Mapping[str, LogSeries]]) -> dict[str, LogSeries]:
    """Every step of every layer. Where they meet, the later layer holds."""
    merged: dict[str, LogSeries] = {}
    for layer in layers:
        for key, series in layer.items():
            merged[key] = _overlay(merged[key], series) if key in merged else series
    return merged


def _overlay(under: LogSeries, over: LogSeries) -> LogSeries:
    steps = np.concatenate([under.steps, over.steps])
    order = np.argsort(steps, kind="stable")
    rows = order[_is_last(steps[order])]
    dump_steps = None
    if under.dump_steps is not None or over.dump_steps is not None:
        dump_steps = np.concatenate([under.positions, over.positions], dtype=np.float64)[rows]
    return LogSeries(over.key, steps[rows], np.concatenate([under.values, over.values])[rows], dump_steps)


def _is_last(sorted_steps: npt.NDArray[np.int64]) -> npt.NDArray[np.bool_]:
    return np.append(sorted_steps[1:] != sorted_steps[:-1], True)


def _steps_per_rollout(points: LoggedPoints, rows_by_key: Mapping[str, npt.NDArray[np.intp]]) -> int | None:
    """slime's train/ keys count optimiser steps, and its dumps rollouts. None if the log cannot tell."""
    training = next((rows_by_key[key] for key in _SLIME_TRAIN_KEYS if key in rows_by_key), None)
    if training is None:
        return 1
    keys = [*_SLIME_ROLLOUT_KEYS, *(key for key in rows_by_key if key.startswith("rollout/"))]
    rollouts = next((rows_by_key[key] for key in keys if key in rows_by_key), None)
    if rollouts is None:
        return None
    _, between_rollouts = np.unique(np.searchsorted(rollouts, training), return_counts=True)
    last_step, last_rollout = int(points.steps[training].max()), int(points.steps[rollouts].max())
    usual = int(np.quantile(between_rollouts, 0.5, method="higher"))
    if abs(last_step // usual - last_rollout) <= 1:
        return usual
    return max(round((last_step + 1) / max(last_rollout + 1, 1)), 1)  # the two were written apart


def _restart_notes(
    by_key: Mapping[str, LogSeries], changed: Sequence[tuple[str, npt.NDArray[np.int64], int]]
) -> list[str]:
    """`changed` gives each key that was logged anew, the steps at which it was, and its latest step."""
    if not changed:
        return []
    key, steps, latest = max(changed, key=lambda item: len(item[1]))
    span = f"Step {steps[0]} was" if steps[0] == steps[-1] else f"Steps from {steps[0]} to {steps[-1]} were"
    notes = [f"{span} logged again, as after a restart, and the later values are given."]
    if latest < by_key[key].steps[-1]:
        notes.append(f"The values after step {latest} are from before the restart.")
    return notes
