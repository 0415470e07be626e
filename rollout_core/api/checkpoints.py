"""Summarising and comparing checkpoints."""

from typing import Any, Literal

from rollout_core.api.opening import PathName, open_with_warnings
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Choices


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
    return summary.summarize(open_with_warnings(path, Choices(success, group_by, layout)), by_env=by == "env")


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
        compare_paths(a, b, lambda path: open_with_warnings(path, Choices(success, group_by, layout)))
    )
