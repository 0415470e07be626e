"""What a reader learns about a whole file while it reads the episodes."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rollout_core.containers.cells import parsed_cell
from rollout_core.dataproto import Tensor
from rollout_core.episode import Fault
from rollout_core.formats.dialects.chat import as_text
from rollout_core.formats.placement import Placement
from rollout_core.text import count_of, shorten
from rollout_core.values import as_flag, as_list, as_number, as_step, is_blank

SUCCESS_FIELDS = ("success", "acc", "is_correct")
_DECIMAL_COMMA = re.compile(r"[-+−]?(0,\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?")  # 1,250 may be thousands


@dataclass
class ReaderNotes:
    """Complete once the last episode has been read."""

    meta: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)  # the trainer's own means
    faults: list[Fault] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # sentences for pages, such as which scorer is used
    placement: Placement | None = None
    copy_id: str | None = None  # dumps that share one are copies of each other, and count once
    copied: dict[str, str | None] = field(default_factory=dict)  # of an export: a key from each of its dumps
    runs: list[str] = field(default_factory=list)  # of an export: those that its episodes name
    success_fields: set[str] = field(default_factory=set)  # where recorded successes came from
    graded_fields: set[str] = field(default_factory=set)  # named like a success, but not only yes or no
    scores_may_judge: bool = True  # False where a score of 1 is known not to mean success
    decimal_commas: bool = False  # as in a CSV with semicolons
    _not_numbers: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def remark(self, sentence: str) -> None:
        if sentence not in self.remarks:
            self.remarks.append(sentence)

    def success(self, row: Mapping[str, Any], keys: Sequence[str] = SUCCESS_FIELDS) -> bool | None:
        for key in keys:
            value = row.get(key)
            if value is None or is_blank(value):
                continue
            flag = as_flag(self.with_point(value))
            (self.graded_fields if flag is None else self.success_fields).add(key)
            return flag
        return None

    def number(self, row: Mapping[str, Any], *keys: str) -> float | None:
        """The first of `keys` that the row has. A list of numbers is their sum.

        A value that is no number is unknown, and is reported.
        """
        for key in keys:
            value = row.get(key)
            if value is not None:
                number = as_number(self.with_point(value))
                return self._sum(key, value) if number is None and not is_blank(value) else number
        return None

    def step(self, row: Mapping[str, Any], *keys: str) -> int | None:
        """Text that has digits and yet is no step is reported, since its rows would be pooled."""
        key = next((key for key in keys if row.get(key) is not None), "")
        step = as_step(value := row.get(key))
        if step is None and isinstance(value, str) and any(map(str.isdigit, value[:40])):
            self._report(key, value)
        return step

    def with_point(self, value: Any) -> Any:
        if self.decimal_commas and isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value.strip()):
            return value.replace(",", ".")
        return value

    def finish(self) -> None:
        for key, count in self._not_numbers.items():
            cause = f"{key} is unknown in {count_of(count, 'row')}: {self._examples[key]!r} is not a number"
            self.faults.append(Fault(cause))

    def _sum(self, key: str, value: Any) -> float | None:
        is_vector = isinstance(value, Tensor) and len(value.shape) == 1
        items = value.array().tolist() if is_vector else parsed_cell(value)
        numbers = [number for item in as_list(items) if (number := as_number(item)) is not None]
        if numbers and len(numbers) == len(items):
            if len(numbers) > 1:
                self.remark(f"{key} is a list of numbers, and the score is our sum of them.")
            return as_number(round(math.fsum(numbers), 12))
        if items != []:
            self._report(key, value)
        return None

    def _report(self, key: str, value: Any) -> None:
        self._not_numbers[key] += 1
        if key not in self._examples:
            self._examples[key] = shorten(as_text(value), 40)
