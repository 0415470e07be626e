"""The Tools table."""

import pandas as pd

from rollout_core.analysis.behaviour.question import Question
from rollout_core.analysis.behaviour.tools import MOST_TOOLS_LISTED, tool_rows
from rollout_core.analysis.frames import Table
from rollout_core.analysis.scope import Scope
from rollout_core.text import count_of
from rollout_core.ui import links, notices, url
from rollout_core.ui.tables import show_results
from rollout_core.ui.view import View

_SHARES = ("Episodes using it", "Error rate", "Success with", "Success without")
_HINT = (
    "Click a row for the episodes that use the tool. The error rate is of the calls whose result the dump "
    "holds, told by an exit code or by wording such as “Error:”, which can err either way. "
    "Success with and without is no cause and effect: hard problems may call for a tool."
)


def show_tools(view: View, question: Question) -> None:
    scope = Scope(tuple(dict.fromkeys(question.a.runs + question.b.runs)), question.envs)
    rows, tools, unread, _ = view.snapshot.compute(tool_rows, scope)
    names = list(dict.fromkeys(row.tool for row in rows))
    if len(names) > 1 and (
        chosen := url.subset("Tools", "tool", names, placeholder=f"All {len(names)}", width=480)
    ):
        rows = [row for row in rows if row.tool in chosen]
    if not rows:
        notices.info("These episodes call no tool, and take no named action.")
        return
    frame = pd.DataFrame(
        {
            "Tool": [row.tool for row in rows],
            "Run": [row.checkpoint.run for row in rows],
            "Step": pd.array([row.checkpoint.step for row in rows], dtype="Int64"),
            "Calls": [row.calls for row in rows],
            "In episodes": [row.users for row in rows],
            "Episodes using it": [row.used_by for row in rows],
            "Same call twice in a row": [row.repeats for row in rows],
            "Error rate": [row.error_rate for row in rows],
            "Success with": [row.success_with for row in rows],
            "Success without": [row.success_without for row in rows],
            "Commonest error": [row.message or None for row in rows],
        }
    ).astype(dict.fromkeys(_SHARES, float))
    if any(partial := [row.checkpoint in view.catalog.partial for row in rows]):
        frame.insert(3, "Note", ["partial" if flag else None for flag in partial])
    frame = frame.drop(columns=["Run"] * (len(scope.runs) == 1)).dropna(axis="columns", how="all")
    table = Table(frame, dict.fromkeys(_SHARES, "percent"))
    if (row := show_results(table, "tools", clickable=True, rows_shown=18, hint=_HINT)) is not None:
        links.open_checkpoint(view, rows[row].checkpoint, scope, {"signal": f"tool:{rows[row].tool}"})
    if unread:
        notices.caption(f"Left out: {count_of(unread, 'episode')} without a turn of the model's to read.")
    if tools > MOST_TOOLS_LISTED:
        notices.caption(f"These are the {MOST_TOOLS_LISTED} most called of {tools:,} tools.")
