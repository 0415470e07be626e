"""Naming a checkpoint as PATH or PATH@STEP."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from rollout_core.analysis.comparison import Comparison, compare_checkpoints
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint
from rollout_core.errors import LensError, UsageError

_STEPS_LISTED = 20


def compare_paths(
    a: str | os.PathLike[str], b: str | os.PathLike[str], open_path: Callable[[str], Catalog]
) -> Comparison:
    sides = [_split(os.fspath(side)) for side in (a, b)]
    catalogs = {path: open_path(path) for path in dict.fromkeys(path for path, _ in sides)}
    first, second = (_checkpoint(catalogs[path], path, step) for path, step in sides)
    comparison = compare_checkpoints(catalogs[sides[0][0]], first, second, other=catalogs[sides[1][0]])
    if first != second:
        return comparison
    # Two files may well have the same run and step, and then only their paths tell them apart.
    return comparison._replace(
        a=comparison.a._replace(checkpoint=Checkpoint(*sides[0])),
        b=comparison.b._replace(checkpoint=Checkpoint(*sides[1])),
    )


def _split(side: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)@(-?\d{1,18})", side, re.DOTALL)
    return (match[1], int(match[2])) if match and not Path(side).exists() else (side, None)


def _checkpoint(catalog: Catalog, path: str, step: int | None) -> Checkpoint:
    if not catalog.checkpoints:
        raise LensError(f"{path} holds no episodes, so there is nothing to compare")
    candidates = [checkpoint for checkpoint in catalog.checkpoints if step in (None, checkpoint.step)]
    if len(candidates) == 1:
        return candidates[0]
    runs = list(dict.fromkeys(checkpoint.run for checkpoint in candidates))
    if len(runs) > 1:
        raise UsageError(f"{path} holds several runs ({listed(runs)}); give the folder or file of one")
    steps = [str(number) for number in sorted({c.step for c in catalog.checkpoints if c.step is not None})]
    known = ", ".join(steps if len(steps) <= _STEPS_LISTED else [*steps[:3], "…", *steps[-3:]]) or "none"
    if step is None:
        raise UsageError(f"{path} holds several steps ({known}); choose one, as in {path}@{steps[-1]}")
    raise UsageError(f"{path} has no step {step}; its steps are: {known}")
