"""Episodes in memory."""

from rollout_core.api.opening import PathName
from rollout_core.catalog.direct import read_directly
from rollout_core.dump import Dump
from rollout_core.runs.plan import Choices, require_dumps


def load(
    path: PathName,
    *,
    success: str | None = None,
    group_by: str | None = None,
    layout: str | None = None,
    errors: str | None = None,
) -> Dump:
    """Read a dump, or every dump in a folder, into memory.

    Args:
        path: A dump, or a folder that holds dumps at any depth.
        success: What counts as success: a yes-or-no field, or a comparison such as `"score >= 0.5"`.
            By default it is what the dumps record.
        group_by: The field that names an episode's problem. By default the prompt does.
        layout: A regular expression that finds the groups `run`, `step`, `method`, `seed` or `split`
            in a dump's path.
        errors: `"exclude"` makes success unknown for episodes that ended in an error. By default
            their recorded score stands.

    Returns:
        A `Dump`, with `episodes`, and `warnings` for whatever could not be read.

    Raises:
        LensError: If nothing can be read, or an argument does not fit the dumps.
    """
    dumps, catalog = read_directly(path, Choices(success, group_by, layout, errors))
    require_dumps(catalog.plan, path)
    episodes = [episode for dump in dumps for episode in dump.episodes]
    return Dump(episodes, catalog.plan.warnings(), [dump.reading.batch for dump in dumps])
