"""Which of TRL's columns are rewards. The file does not say, but its advantages follow their sum.

TRL writes the reward columns first, as floats, and after them any that the user logs. Its rows come a group
at a time, and in a group the advantages are the totals less their mean, times some positive number.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.containers.container import Row
from rollout_core.formats.endings import ABOUT_ANSWERS
from rollout_core.formats.keys import ValueHasher
from rollout_core.formats.source import Source
from rollout_core.formats.spelling import with_known_keys
from rollout_core.values import as_number, is_blank

_NOT_REWARDS = ("step", "prompt", "completion", "advantage", "image", "images")
_MOST_COLUMNS = 100
_LARGEST_GROUP = 1024
_TOLERANCE = 1e-3  # of the largest value; TRL computes in float32

Floats = NDArray[np.float64]


class LoggedBatches(NamedTuple):
    rewards: list[str]
    other_numbers: list[str]  # columns that look like rewards, and that the advantages rule out
    contradicted: bool  # no plain sum explains the advantages
    group_at: dict[int, int]  # the number of each row's group, by its place; empty where they cannot be told


def study_batches(source: Source) -> LoggedBatches:
    """From the whole file, even where only a few of its rows are asked for."""
    with_point = source.notes.with_point
    columns = _float_columns(
        [{name: with_point(cell) for name, cell in row.items()} for row in source.sample]
    )
    places, prompts, numbers = [], [], []
    for place, found, _ in source.container.records([]):
        row = with_known_keys(found)
        places.append(place)
        prompts.append(ValueHasher().key(row.get("step"), row.get("prompt")))
        numbers.append([as_number(with_point(row.get(name))) for name in ("advantage", *columns)])
    table = np.array(numbers, np.float64).reshape(len(numbers), 1 + len(columns))
    size = _group_size(np.array(prompts), table[:, 0])
    if size is None:
        return LoggedBatches(columns, [], False, {})
    groups = table.reshape(-1, size, table.shape[1])
    group_at = {place: position // size for position, place in enumerate(places)}
    # A column that is named a reward stays one, or a batch in which it is level would be summed otherwise.
    fewest = max([1, *(count for count, name in enumerate(columns, 1) if "reward" in name.lower())])
    for count in range(len(columns), fewest - 1, -1):
        if _explains(groups[:, :, 1 : 1 + count], groups[:, :, 0]):
            return LoggedBatches(columns[:count], columns[count:], False, group_at)
    return LoggedBatches(columns, [], bool(columns), group_at)


def _float_columns(rows: Sequence[Row]) -> list[str]:
    """Up to the first that cannot be a reward."""
    names = [name for name in dict.fromkeys(key for row in rows for key in row) if name not in _NOT_REWARDS]
    as_text = any(isinstance(row.get("advantage"), str) for row in rows)  # as in a CSV

    def may_be_reward(name: str) -> bool:
        # An expected answer is level within each group, so the advantages would never rule it out.
        return name not in ABOUT_ANSWERS and all(_may_be_reward(name, row.get(name), as_text) for row in rows)

    leading = list(takewhile(may_be_reward, names))
    # A table that someone has rearranged keeps its names.
    later = [name for name in names[len(leading) :] if "reward" in name.lower() and may_be_reward(name)]
    return [name for name in leading + later if name.strip() and not name.startswith("Unnamed:")][
        :_MOST_COLUMNS
    ]


def _may_be_reward(name: str, value: Any, as_text: bool) -> bool:
    if value is None or type(value) is float:
        return True
    if isinstance(value, str):
        return as_text and (is_blank(value) or as_number(value) is not None)
    return type(value) is int and "reward" in name.lower()


def _group_size(prompts: NDArray[np.str_], advantages: Floats) -> int | None:
    """The least that divides the rows into runs of one prompt, in each of which the advantages cancel out."""
    for size in range(2, min(len(prompts), _LARGEST_GROUP) + 1):
        if len(prompts) % size == 0:
            asked, gained = prompts.reshape(-1, size), advantages.reshape(-1, size)
            cancel = np.abs(gained.sum(axis=1)) <= _TOLERANCE * (np.abs(gained).sum(axis=1) + 1)
            if cancel.all() and (asked == asked[:, :1]).all():
                return size
    return None


def _explains(rewards: Floats, advantages: Floats) -> bool:
    """`rewards` has shape [groups, size, columns], and `advantages` [groups, size]."""
    scored = ~np.isnan(rewards).all(axis=2)  # a row that every function passed over has advantage 0
    totals = np.nansum(rewards, axis=2)
    means = totals.sum(axis=1, keepdims=True) / np.maximum(scored.sum(axis=1, keepdims=True), 1)
    centred = np.where(scored, totals - means, 0)
    spread, reach = (np.abs(values).max(axis=1, keepdims=True) for values in (centred, advantages))
    noise = 1e-6 * (np.abs(totals).max(axis=1, keepdims=True) + 1)
    level = spread <= noise
    # Equal totals may differ by a rounding error, which TRL then divides by 1e-4.
    alike = np.where(
        level,
        reach <= 1e4 * noise,
        (reach > 0)
        & (np.abs(centred * reach - advantages * spread) <= (_TOLERANCE * spread + noise) * reach),
    )
    return bool(alike.all())
