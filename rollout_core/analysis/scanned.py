"""What a scan's column rests on: who answered, on how many episodes, and how far it can be trusted."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.curves import Curve, curve_of
from rollout_core.analysis.judge_check import JudgeCheck, judge_check
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.annotations import scans
from rollout_core.annotations.columns import scan_behind
from rollout_core.annotations.judge_errors import corrected_share, tells_apart
from rollout_core.annotations.names import LABEL_PREFIX
from rollout_core.annotations.sampling import is_fair_sample
from rollout_core.annotations.scans import Definition, Scan, Status
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import percent

NOT_RANDOM = "not a random sample"
CORRECTED = "model-labelled and corrected, supposing that the judge errs alike at every checkpoint"
_NOTABLE, _UNEVEN = 0.01, 0.05  # shares of the episodes


class ScanStanding(NamedTuple):
    scan: Scan
    statuses: Counter[Status]  # of the episodes here that it asked about
    sampled: bool  # some checkpoint was asked about only in part
    lopsided: list[Checkpoint]  # where those episodes are no random sample
    check: JudgeCheck | None
    most_unanswered: float  # the largest share of one checkpoint's episodes

    @property
    def model_labelled(self) -> bool:
        return self.scan.by_model

    @property
    def about(self) -> str:
        return definition_words(self.scan.definition)

    @property
    def corrected(self) -> stats.Estimate | None:
        """Over all the episodes that the check was drawn from."""
        return self.check.errors.corrected if self.check and self.check.errors else None

    @property
    def checked(self) -> bool:
        return self.corrected is not None

    @property
    def unanswered(self) -> int:
        """Episodes that were asked about, and got no value."""
        return self.statuses.total() - self.statuses["answered"]

    @property
    def unanswered_words(self) -> list[str]:
        share = self.unanswered / max(self.statuses.total(), 1)
        uneven = f" (up to {percent(self.most_unanswered)} at one checkpoint)"
        words = f"{percent(share)} unanswered and left out" + uneven * (
            self.most_unanswered > share + _UNEVEN
        )
        return [words] * (self.model_labelled and share >= _NOTABLE)

    @property
    def caveat(self) -> str:
        words = ["model-labelled"] * self.model_labelled
        words += [NOT_RANDOM] if self.lopsided else ["sampled"] * self.sampled
        if self.model_labelled:
            words.append("checked but not corrected" if self.checked else "unchecked")
        return ", ".join(words + self.unanswered_words)


def scan_standing(catalog: Catalog, column: str) -> ScanStanding | None:
    """None for a column that is no scan's."""
    scan, _ = scan_behind(column)
    if scan is None:
        return None
    check, statuses = judge_check(catalog, column), scans.statuses_of(scan)
    counts: Counter[Status] = Counter()
    asked: dict[int, list[str]] = defaultdict(list)
    for key, ids in catalog.ids_with_keys(statuses).items():
        counts[statuses[key]] += len(ids)
        for code in catalog.columns.checkpoint[ids].tolist():
            asked[code].append(key)
    sizes = {catalog.checkpoints[code]: keys for code, keys in sorted(asked.items())}
    in_part = {
        checkpoint: keys for checkpoint, keys in sizes.items() if len(keys) < catalog.sizes[checkpoint]
    }
    lopsided = [at for at, keys in in_part.items() if not is_fair_sample(keys, catalog.sizes[at])]
    unanswered = (sum(statuses[key] != "answered" for key in keys) / len(keys) for keys in sizes.values())
    return ScanStanding(scan, counts, bool(in_part), lopsided, check, max(unanswered, default=0.0))


def caveat_of(catalog: Catalog, column: str) -> str:
    """A few words to show wherever a column's rate is. Those of the dumps need none."""
    if column not in catalog.column_kinds or column in catalog.fields:
        return ""
    if column.startswith(LABEL_PREFIX):
        return f"labelled episodes only, {NOT_RANDOM}" * bool(np.isnan(catalog.column(column)).any())
    standing = scan_standing(catalog, column)
    return standing.caveat if standing else ""


def scan_curve(catalog: Catalog, column: str, scope: Scope = EVERYTHING) -> Curve:
    """Over the checkpoints that have an answer."""
    rate = catalog.column_kinds[column] == "flag"
    curve = curve_of(catalog, column, catalog.column(column), scope, rate=rate)
    return curve._replace(points=[point for point in curve.points if point.estimate])


def corrected_curve(catalog: Catalog, column: str, scope: Scope = EVERYTHING) -> Curve | None:
    """At the checkpoints that the check drew from. None while it is unchecked, or no better than chance."""
    standing = scan_standing(catalog, column)
    check = standing and standing.check
    if not standing or not check or not check.errors or not tells_apart(check.errors):
        return None
    covered = {catalog.checkpoints[code] for code in np.unique(catalog.columns.checkpoint[check.frame])}
    curve, rng = scan_curve(catalog, column, scope), np.random.default_rng(0)
    points = [
        point._replace(
            estimate=corrected_share(check.errors, point.estimate, point.episodes - point.unknown, rng)
        )
        for point in curve.points
        if point.estimate and point.checkpoint in covered
    ]
    caveat = ", ".join(["model-labelled", "corrected", *standing.unanswered_words])
    return curve._replace(label=f"{column}, corrected", points=points, caveat=caveat)


def definition_words(definition: Definition) -> str:
    if definition.kind == "function":
        return f"the function {definition.text}"
    if definition.kind == "question":
        offered = ", ".join(definition.classes) or " to ".join(map(str, definition.scale or ()))
        return f"“{definition.text}”{f' ({offered})' * bool(offered)}, asked of {definition.model}"
    where = f" in {definition.role} messages" * bool(definition.role)
    case = ", in any letter case" * definition.ignore_case
    return f"a search for {'the expression ' * definition.regex}“{definition.text}”{where}{case}"
