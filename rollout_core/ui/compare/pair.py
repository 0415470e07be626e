"""Any two checkpoints: whether they differ, where, and on which problems."""

import pandas as pd
import streamlit as st

from rollout_core.analysis.comparison import Comparison, compare_by_env, compare_checkpoints
from rollout_core.analysis.frames import Table, differences_table
from rollout_core.analysis.problems import Flip, flips, prompts_of, telling_pair
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import qualifications, verdict
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.columns import Checkpoint
from rollout_core.figures.comparison import differences_figure
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_figure
from rollout_core.ui.tables import show_results
from rollout_core.ui.view import View

PROBLEMS_LISTED = 300


def show(view: View, scope: Scope) -> None:
    checkpoints = scope.checkpoints(view.catalog)
    if len(checkpoints) < 2:
        notices.info("There is only one checkpoint here. Open a folder with more, or choose more runs.")
        return
    last_of_first_run = sum(checkpoint.run == checkpoints[0].run for checkpoint in checkpoints) - 1
    with st.container(horizontal=True):
        a = url.select("A: from", "a", checkpoints)
        b = url.select("B: to", "b", checkpoints, default=last_of_first_run or 1)
    if not view.partial:  # the defaults move as training goes on, and a link must not
        for name, checkpoint in (("a", a), ("b", b)):
            if name not in st.query_params:
                url.write(name, str(checkpoint))
    if a == b:
        notices.info("Choose two different checkpoints.")
        return
    comparison = view.snapshot.compute(compare_checkpoints, a, b, scope)
    notices.sentence(verdict(comparison))
    (notices.caption if comparison.paired else notices.warning)(" ".join(qualifications(comparison)))
    _show_environments(view, comparison, scope)
    if comparison.paired:
        for column, name, changed in zip(st.columns(2), ("gained", "lost"), flips(comparison), strict=True):
            with column:
                _show_flips(view, comparison, name, changed)


def _show_environments(view: View, comparison: Comparison, scope: Scope) -> None:
    by_env = view.snapshot.compute(_by_env, comparison.a.checkpoint, comparison.b.checkpoint, scope)
    rows = {"All environments": comparison, **by_env} if len(by_env) > 1 else {"All": comparison}
    if len(rows) > 1:
        show_figure(differences_figure(rows), "differences")
    hint = "These p-values are not corrected for the number of environments." if len(rows) > 1 else ""
    show_results(differences_table(rows), "differences", hint=hint)


def _by_env(catalog: Catalog, a: Checkpoint, b: Checkpoint, scope: Scope) -> dict[str, Comparison]:
    """Takes checkpoints, since a `Comparison` holds arrays and cannot key a remembered result."""
    return compare_by_env(catalog, compare_checkpoints(catalog, a, b, scope), scope)


def _show_flips(view: View, comparison: Comparison, name: str, changed: list[Flip]) -> None:
    notices.heading(f"{len(changed):,} {name}")
    if not changed:
        return
    a, b, listed = comparison.a.checkpoint, comparison.b.checkpoint, changed[:PROBLEMS_LISTED]
    frame = pd.DataFrame(
        {
            "A": [flip.before for flip in listed],
            "B": [flip.after for flip in listed],
            "Problem": view.snapshot.compute(prompts_of, tuple(flip.problem for flip in listed), (a,)),
        }
    )
    cut = f"These are the {len(listed)} largest changes. " if len(listed) < len(changed) else ""
    table = Table(frame, dict.fromkeys("AB", "percent" if comparison.metric.is_rate else "number"))
    row = show_results(
        table, name, clickable=True, hint=f"{cut}Click a problem to read both episodes side by side."
    )
    if row is not None:
        pair = telling_pair(view.catalog, a, b, comparison.metric, listed[row])
        links.go_to(view, "episodes", links.side_by_side(view.catalog, pair))
