"""Many rows, read a column at a time, which is several times quicker than a row at a time."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from rollout_core.formats import secrets
from rollout_core.text import encodable
from rollout_core.values import (
    DEEPEST_FIELD,
    LARGEST_STEP,
    LONGEST_LABEL,
    MOST_VALUES_SEARCHED,
    Scalar,
    as_scalar,
    short_text,
)

Value = TypeVar("Value")
FieldColumns = dict[str, list[Scalar | None]]

_NOTHING: Mapping[Any, Any] = {}
_WIDE = 200  # names in one mapping


class RowColumns:
    def __init__(self, rows: Sequence[Mapping[Any, Any]]) -> None:
        self.rows = rows
        wide = max(map(len, rows), default=0) > MOST_VALUES_SEARCHED
        names = [islice(row, MOST_VALUES_SEARCHED) for row in rows] if wide else rows
        self.names = dict.fromkeys(chain.from_iterable(names))
        self._is_wide = wide
        self._columns: dict[str, list[Any]] = {}

    def column(self, name: str) -> list[Any]:
        """None where a row lacks the name."""
        if name not in self._columns:
            self._columns[name] = [row.get(name) for row in self.rows]
        return self._columns[name]

    def each(self, read: Callable[[Mapping[str, Any]], Value], names: Collection[str]) -> list[Value]:
        """`read` of every row, which must depend on these `names` alone. Rows that agree are read once."""
        present = [name for name in names if name in self.names]
        columns = list(map(self.column, present))
        if self._is_wide or not all(map(_has_one_plain_type, columns)):
            return list(map(read, self.rows))
        if not present:
            return [read(_NOTHING)] * len(self.rows)
        cells = list(zip(*columns, strict=True))
        known = {values: read(dict(zip(present, values, strict=True))) for values in set(cells)}
        return list(map(known.__getitem__, cells))

    def fields(self, omit: Collection[str] = ()) -> FieldColumns:
        """As `scalar_fields` gives them for each row, with secrets hidden."""
        found: FieldColumns = {}
        # A mapping whose keys are ids would use up the limit, so wide ones wait for the others.
        narrow, wide = deque([("", self, 1)]), deque[tuple[str, RowColumns, int]]()
        left = MOST_VALUES_SEARCHED
        while left and (narrow or wide):
            prefix, section, depth = (narrow or wide).popleft()
            keys = [key for key in section.names if isinstance(key, str) and (prefix or key not in omit)]
            for key in keys[:left]:
                name, values = prefix + short_text(key), section.column(key)
                kinds = set(map(type, values))
                if secrets.may_hide(key) or (str in kinds and _has_json_text(values, kinds)):
                    values = [secrets.shown(key, value) for value in values]
                    kinds = set(map(type, values))
                if dict in kinds and depth < DEEPEST_FIELD:
                    inner = RowColumns([value if type(value) is dict else _NOTHING for value in values])
                    (wide if len(inner.names) > _WIDE else narrow).append((name + ".", inner, depth + 1))
                if scalars := _scalars(values, kinds):
                    found[name] = _overlaid(found[name], scalars) if name in found else scalars
            left = max(left - len(keys), 0)
        return found


def are_plain_numbers(values: Sequence[Any], kinds: Collection[type]) -> bool:
    """Whether all are numbers that need no further look: none is huge, infinite or NaN."""
    if not set(kinds) <= {bool, int, float} or min(values) <= -LARGEST_STEP or max(values) >= LARGEST_STEP:
        return False
    total = sum(values) if float in kinds else 0
    return bool(total == total)


def _has_one_plain_type(values: Sequence[Any]) -> bool:
    """True, 1 and 1.0 are one key of a dict, and yet may be read differently."""
    kinds = set(map(type, values)) - {type(None)}
    return len(kinds) <= 1 and kinds <= {bool, int, float, str}


def _has_json_text(values: Sequence[Any], kinds: set[type]) -> bool:
    texts = values if kinds == {str} else [value for value in values if type(value) is str]
    return max(texts) >= "{" and any(text.startswith("{") for text in texts)


def _scalars(values: list[Any], kinds: set[type]) -> list[Scalar | None] | None:
    if kinds <= {dict, list, type(None)}:
        return None
    if kinds == {str} and max(map(len, values)) <= LONGEST_LABEL:
        joined = "".join(values)
        if encodable(joined) is joined:
            return values
    elif are_plain_numbers(values, kinds):
        return values
    scalars = list(map(as_scalar, values))
    return scalars if scalars.count(None) < len(scalars) else None


def _overlaid(old: Sequence[Scalar | None], new: Sequence[Scalar | None]) -> list[Scalar | None]:
    return [below if above is None else above for below, above in zip(old, new, strict=True)]
