"""One run's checkpoints side by side: the fate of each problem, and how rewards and turns are spread."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from rollout_core.analysis.distributions import MOST_COLUMNS, Distribution, distribution
from rollout_core.analysis.fates import (
    FATE_RULES,
    FATE_TITLES,
    ProblemMap,
    problem_map,
    records_of,
    turning_pair,
)
from rollout_core.analysis.metrics import REWARD, TURNS, Metric
from rollout_core.analysis.problems import captions_of, episodes_like, problem_id
from rollout_core.analysis.scope import Scope
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.comparison import distribution_figure, problem_map_figure
from rollout_core.runs.plan import Checkpoint
from rollout_core.text import count_of
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import show_figure
from rollout_core.ui.compare.pair import PROBLEMS_LISTED
from rollout_core.ui.compare.selection import PageScope
from rollout_core.ui.tables import percent_column, show_table
from rollout_core.ui.view import View

_TELLING = 3  # rollouts of a problem at a checkpoint
_FORMER_FATES = {"regained": "mixed"}  # as older links name them


def show_problems(view: View, page: PageScope) -> None:
    controls = st.container(horizontal=True)
    with controls:
        checkpoints = _choose_series(view, page)
    mapped = view.snapshot.compute(_mapped, checkpoints, page.scope)
    if mapped is None:
        notices.info("The map needs problems that can be told apart, with known success.")
        return
    chart, figure, fates = mapped
    if present := _FORMER_FATES.get(st.query_params.get("fate", "")):
        url.write("fate", present)
    with controls:
        fate = url.select("List the problems that were", "fate", fates, width=260)
    if len(checkpoints) > 1 and checkpoints[0].step is None:
        notices.warning(
            "These dumps have no steps, and stand in the order of their times. If they are different models,",
            "nothing was learned or forgotten: those words only compare the last with the ones before it.",
        )
    elif len(checkpoints) > 1 and chart.histories.known.sum() < _TELLING * len(chart.histories.rates):
        notices.warning(
            "With so few rollouts of a problem at each checkpoint, luck decides much of this.",
            "A model that never changes also “forgets” and “learns” many, and may seem to forget more.",
        )
    left, right = st.columns([5, 6])
    with left:
        clicked = show_figure(figure, "problem_map")
    with right:
        _show_fate(view, chart, FATE_TITLES.index(fate))
    notices.caption(
        "Each row is a problem; click a cell to read its episodes.",
        FATE_RULES,
        "With few rollouts, chance alone flips some problems.",
        f"Left out: {count_of(chart.seen_once, 'problem')} played only once." if chart.seen_once else "",
    )
    if clicked:
        row, column = clicked
        example = int(chart.histories.examples[chart.problems[row]])
        played = episodes_like(view.catalog, [checkpoints[column]], example)
        problem = problem_id(view.catalog, int(played[0]) if len(played) else example)
        links.open_checkpoint(view, checkpoints[column], page.scope, {"problem": problem})


def show_distributions(view: View, page: PageScope) -> None:
    checkpoints, scope = _choose_series(view, page), page.scope
    for column, metric, title in zip(st.columns(2), (REWARD, TURNS), ("Reward", "Turns"), strict=True):
        drawn = view.snapshot.compute(_spread, metric, title, checkpoints, scope)
        with column:
            if drawn is None:
                notices.info(f"{title}: not recorded in these dumps.")
            elif clicked := show_figure(drawn[1], f"distribution_{metric.name}"):
                spread, (row, at) = drawn[0], clicked
                links.open_checkpoint(view, spread.checkpoints[at], scope, links.within_bin(spread, row))
    notices.caption(
        "Each column is a checkpoint, and gives the shares of its episodes. Click a cell to read them.",
        f"These are {MOST_COLUMNS} of {len(checkpoints):,} checkpoints, evenly spaced."
        * (len(checkpoints) > MOST_COLUMNS),
    )


def _choose_series(view: View, page: PageScope) -> tuple[Checkpoint, ...]:
    series = view.snapshot.compute(_series, page)
    if len(series) == 1:
        return next(iter(series.values()))
    return series[url.select("Run", "of", list(series), resets=("fate",), width=420)]


def _series(catalog: Catalog, page: PageScope) -> dict[str, tuple[Checkpoint, ...]]:
    """Those of the chart first."""
    drawn = page.scope.series(catalog)
    return drawn | page.chosen.series(catalog) | drawn


def _mapped(
    catalog: Catalog, checkpoints: tuple[Checkpoint, ...], scope: Scope
) -> tuple[ProblemMap, go.Figure, list[str]] | None:
    chart = problem_map(catalog, checkpoints, scope)
    if not len(chart.problems):
        return None
    fates = [FATE_TITLES[code] for code in np.flatnonzero(np.bincount(chart.fates))]
    return chart, problem_map_figure(chart, catalog.partial), fates


def _spread(
    catalog: Catalog, metric: Metric, title: str, checkpoints: tuple[Checkpoint, ...], scope: Scope
) -> tuple[Distribution, go.Figure] | None:
    spread = distribution(catalog, metric, checkpoints, scope)
    return (spread, distribution_figure(spread, title, catalog.partial)) if spread.checkpoints else None


def _show_fate(view: View, chart: ProblemMap, fate: int) -> None:
    histories = chart.histories
    problems = chart.problems[slice(*np.searchsorted(chart.fates, [fate, fate + 1]))]
    shown = problems[:PROBLEMS_LISTED]
    rates = [histories.meetings(problem)[1] for problem in shown.tolist()]
    frame = pd.DataFrame(
        {
            "Best": [own.max() for own in rates],
            "Last": [own[-1] for own in rates],
            "Problem": view.snapshot.compute(captions_of, tuple(histories.examples[shown].tolist())),
        }
    )
    cut = f"These are {len(shown)} of {len(problems):,}; the CSV has all. " * (len(shown) < len(problems))
    sides = " on either side of the change" * (len(histories.checkpoints) > 1)
    row = show_table(
        frame,
        "problems",
        dict.fromkeys(("Best", "Last"), percent_column()),
        clickable=True,
        hint=f"{cut}Click a problem to read its episodes{sides}.",
        whole=lambda: pd.DataFrame(records_of(view.catalog, histories, problems)),
    )
    if row is not None:
        pair = turning_pair(view.catalog, histories, int(shown[row]))
        links.go_to(view, "episodes", links.side_by_side(view.catalog, pair))
