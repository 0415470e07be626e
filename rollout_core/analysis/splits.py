"""Keeping training apart from validation. A run of unknown split is taken for an evaluation."""

from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import UsageError

# In the order in which one is preferred.
SPLIT_NAMES = {"val": "validation", "test": "test", "train": "training"}
_UNSPLIT = "other"


def of_split(catalog: Catalog, scope: Scope, split: str | None) -> Scope:
    """Just the runs that are known to be of `split`, if one is given."""
    if split is None:
        return scope
    if split not in SPLIT_NAMES:
        raise UsageError(f"the split must be train, val or test, not {split!r}")
    splits = {run: catalog.run_info[run].split for run in scope.runs or catalog.runs}
    if split not in splits.values():
        present = ", ".join(name for name in SPLIT_NAMES if name in splits.values())
        remedy = f"the splits here are: {present}" if present else "a layout with the group split can name it"
        raise UsageError(f"no run is of the split {split}; {remedy}")
    return scope._replace(runs=tuple(run for run, own in splits.items() if own == split))


def by_split(catalog: Catalog, scope: Scope) -> dict[str, Scope]:
    """The runs that may be ranked together, beginning with those to open on."""
    splits = {run: catalog.run_info[run].split for run in scope.runs or catalog.runs}
    held_out = next((name for name in ("val", "test") if name in splits.values()), _UNSPLIT)
    runs: dict[str, list[str]] = {name: [] for name in ("val", "test", _UNSPLIT, "train")}
    for run, split in splits.items():
        runs[split or held_out].append(run)
    scopes = {name: scope._replace(runs=tuple(members)) for name, members in runs.items() if members}
    return scopes if len(scopes) > 1 else {next(iter(scopes), _UNSPLIT): scope}


def leading_split(catalog: Catalog, scope: Scope, split: str | None = None) -> Scope:
    """The runs of `split`, or without one those to open on."""
    return of_split(catalog, scope, split) if split else next(iter(by_split(catalog, scope).values()))


def split_title(split: str) -> str:
    return SPLIT_NAMES.get(split, "other runs").capitalize()
