"""What kind of value a field's column holds."""

from collections.abc import Iterable, Mapping
from typing import Literal

from rollout_core.values import Scalar, as_flag, as_number, is_blank

FieldKind = Literal["flag", "number", "text"]

_NARROWEST_FIRST: tuple[FieldKind, ...] = ("flag", "number", "text")


def kind_of(values: Iterable[Scalar | None]) -> FieldKind | None:
    """None where every value is blank."""
    any_known, all_flags, all_numbers = False, True, True
    for value in set(values):
        if is_blank(value):
            continue
        any_known = True
        all_flags = all_flags and as_flag(value) is not None
        all_numbers = all_numbers and (type(value) is not str or as_number(value) is not None)
        if not all_flags and not all_numbers:
            return "text"
    if not any_known:
        return None
    return "flag" if all_flags else "number"


def merged_kinds(parts: Iterable[Mapping[str, FieldKind]]) -> dict[str, FieldKind]:
    """For each name, the narrowest kind that fits it in every part."""
    kinds: dict[str, FieldKind] = {}
    previous = None
    for part in parts:
        if part == previous:  # as for nearly all the dumps of a run
            continue
        previous = part
        for name, kind in part.items():
            kinds[name] = max(kinds.get(name, kind), kind, key=_NARROWEST_FIRST.index)
    return kinds
