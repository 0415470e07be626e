"""Episodes in memory."""

from rollout_core.api.opening import PathName
from rollout_core.catalog.direct import read_directly, require_dumps
from rollout_core.dump import Dump
from rollout_core.runs.plan import Choices


def load(
    path: PathName, *, success: str | None = None, group_by: str | None = None, layout: str | None = None
) -> Dump:
    """Read a dump, or every dump in a folder, into memory."""
    dumps, plan = read_directly(path, Choices(success, group_by, layout))
    require_dumps(plan, path)
    episodes = [episode for dump in dumps for episode in dump.episodes]
    return Dump(episodes, plan.warnings(), [dump.reading.batch for dump in dumps])
