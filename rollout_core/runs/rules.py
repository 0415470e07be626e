"""How success is decided. One rule holds for a whole run, so that its checkpoints can be compared."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from rollout_core.index.dump_info import DumpInfo
from rollout_core.index.field_kinds import FieldKind, merged_kinds
from rollout_core.runs.conditions import Condition, read_condition

# Attributes of every episode that a rule may name. They win over a field of the same name.
BUILT_IN = ("score", "reward", "turns")


class SuccessRule(NamedTuple):
    kind: Literal["condition", "file", "binary scores", "unknown"]
    words: str
    condition: Condition | None = None
    field: str | None = None  # what a dump must hold for its episodes to be judged

    def can_judge(self, dump: DumpInfo) -> bool:
        """False for a dump that lacks what the rest of its run is judged by."""
        if self.kind == "file":
            return dump.recorded + dump.inferred > 0 or not dump.scores_may_judge
        if self.kind == "binary scores":
            return bool(dump.scores)
        return self.field is None or self.field in dump.fields


def parse_condition(
    text: str, dumps: Sequence[DumpInfo], provided: Mapping[str, FieldKind] | None = None
) -> Condition:
    """The user's success rule, which may name a field, a provided column or one of `BUILT_IN`."""
    score: FieldKind = "flag" if has_binary_scores(dumps) else "number"
    built_in: dict[str, FieldKind] = {"score": score, "reward": score, "turns": "number"}
    return read_condition(text, {**field_kinds(dumps), **(provided or {}), **built_in})


def field_kinds(dumps: Iterable[DumpInfo]) -> dict[str, FieldKind]:
    return merged_kinds(info.fields for info in dumps)


def choose_rule(
    dumps: Sequence[DumpInfo], condition: Condition | None, provided: Collection[str] = ()
) -> SuccessRule:
    """The rule of the run that has these dumps. `provided` names the columns that no dump supplies."""
    if condition:
        words = f"decided by your rule: {condition}"
        if condition.field in provided or condition.field in BUILT_IN:
            return SuccessRule("condition", words, condition)
        if any(condition.field in info.fields for info in dumps):
            return SuccessRule("condition", words, condition, condition.field)
    graded = sorted({name for info in dumps for name in info.graded_fields})
    fields = sorted({name for info in dumps for name in info.success_fields})
    ways = []
    if any(info.recorded for info in dumps):
        ways.append(f"recorded in each episode's {' or '.join(fields) or 'success'} field")
    if any(info.inferred for info in dumps):
        ways.append("inferred from the success rates that the trainer recorded, as the top-scoring episodes")
    # Taking only the 0s and 1s of a graded field would give the rate of a biased part of the episodes.
    if ways and not graded:
        return SuccessRule("file", ", or else ".join(ways), field=" or ".join(fields) or "success")
    if not all(info.scores_may_judge for info in dumps):
        if any(info.metrics for info in dumps):
            return SuccessRule(
                "unknown", "unknown for each episode: only the trainer's overall rate is recorded"
            )
        return SuccessRule(
            "unknown", "unknown: no success is recorded, and here a score of 1 need not mean it"
        )
    if has_binary_scores(dumps):
        low = "−1" if any(-1 in info.scores for info in dumps) else "0"
        return SuccessRule(
            "binary scores", f"inferred from the scores, which are all {low} or 1", field="score"
        )
    cause = f"{' and '.join(graded)} holds more than yes and no" if graded else "no success is recorded"
    scores = "the scores are not all 0 or 1" if any(info.scores for info in dumps) else "there are no scores"
    return SuccessRule("unknown", f"unknown: {cause}, and {scores}")


def has_binary_scores(dumps: Iterable[DumpInfo]) -> bool:
    scores = {score for info in dumps for score in info.scores}
    return bool(scores) and (scores <= {0, 1} or scores <= {-1, 1})
