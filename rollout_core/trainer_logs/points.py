"""What every parser gives: logged values, in the order in which they were written."""

import re
from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

_WRAPPED = re.compile(r"(?:[\w.]+\(\[?)?([^\s,()\[\]]+)\]?(?:, ?\w+=[^()]*)?\)?")
_FLAGS = {"True": 1.0, "False": 0.0, "np.True_": 1.0, "np.False_": 0.0}


class LoggedPoints(NamedTuple):
    """The three arrays have one item for each value."""

    keys: tuple[str, ...]
    codes: npt.NDArray[np.int32]  # positions in `keys`
    steps: npt.NDArray[np.int64]
    values: npt.NDArray[np.float64]


class Passage(NamedTuple):
    """A stretch of a log: the settings that the trainer printed, and the values that followed them."""

    settings: Mapping[str, str | None]
    points: LoggedPoints


class ParsedBlock(NamedTuple):
    passages: list[Passage]
    consumed: int  # bytes; the rest is the beginning of a line or record
    damaged: int = 0  # lines or records that were left out
    lost: bool = False  # nothing after `consumed` can be read


class PointCollector:
    def __init__(self) -> None:
        self._codes_by_key: dict[str, int] = {}
        self._codes, self._steps, self._values = array("i"), array("q"), array("d")

    def add(self, step: int, key: str, value: float | None) -> None:
        """None stands for what is no number, and is left out."""
        if value is not None:
            self._codes.append(self._codes_by_key.setdefault(key, len(self._codes_by_key)))
            self._steps.append(step)
            self._values.append(value)

    def points(self) -> LoggedPoints:
        return LoggedPoints(
            tuple(self._codes_by_key),
            np.array(self._codes, np.int32),
            np.array(self._steps, np.int64),
            np.array(self._values, np.float64),
        )


def joined(parts: Sequence[LoggedPoints]) -> LoggedPoints:
    """One part after another. There must be at least one."""
    if len(parts) == 1:
        return parts[0]
    known: dict[str, int] = {}
    codes = []
    for part in parts:
        renumbered = np.array([known.setdefault(key, len(known)) for key in part.keys], np.int32)
        codes.append(renumbered[part.codes])
    return LoggedPoints(
        tuple(known),
        np.concatenate(codes),
        np.concatenate([part.steps for part in parts]),
        np.concatenate([part.values for part in parts]),
    )


def compacted(passages: Sequence[Passage]) -> tuple[Passage, ...]:
    """One passage for each change of settings, each with all the settings that held for it."""
    groups: list[tuple[dict[str, str | None], list[Passage]]] = []
    for passage in passages:
        settings = {**(groups[-1][0] if groups else {}), **passage.settings}
        if groups and not any(earlier.points.keys for earlier in groups[-1][1]):
            groups.pop()
        if groups and groups[-1][0] == settings:
            groups[-1][1].append(passage)
        else:
            groups.append((settings, [passage]))
    return tuple(
        Passage(settings, joined([part.points for part in parts if part.points.keys] or [parts[0].points]))
        for settings, parts in groups
    )


def printed_number(text: str) -> float | None:
    """A number as Python prints it: 0.1, nan, True, np.float64(0.1) or tensor(0.1, device='cuda:0')."""
    try:
        return float(text)
    except ValueError:
        match = _WRAPPED.fullmatch(text.strip())
    if match is None:
        return None
    if match[1] in _FLAGS:
        return _FLAGS[match[1]]
    try:
        return float(match[1])
    except ValueError:
        return None
