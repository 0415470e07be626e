"""The curves in trainers' own logs."""

from collections.abc import Iterable
from typing import Any

from rollout_core.api.opening import PathName, paths_in, warn_caller
from rollout_core.runs.plan import Choices


def logs(
    path: PathName,
    *,
    logs: PathName | Iterable[PathName] = (),
    key: str | Iterable[str] = (),
    layout: str | None = None,
) -> list[dict[str, Any]]:
    """What `rollout-lens logs --json` prints: one item for each run and logged key.

    Args:
        path: A trainer's log, or a folder that holds logs and dumps.
        logs: Logs, or folders of them, that lie elsewhere.
        key: The quantities, keys or patterns to give, such as "entropy" or "actor/*". By default, all.
        layout: A regular expression that finds `run` and `step` in a dump's path.

    Returns:
        Items with `run`, `key`, `steps` and `values`, and also `quantity`, `files` and `dump_steps`.
        `run` is None for a log that cannot be matched to a run, and a warning says why.
    """
    from rollout_core.catalog.catalog import open_catalog
    from rollout_core.trainer_logs.curves import require_logs
    from rollout_core.trainer_logs.library import read_logs

    catalog = open_catalog([path], Choices(layout=layout))
    curves = read_logs(catalog.contents, catalog.dumps, paths_in(logs))
    warn_caller(curves.warnings())
    require_logs(curves, path)
    return curves.only([key] if isinstance(key, str) else list(key)).records()
