"""The means that a trainer wrote into its dumps, beside ours for the same episodes."""

import math
from typing import NamedTuple

import numpy as np

from rollout_core import stats
from rollout_core.analysis.memo import per_catalog
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import NONE, Floats, Ints
from rollout_core.runs.plan import Choices, PlacedDump
from rollout_core.text import number

_TOLERANCE = 1e-3
_MEAN_SCORES = ("avg_reward", "critic/score/mean")


class Recorded(NamedTuple):
    dump: PlacedDump
    name: str
    theirs: float
    ours: float | None  # None where we compute nothing that means the same

    @property
    def disagrees(self) -> bool:
        return self.ours is not None and not math.isclose(
            self.ours, self.theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE
        )

    def __str__(self) -> str:
        claim = f"For {self.dump.file.name}, {self.name} is recorded as {number(self.theirs)}"
        return f"{claim}, but its episodes give {number(self.ours)}"


def recorded_metrics(catalog: Catalog, scope: Scope, *, fields: bool = True) -> list[Recorded]:
    """Without `fields`, only those are checked that need no field to be read."""
    runs = set(scope.runs or catalog.runs)
    dumps = [dump for dump in catalog.dumps if dump.run in runs]
    return [item for dump in dumps for item in recorded_in(catalog, dump, fields=fields)]


def recorded_in(catalog: Catalog, dump: PlacedDump, *, fields: bool = True) -> list[Recorded]:
    return [
        Recorded(dump, name, value, _ours(_as_written(catalog), dump, name, fields))
        for name, value in dump.info.metrics.items()
    ]


def disagreements(catalog: Catalog, scope: Scope) -> list[str]:
    return [str(item) for item in recorded_metrics(catalog, scope, fields=False) if item.disagrees]


def has_own_rules(catalog: Catalog) -> bool:
    return catalog.choices != Choices(layout=catalog.choices.layout)


def _as_written(catalog: Catalog) -> Catalog:
    """The trainer knew nothing of the user's rules, so its figures are checked without them."""
    return _without_own_rules(catalog) if has_own_rules(catalog) else catalog


@per_catalog(kept=1)
def _without_own_rules(catalog: Catalog) -> Catalog:
    return catalog.with_choices(Choices(layout=catalog.choices.layout))


def _ours(catalog: Catalog, dump: PlacedDump, name: str, fields: bool) -> float | None:
    tag, _, measure = name.rpartition("/")
    field = name.removeprefix("avg_metrics.") if name.startswith("avg_metrics.") else measure
    span, columns = catalog.ids_in(dump.file.name), catalog.columns
    if name in _MEAN_SCORES:
        return mean_of_known(columns.score[span.start : span.stop])
    if name.startswith("avg_metrics.") and fields and field in dump.info.fields:
        return mean_of_known(catalog.field(field)[span.start : span.stop])
    if tag not in catalog.envs or not measure.startswith(("success", "pass@", "num_actions")):
        return None
    ids = span.start + np.flatnonzero(columns.env[span.start : span.stop] == catalog.envs.index(tag))
    if measure == "success":
        return mean_of_known(columns.success[ids])
    if measure == "num_actions" and fields and field in dump.info.fields:
        return mean_of_known(catalog.field(field)[ids])
    k = measure.removeprefix("pass@")
    return _pass_at(catalog, ids, int(k)) if k.isdecimal() and len(k) < 6 and int(k) else None


def _pass_at(catalog: Catalog, ids: Ints, k: int) -> float | None:
    success, group = catalog.columns.success[ids], catalog.columns.group[ids]
    if np.isnan(success).any() or (group == NONE).any():
        return None
    member = np.unique(group, return_inverse=True)[1]
    sizes = np.bincount(member)
    if (sizes < k).any():  # trainers differ in what they make of smaller groups
        return None
    return mean_of_known(stats.pass_at_k(np.bincount(member, success), sizes, k))


def mean_of_known(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
