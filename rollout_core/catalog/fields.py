"""The columns that are not ours: the dumps' fields, and those of the providers."""

import copy
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from rollout_core.catalog.categories import Categories, field_categories
from rollout_core.catalog.codes import Floats
from rollout_core.catalog.providers import ProvidedColumns
from rollout_core.catalog.segments import Segment
from rollout_core.index.blocks import Block
from rollout_core.index.field_kinds import FieldKind
from rollout_core.runs.conditions import Condition

_COLUMNS_KEPT = 8


class FieldColumns:
    def __init__(
        self,
        segments: Sequence[Segment],
        blocks: Sequence[Block],
        kinds: Mapping[str, FieldKind],
        provided: ProvidedColumns,
    ) -> None:
        self._kinds, self._provided = kinds, provided
        self._numbers = functools.lru_cache(_COLUMNS_KEPT)(functools.partial(_joined_numbers, segments))
        self._categories = functools.lru_cache(_COLUMNS_KEPT)(functools.partial(field_categories, blocks))

    def with_provided(self, provided: ProvidedColumns) -> "FieldColumns":
        newer = copy.copy(self)
        newer._provided = provided
        return newer

    def numbers(self, name: str) -> Floats:
        return self.categories(name).numbers() if self._provided.offers(name) else self._numbers(name)

    def categories(self, name: str) -> Categories:
        return self._provided.categories(name) if self._provided.offers(name) else self._categories(name)

    def judged(self, condition: Condition) -> Floats:
        """1 or 0 for each episode, and NaN where its value is unknown."""
        if condition.is_numeric and self._kinds.get(condition.field, "text") != "text":
            return condition.judge_numbers(self.numbers(condition.field))
        return self.categories(condition.field).numbers(condition.judge)


def _joined_numbers(segments: Sequence[Segment], name: str) -> Floats:
    return np.concatenate([np.empty(0), *(segment.field(name) for segment in segments)])
