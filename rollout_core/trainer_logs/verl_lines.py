"""The `key:value - key:value` of verl's console lines, taken apart by Arrow, since there may be millions."""

import re
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rollout_core.trainer_logs.points import LoggedPoints, printed_number

_SEPARATOR = " - "
_PLAIN_NUMBER = r"^-?\d+(\.\d*)?(e[-+]?\d{1,2})?$"
_DEVICE = re.compile(r", device='[^']*'")  # of a printed tensor; it holds a colon
# Another process may print on the same line, as a progress bar does.
_PAIR_BEFORE_OTHER_TEXT = re.compile(
    r"""[^:]+:(?:
        [\w.]+\([^()]*\)
        | (?:-?\d[\d.]*(?:e[-+]\d+)?|nan|-?inf|True|False) (?=$|[\s(\[]|[A-Z][A-Za-z]{2})
    )""",
    re.VERBOSE,
)


def verl_points(steps: Sequence[int], lines: Sequence[str]) -> LoggedPoints:
    """`lines` hold what follows each step's number. What is no number is left out."""
    by_line = pc.split_pattern(pa.array(map(_only_pairs, lines), pa.string()), _SEPARATOR)
    pairs = pc.split_pattern(by_line.flatten(), ":", max_splits=1, reverse=True)
    is_pair = pc.list_value_length(pairs).to_numpy() == 2
    pairs = pairs.filter(is_pair)
    values, is_number = _numbers(pc.list_element(pairs, 1))
    keys = pc.list_element(pairs, 0).filter(is_number).dictionary_encode()
    step_of_each = np.repeat(np.array(steps, np.int64), pc.list_value_length(by_line).to_numpy())
    return LoggedPoints(
        tuple(keys.dictionary.to_pylist()),
        keys.indices.to_numpy(),
        step_of_each[is_pair][is_number],
        values[is_number],
    )


def _only_pairs(line: str) -> str:
    line = _DEVICE.sub("", line) if "'" in line else line
    start, separator, last = line.rpartition(_SEPARATOR)
    match = _PAIR_BEFORE_OTHER_TEXT.match(last)
    return start + separator + match[0] if match else line


def _numbers(texts: pa.Array) -> tuple[npt.NDArray[np.float64], npt.NDArray[np.bool_]]:
    """The value of each text, and whether it has one."""
    bare = pc.ascii_rtrim(pc.replace_substring(texts, "np.float64(", ""), ")")
    is_plain = pc.match_substring_regex(bare, _PLAIN_NUMBER).to_numpy(zero_copy_only=False)
    values, is_number = np.zeros(len(texts)), is_plain.copy()
    values[is_plain] = bare.filter(is_plain).cast(pa.float64()).to_numpy()
    # The others repeat, as True and np.int32(2) do, so each is read once.
    others = texts.filter(~is_plain).dictionary_encode()
    read = [None if text[:1].isspace() else printed_number(text) for text in others.dictionary.to_pylist()]
    places = others.indices.to_numpy()
    values[~is_plain] = np.array(read, np.float64)[places]
    is_number[~is_plain] = np.array([value is not None for value in read], bool)[places]
    return values, is_number
