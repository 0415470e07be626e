"""One run's checkpoints side by side: the fate of each problem, and how rewards and turns are spread."""

import numpy as np
import pandas as pd
import streamlit as st

from rollout_core.analysis.distributions import distribution
from rollout_core.analysis.metrics import REWARD, TURNS
from rollout_core.analysis.problems import FATES, ProblemMap, problem_map, prompts_of, turning_pair
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.columns import Checkpoint
from rollout_core.figures.comparison import distribution_figure, problem_map_figure
from rollout_core.text import count_of
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_figure
from rollout_core.ui.compare.pair import PROBLEMS_LISTED
from rollout_core.ui.tables import percent_column, show_table
from rollout_core.ui.view import View


def show_problems(view: View, scope: Scope) -> None:
    controls = st.container(horizontal=True)
    with controls:
        checkpoints = _choose_series(view, scope)
    chart = view.snapshot.compute(problem_map, checkpoints, scope)
    if not len(chart.problems):
        notices.info(
            "The map needs problems that were played, with known success, at two checkpoints or more."
        )
        return
    with controls:
        fate = url.select(
            "List the problems that were", "fate", [FATES[code] for code in np.unique(chart.fates)]
        )
    left, right = st.columns([5, 6])
    with left:
        clicked = show_figure(problem_map_figure(chart), "problem_map")
    with right:
        _show_fate(view, chart, fate)
    notices.caption(
        "Each row is a problem, solved at a checkpoint when at least half of its rollouts succeed.",
        "Forgotten: solved once, but not at the end. Learned: solved at the end, but not at the start.",
        "Regained: solved at both ends, but not throughout.",
        "With few rollouts, chance alone flips some problems.",
        f"Left out: {count_of(chart.seen_once, 'problem')} played only once." if chart.seen_once else "",
    )
    if clicked:
        row, column = clicked
        problem = view.catalog.problems[chart.problems[row]]
        links.open_checkpoint(view, chart.checkpoints[column], scope, {"problem": problem})


def show_distributions(view: View, scope: Scope) -> None:
    checkpoints = _choose_series(view, scope)
    for column, metric, title in zip(st.columns(2), (REWARD, TURNS), ("Reward", "Turns"), strict=True):
        spread = view.snapshot.compute(distribution, metric, checkpoints, scope)
        with column:
            if not spread.checkpoints:
                notices.info(f"{title}: not recorded in these dumps.")
            elif clicked := show_figure(distribution_figure(spread, title), f"distribution_{metric.name}"):
                row, at = clicked
                links.open_checkpoint(view, spread.checkpoints[at], scope, links.within_bin(spread, row))
    notices.caption(
        "Each column is a checkpoint, and gives the shares of its episodes. Click a cell to read them."
    )


def _choose_series(view: View, scope: Scope) -> tuple[Checkpoint, ...]:
    series = scope.series(view.catalog)
    name = (
        url.select("Run", "of", list(series), resets=("fate",), width=420)
        if len(series) > 1
        else next(iter(series))
    )
    return series[name]


def _show_fate(view: View, chart: ProblemMap, fate: str) -> None:
    rows = np.flatnonzero(chart.fates == FATES.index(fate))
    listed = rows[:PROBLEMS_LISTED]
    histories = [rates[~np.isnan(rates)] for rates in chart.rates[listed]]
    prompts = view.snapshot.compute(
        prompts_of, tuple(chart.problems[listed].tolist()), tuple(chart.checkpoints)
    )
    frame = pd.DataFrame(
        {
            "Best": [rates.max() for rates in histories],
            "Last": [rates[-1] for rates in histories],
            "Problem": prompts,
        }
    )
    cut = f"These are {len(listed)} of {len(rows):,}. " if len(listed) < len(rows) else ""
    hint = f"{cut}Click a problem to read its episodes on either side of the change."
    row = show_table(
        frame, "problems", dict.fromkeys(("Best", "Last"), percent_column()), clickable=True, hint=hint
    )
    if row is not None:
        pair = turning_pair(view.catalog, chart, int(listed[row]))
        links.go_to(view, "episodes", links.side_by_side(view.catalog, pair))
