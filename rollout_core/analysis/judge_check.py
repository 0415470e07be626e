"""Checking a judge: drawing episodes for a person to label, and what their labels say of it.

Only drawn episodes count, and only whole rounds of them: labels that a person gave by choice, or the
part of a round that happened to be labelled already, would be no random sample.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.annotations import checks, labels, scans
from rollout_core.annotations.checks import Framed
from rollout_core.annotations.columns import scan_behind
from rollout_core.annotations.judge_errors import JudgeErrors, Stratum, judge_errors
from rollout_core.annotations.names import SCAN_PREFIX
from rollout_core.annotations.sampling import CHECKING, SHOWING, lots_of
from rollout_core.annotations.scans import Scan
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Ints
from rollout_core.errors import UsageError

ROUND = 20  # episodes, half from each verdict
FIRST_ROUNDS = 3


class Drawn(NamedTuple):
    key: str
    id: int
    verdict: bool  # the judge's
    label: bool | None  # the person's
    passed: bool  # the person could not tell
    round: int

    @property
    def pending(self) -> bool:
        return self.label is None and not self.passed


class JudgeCheck(NamedTuple):
    id: int
    label_name: str  # under which the person's answers are kept
    frame: Ints  # the episodes that the draw was from
    drawn: list[Drawn]  # in the order in which they are shown, which hides their verdicts
    counted: list[Drawn]  # the labelled ones of the whole rounds
    judged: stats.Estimate | None  # the judge's own rate in the frame
    errors: JudgeErrors | None

    @property
    def disagreements(self) -> list[Drawn]:
        return [drawn for drawn in self.counted if drawn.label != drawn.verdict]


def is_checkable(scan: Scan, class_name: str) -> bool:
    return scan.by_model and (bool(class_name) or scan.value_kind == "flag")


def judge_check(catalog: Catalog, column: str) -> JudgeCheck | None:
    """The latest check that drew any of these episodes."""
    scan, class_name = scan_behind(column)
    if scan is None or column not in catalog.column_kinds:
        return None
    for check in checks.checks_of(scan, class_name):
        frame = checks.frame_of(check)
        ids = {key: found[0] for key, found in catalog.ids_with_keys(frame).items()}
        if any(frame[key].round for key in ids):
            return _worked_out(catalog, check, column.removeprefix(SCAN_PREFIX), frame, ids)
    return None


def begin_check(catalog: Catalog, column: str) -> None:
    """Draw from all the episodes here that the judge has answered."""
    scan, class_name = scan_behind(column)
    if scan is None or not is_checkable(scan, class_name):
        raise UsageError("only a model's answers of yes or no, or of one class, can be checked")
    values = scans.values_of(scan)
    verdicts = {key: values[key] == (class_name or 1) for key in catalog.ids_with_keys(values)}
    if not verdicts:
        raise UsageError("the judge has answered on none of these episodes")
    draw_more(catalog, checks.begin_check(scan, class_name, verdicts), FIRST_ROUNDS)


def draw_more(catalog: Catalog, check: int, rounds: int = 1) -> None:
    """Where one verdict runs out, the other fills the round."""
    frame = checks.frame_of(check)
    left = [key for key in catalog.ids_with_keys(frame) if frame[key].round is None]
    ordered = [left[at] for at in np.argsort(lots_of(left, CHECKING)).tolist()]
    yeses, noes = ([key for key in ordered if frame[key].verdict == verdict] for verdict in (True, False))
    by_turns = sorted([*enumerate(yeses), *enumerate(noes)])[: rounds * ROUND]
    first = max((framed.round or 0 for framed in frame.values()), default=0) + 1
    checks.mark_drawn(check, [(key, first + at // ROUND) for at, (_, key) in enumerate(by_turns)])


def _worked_out(
    catalog: Catalog, check: int, label_name: str, frame: Mapping[str, Framed], ids: Mapping[str, int]
) -> JudgeCheck:
    given = labels.label_values(labels.spelled(label_name))
    keys = [key for key in ids if frame[key].round]
    order = np.lexsort((lots_of(keys, SHOWING), np.array([frame[key].round or 0 for key in keys])))
    drawn = [
        Drawn(key, ids[key], frame[key].verdict, given.get(key), frame[key].passed, frame[key].round or 0)
        for key in (keys[at] for at in order.tolist())
    ]
    unfinished = min((item.round for item in drawn if item.pending), default=np.inf)
    counted = [item for item in drawn if item.round < unfinished and item.label is not None]
    members, verdicts = np.array(list(ids.values())), np.array([frame[key].verdict for key in ids])
    judged = _rate_by_problem(catalog, members, verdicts.astype(float))
    yes, no = (
        Stratum(
            int((verdicts == verdict).sum()),
            sum(item.verdict == verdict for item in counted),
            sum(item.verdict == verdict and bool(item.label) for item in counted),
        )
        for verdict in (True, False)
    )
    errors = judge_errors(yes, no, judged, np.random.default_rng(0)) if judged and counted else None
    return JudgeCheck(check, label_name, members, drawn, counted, judged, errors)


def _rate_by_problem(catalog: Catalog, ids: Ints, values: stats.Floats) -> stats.Estimate | None:
    """A problem is one cluster at all its checkpoints, since they are pooled here."""
    problem = catalog.columns.problem[ids]
    units = np.where(problem == NONE, -1 - catalog.columns.cluster[ids].astype(np.int64), problem)
    clusters = np.unique(units, return_inverse=True)[1]
    return stats.clustered_rate(np.bincount(clusters, values), np.bincount(clusters))
