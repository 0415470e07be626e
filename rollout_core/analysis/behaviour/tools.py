"""Each tool's calls, failures and worth, checkpoint by checkpoint."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rollout_core.analysis.behaviour.examples import commonest_message
from rollout_core.analysis.health.evidence import Evidence
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Floats, Ints, positions_by_code
from rollout_core.index.workers import Progress
from rollout_core.runs.plan import Checkpoint

MOST_TOOLS_LISTED = 100


class ToolRow(NamedTuple):
    tool: str
    checkpoint: Checkpoint
    calls: int
    users: int  # episodes
    used_by: float  # a share of the episodes
    repeats: int  # calls just like the one before
    error_rate: float | None  # of the calls whose result is known
    success_with: float | None
    success_without: float | None
    message: str  # the commonest, of its failures


class ToolRows(NamedTuple):
    rows: list[ToolRow]  # the most called tool first, at every checkpoint
    tools: int  # with those not listed
    unread: int  # episodes without a transcript, which no share counts
    faults: list[str]


def tool_rows(catalog: Catalog, scope: Scope, progress: Progress = lambda done, total: None) -> ToolRows:
    measures, columns = Evidence(catalog, scope, progress).measures, catalog.columns
    tools, read = measures.tools, np.zeros(len(catalog))
    read[measures.turns.episode] = 1
    counted = scope.mask(catalog) & (columns.counted(read) == 1)

    def by_checkpoint(episodes: Ints, values: Floats | Ints | None = None) -> Floats:
        return np.bincount(columns.checkpoint[episodes], values, len(catalog.checkpoints)).astype(float)

    def outcomes(episodes: Ints) -> tuple[Floats, Floats]:
        judged = episodes[~np.isnan(columns.success[episodes])]
        return by_checkpoint(judged, columns.success[judged]), by_checkpoint(judged)

    everyone, uses = np.flatnonzero(counted), np.flatnonzero(counted[tools.episode])
    episodes, (all_wins, all_judged) = by_checkpoint(everyone), outcomes(everyone)
    by_tool = [(tools.names[code], uses[own]) for code, own in positions_by_code(tools.code[uses])]
    by_tool.sort(key=lambda item: (-tools.calls[item[1]].sum(), item[0]))
    rows = []
    for name, own in by_tool[:MOST_TOOLS_LISTED]:
        users, failing = tools.episode[own], own[tools.failed[own] > 0]
        calls, repeats, answered, failed = (
            by_checkpoint(users, counts[own])
            for counts in (tools.calls, tools.repeats, tools.judged, tools.failed)
        )
        using, (wins, judged) = by_checkpoint(users), outcomes(users)
        messages = {
            code: commonest_message(Counter(filter(None, tools.messages.take(failing[at]).to_pylist())))
            for code, at in positions_by_code(columns.checkpoint[tools.episode[failing]])
        }
        rows += [
            ToolRow(
                name,
                catalog.checkpoints[code],
                int(calls[code]),
                int(using[code]),
                float(using[code] / episodes[code]),
                int(repeats[code]),
                _share(failed[code], answered[code]),
                _share(wins[code], judged[code]),
                _share(all_wins[code] - wins[code], all_judged[code] - judged[code]),
                messages.get(code, ""),
            )
            for code in np.flatnonzero(episodes).tolist()
        ]
    unread = int((scope.mask(catalog) & (columns.counted(read) == 0)).sum())
    return ToolRows(rows, len(by_tool), unread, measures.faults)


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
