"""The dumps as a tree of folders, each with its own numbers."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rollout_core.analysis.recorded import mean_of_known
from rollout_core.catalog.catalog import Catalog
from rollout_core.runs.layout import natural_key
from rollout_core.runs.plan import PlacedDump
from rollout_core.text import count_of, one_line

_MOST_LINES_UNFOLDED = 60
_INDENT = "\u2003\u2002"


class DumpTotals(NamedTuple):
    success_rate: float | None  # among the episodes whose success is known
    unknown: int
    mean_reward: float | None
    rows_skipped: int
    errors: int


class Line(NamedTuple):
    path: str  # a dump's name, or a folder's
    label: str
    depth: int
    is_folder: bool
    dumps: Sequence[PlacedDump]


class Tree(NamedTuple):
    lines: list[Line]
    frame: pd.DataFrame  # a row for each line
    dumps: int


def dump_totals(catalog: Catalog, name: str) -> DumpTotals:
    ids, dump = catalog.ids_in(name), catalog.dump_named(name)
    success = catalog.columns.success[ids.start : ids.stop]
    return DumpTotals(
        mean_of_known(success),
        int(np.isnan(success).sum()),
        mean_of_known(catalog.columns.reward[ids.start : ids.stop]),
        dump.info.rows_skipped if dump else 0,
        int((catalog.columns.error[ids.start : ids.stop] == 1).sum()),
    )


def file_tree(catalog: Catalog, folder: str = "", wanted: str = "") -> Tree:
    """The dumps beneath `folder` whose paths contain `wanted`, unfolded as deep as stays readable."""
    prefix = f"{folder}/" if folder else ""
    dumps = [
        dump
        for dump in catalog.dumps
        if dump.file.name.startswith(prefix) and wanted.casefold() in dump.file.name.casefold()
    ]
    lines = list(_lines(dumps, prefix, 0))
    at_depth, deepest = Counter(line.depth for line in lines), 0
    while at_depth[deepest + 1] and (
        wanted or sum(at_depth[depth] for depth in range(deepest + 2)) <= _MOST_LINES_UNFOLDED
    ):
        deepest += 1
    lines = [line for line in lines if line.depth <= deepest]
    frame = pd.DataFrame([_row(catalog, line, unfolded=line.depth < deepest) for line in lines])
    return Tree(lines, _typed(frame) if lines else frame, len(dumps))


def steps_text(steps: Sequence[int]) -> str | None:
    return f"{steps[0]} to {steps[-1]}" if len(steps) > 1 else str(steps[0]) if steps else None


def _lines(dumps: Sequence[PlacedDump], prefix: str, depth: int) -> Iterator[Line]:
    """A folder with a single dump, or with a single folder, shares its line with it."""
    branches = defaultdict(list)
    for dump in dumps:
        first, slash, _ = dump.file.name.removeprefix(prefix).partition("/")
        branches[first + slash].append(dump)
    for branch in sorted(branches, key=natural_key):
        members = branches[branch]
        if len(members) == 1:
            name = members[0].file.name
            yield Line(name, name.removeprefix(prefix), depth, False, members)
        else:
            path = posixpath.commonpath([posixpath.dirname(dump.file.name) for dump in members])
            yield Line(path, f"{path.removeprefix(prefix)}/", depth, True, members)
            yield from _lines(members, f"{path}/", depth + 1)


def _row(catalog: Catalog, line: Line, *, unfolded: bool) -> dict[str, Any]:
    """A folder gets sums and no rates, since a rate pooled over checkpoints describes none of them."""
    dumps, runs = line.dumps, {dump.run for dump in line.dumps}
    totals = None if line.is_folder else dump_totals(catalog, line.path)
    mark = ("▾ " if unfolded else "▸ ") if line.is_folder else ""
    return {
        "Name": _INDENT * line.depth + mark + one_line(line.label),
        "Path": line.path,
        "Format": count_of(len(dumps), "dump") if line.is_folder else dumps[0].info.format,
        "Size": sum(dump.file.size for dump in dumps),
        "Run": count_of(len(runs), "run") if len(runs) > 1 else dumps[0].run,
        "Step": steps_text(sorted({step for dump in dumps for step in dump.steps()})),
        "Episodes": sum(dump.info.episodes for dump in dumps),
        "Success": totals and totals.success_rate,
        "Unknown": totals and totals.unknown,
        "Reward": totals and totals.mean_reward,
        "Errors": sum(dump.info.errors for dump in dumps),
        "Rows skipped": sum(dump.info.rows_skipped for dump in dumps),
    }


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Reward stands in only where some success is unknown."""
    frame = frame.astype({"Success": "float64", "Reward": "float64", "Unknown": "Int64"})
    frame = frame if frame["Errors"].any() else frame.drop(columns="Errors")
    return frame if frame["Unknown"].any() else frame.drop(columns=["Unknown", "Reward"])
