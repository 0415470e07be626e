"""The conditions that users type, such as `score >= 0.5`, and finding the column that they name."""

import difflib
import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rollout_core.errors import UsageError
from rollout_core.index.field_kinds import FieldKind
from rollout_core.values import DEEPEST_FIELD, MOST_FIELDS, as_flag, as_number, is_blank

_COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_COMPARISON = re.compile("(" + "|".join(_COMPARISONS) + ")")
_EXAMPLE = "a rule is a field, or a comparison such as 'score >= 0.5'"


class Condition(NamedTuple):
    field: str
    comparison: str | None = None  # None takes the field as yes or no
    target: float | str = ""

    def judge(self, value: Any) -> bool | None:
        if is_blank(value):
            return None
        if self.comparison is None:
            return as_flag(value)
        if isinstance(self.target, str):
            return _COMPARISONS[self.comparison](str(value).strip().casefold(), self.target.casefold())
        number = as_number(value)
        return None if number is None else _COMPARISONS[self.comparison](number, self.target)

    def judge_numbers(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """`judge` over a whole array, as 1, 0 or NaN, where the target is no text."""
        if self.comparison is None:
            return np.where(np.isin(numbers, (-1, 0, 1)), numbers == 1, np.nan)
        return np.where(np.isnan(numbers), np.nan, _COMPARISONS[self.comparison](numbers, self.target))

    @property
    def is_numeric(self) -> bool:
        return self.comparison is None or not isinstance(self.target, str)

    def __str__(self) -> str:
        target = f"{self.target:.15g}" if isinstance(self.target, float) else repr(self.target)
        return (
            f"{self.field} is true" if self.comparison is None else f"{self.field} {self.comparison} {target}"
        )


def read_condition(text: str, kinds: Mapping[str, FieldKind]) -> Condition:
    """`kinds` has the columns that it may name. Raises `UsageError` where it cannot be read."""
    name, *rest = (part.strip() for part in _COMPARISON.split(text, maxsplit=1))
    if not name or (rest and (not rest[1] or _COMPARISON.match(rest[1]))):
        raise UsageError(f"cannot read the rule {text!r}: {_EXAMPLE}")
    field = find_field(name, kinds)
    kind = kinds[field]
    if not rest:
        if kind != "flag":
            example = f"{field} >= 0.5" if kind == "number" else f"{field} == done"
            raise UsageError(
                f"{field} holds more than yes and no, so it needs a comparison such as '{example}'"
            )
        return Condition(field)
    comparison, target = rest[0], rest[1].strip("'\"")
    number = as_number(target)
    if number is None and (comparison not in ("==", "=", "!=") or kind == "number"):
        raise UsageError(f"cannot read the rule {text!r}: {target!r} is not a number")
    if number is None and kind == "flag" and (flag := as_flag(target)) is not None:
        return Condition(field) if flag == (comparison != "!=") else Condition(field, "!=", 1.0)
    return Condition(field, comparison, target if number is None else number)


def column_named_in(condition: str, available: Collection[str]) -> str:
    return find_field(_COMPARISON.split(condition, maxsplit=1)[0].strip(), available)


def find_field(name: str, available: Collection[str]) -> str:
    """A field by its name in any case, by the end of its dotted name, or with RAGEN's tag before it."""
    wanted = name.strip().casefold()
    for matches in (
        [field for field in available if field == name],
        [field for field in available if field.casefold() == wanted],
        [field for field in available if field.casefold().endswith("." + wanted)],
        [
            field
            for field in available
            if field.casefold() in (wanted.partition("/")[2], wanted.removeprefix("metadata."))
        ],
    ):
        if len(set(matches)) == 1:
            return matches[0]
        if matches:
            raise UsageError(
                f"{name!r} may be any of {', '.join(sorted(set(matches))[:12])}; name one in full"
            )
    near = difflib.get_close_matches(name, available, n=5, cutoff=0.5) or sorted(set(available))[:12]
    hint = f"; try {', '.join(dict.fromkeys(near))}" if near else ""
    if name.count(".") >= DEEPEST_FIELD:
        raise UsageError(f"cannot use {name!r}: only fields up to {DEEPEST_FIELD} levels deep can be used")
    if len(available) >= MOST_FIELDS:
        raise UsageError(
            f"cannot find {name!r}: only a dump's first {MOST_FIELDS:,} fields can be used{hint}"
        )
    raise UsageError(f"no dump has a field named {name!r}{hint}")
