"""Reading dumps straight into memory, past the cache, for those who want every episode of a few files."""

import os
from typing import NamedTuple

from rollout_core.episode import Episode
from rollout_core.errors import ReadError
from rollout_core.formats.reading import DumpReader
from rollout_core.garbage import collector_paused
from rollout_core.index.discovery import roots_of, scan
from rollout_core.index.dump_info import DumpSurvey
from rollout_core.runs.plan import Choices, PlacedDump, Plan, make_plan

_CAUSES_SHOWN = 3


class ReadDump(NamedTuple):
    dump: PlacedDump
    reading: DumpReader
    episodes: list[Episode]


def read_directly(
    path: str | os.PathLike[str], choices: Choices, *, follow_symlinks: bool = False
) -> tuple[list[ReadDump], Plan]:
    found, skipped = scan(roots_of([path]), follow_symlinks=follow_symlinks)
    surveys = {file.name: DumpSurvey(file) for file in found}
    with collector_paused():
        episodes = {name: [episode for episode, _ in survey] for name, survey in surveys.items()}
    plan = make_plan([(file, surveys[file.name].info) for file in found], skipped, choices)
    return [
        ReadDump(dump, reading, [dump.settle(episode) for episode in episodes[dump.file.name]])
        for dump in plan.dumps
        if (reading := surveys[dump.file.name].reading)
    ], plan


def require_dumps(plan: Plan, path: object) -> None:
    """Raise, with the causes, if nothing at `path` could be read."""
    if plan.dumps:
        return
    files = sorted(plan.unused, key=lambda file: file.harmless)
    if len(files) == 1 and files[0].file and files[0].file.path == files[0].file.root.path:
        raise ReadError(f"{path}: {files[0].cause}")
    causes = [f"{file.name}: {file.cause}" for file in files[:_CAUSES_SHOWN]]
    if len(files) > _CAUSES_SHOWN:
        causes.append(f"and {len(files) - _CAUSES_SHOWN:,} more")
    hint = "; ".join(causes) or "it should hold verl or RAGEN pickles, or JSON Lines with chats"
    raise ReadError(f"{path}: no rollout dumps could be read ({hint})")
