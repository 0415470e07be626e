"""How success is decided. One rule holds for a whole run, so that its checkpoints can be compared."""

import difflib
import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rollout_core.errors import UsageError
from rollout_core.index.dump_info import DumpInfo, FieldKind
from rollout_core.values import as_flag, as_number, is_blank

# Attributes of every episode that a rule may name. They win over a field of the same name.
BUILT_IN = ("score", "reward", "turns")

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
    """The user's own rule."""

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

    def holds_for(self, numbers: Any) -> Any:
        """`judge` over a whole array, for a numeric target. Unknown (NaN) meets no condition."""
        return _COMPARISONS[self.comparison or "=="](numbers, self.target) & (numbers == numbers)

    def __str__(self) -> str:
        target = f"{self.target:.15g}" if isinstance(self.target, float) else repr(self.target)
        return (
            f"{self.field} is true" if self.comparison is None else f"{self.field} {self.comparison} {target}"
        )


class SuccessRule(NamedTuple):
    kind: Literal["condition", "file", "binary scores", "unknown"]
    words: str
    condition: Condition | None = None


def parse_condition(text: str, dumps: Sequence[DumpInfo]) -> Condition:
    name, *rest = (part.strip() for part in _COMPARISON.split(text, maxsplit=1))
    if not name or (rest and (not rest[1] or _COMPARISON.match(rest[1]))):
        raise UsageError(f"cannot read the rule {text!r}: {_EXAMPLE}")
    kinds = field_kinds(dumps)
    field = find_field(name, [*BUILT_IN, *kinds])
    kind = kinds.get(field, "number")
    if field in BUILT_IN:
        kind = "flag" if field != "turns" and _binary(dumps) else "number"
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
    near = difflib.get_close_matches(name, available, n=5, cutoff=0.5) or sorted(set(available))[:12]
    hint = f"; try {', '.join(dict.fromkeys(near))}" if near else ""
    raise UsageError(f"no dump has a field named {name!r}{hint}")


def field_kinds(dumps: Sequence[DumpInfo]) -> dict[str, FieldKind]:
    kinds: dict[str, FieldKind] = {}
    for info in dumps:
        for name, kind in info.fields.items():
            kinds[name] = max(kinds.get(name, kind), kind, key=("flag", "number", "text").index)
    return kinds


def choose_rule(dumps: Sequence[DumpInfo], condition: Condition | None) -> SuccessRule:
    """The rule of the run that has these dumps."""
    if condition and (condition.field in BUILT_IN or any(condition.field in info.fields for info in dumps)):
        return SuccessRule("condition", f"decided by your rule: {condition}", condition)
    graded = sorted({name for info in dumps for name in info.graded_fields})
    fields = sorted({name for info in dumps for name in info.success_fields})
    ways = []
    if any(info.recorded for info in dumps):
        ways.append(f"recorded in each episode's {' or '.join(fields) or 'success'} field")
    if any(info.inferred for info in dumps):
        ways.append("inferred from the success rates that the trainer recorded, as the top-scoring episodes")
    # Taking only the 0s and 1s of a graded field would give the rate of a biased part of the episodes.
    if ways and not graded:
        return SuccessRule("file", ", or else ".join(ways))
    if not all(info.scores_may_judge for info in dumps):
        return SuccessRule("unknown", "unknown for each episode: only the trainer's overall rate is recorded")
    if _binary(dumps):
        low = "−1" if any(-1 in info.scores for info in dumps) else "0"
        return SuccessRule("binary scores", f"inferred from the scores, which are all {low} or 1")
    cause = f"{' and '.join(graded)} holds more than yes and no" if graded else "no success is recorded"
    scores = "the scores are not all 0 or 1" if any(info.scores for info in dumps) else "there are no scores"
    return SuccessRule("unknown", f"unknown: {cause}, and {scores}")


def _binary(dumps: Sequence[DumpInfo]) -> bool:
    scores = {score for info in dumps for score in info.scores}
    return bool(scores) and (scores <= {0, 1} or scores <= {-1, 1})
