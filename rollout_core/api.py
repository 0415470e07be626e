"""The functions that `rollout_core` offers. docs/command-line.md describes them."""

import os
import warnings
from typing import TYPE_CHECKING, Any, Literal

from rollout_core.dump import Dump
from rollout_core.errors import UsageError
from rollout_core.index.direct import read_directly, require_dumps
from rollout_core.index.plan import Choices

if TYPE_CHECKING:
    from rollout_core.index.catalog import Catalog

PathName = str | os.PathLike[str]


def load(
    path: PathName, *, success: str | None = None, group_by: str | None = None, layout: str | None = None
) -> Dump:
    """Read a dump, or every dump in a folder, into memory."""
    dumps, plan = read_directly(path, Choices(success, group_by, layout))
    require_dumps(plan, path)
    episodes = [episode for dump in dumps for episode in dump.episodes]
    return Dump(episodes, plan.warnings(), [dump.reading.batch for dump in dumps])


def summarize(
    path: PathName,
    *,
    by: Literal["env"] | None = None,
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
) -> list[dict[str, Any]]:
    """What `rollout-lens summary --json` prints."""
    from rollout_core.analysis import summary

    if by not in (None, "env"):
        raise UsageError(f"by must be 'env' or None, not {by!r}")
    return summary.summarize(_open(path, Choices(success, group_by, layout)), by_env=by == "env")


def compare(
    a: PathName,
    b: PathName,
    *,
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
) -> dict[str, Any]:
    """What `rollout-lens compare --json` prints: B minus A, each a PATH or PATH@STEP."""
    from rollout_core.analysis.sides import compare_paths
    from rollout_core.analysis.wording import comparison_record

    return comparison_record(
        compare_paths(a, b, lambda path: _open(path, Choices(success, group_by, layout)))
    )


def _open(path: PathName, choices: Choices) -> "Catalog":
    from rollout_core.index.catalog import open_catalog

    catalog = open_catalog([path], choices)
    require_dumps(catalog.plan, path)
    for warning in catalog.plan.warnings():
        warnings.warn(warning, stacklevel=3)
    return catalog
