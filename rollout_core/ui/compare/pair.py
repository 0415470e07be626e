"""Any two checkpoints or methods: whether they differ, where, and on which problems."""

from typing import NamedTuple

import pandas as pd
import streamlit as st

from rollout_core.analysis import verdicts
from rollout_core.analysis.across_envs import BOOTSTRAP_CAVEAT, AcrossEnvs, across_envs, env_scores
from rollout_core.analysis.addresses import unlike_splits
from rollout_core.analysis.comparison import Comparison, compare_by_env, compare_checkpoints, one_sided_envs
from rollout_core.analysis.frames import Table, aggregates_table, differences_table
from rollout_core.analysis.methods import Side
from rollout_core.analysis.metrics import REWARD, SUCCESS, Metric
from rollout_core.analysis.problems import Flip, captions_of, flips, problem_id, prompts_of, telling_pair
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import metric_caveat
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.comparison import differences_figure
from rollout_core.ui import links, notices
from rollout_core.ui.behaviour.top import show_top_changes
from rollout_core.ui.charts import can_list_together, open_checkpoints, show_figure
from rollout_core.ui.compare.overview import Overview
from rollout_core.ui.compare.sides import choose_sides
from rollout_core.ui.tables import show_results
from rollout_core.ui.view import View

PROBLEMS_LISTED = 100


class PairResult(NamedTuple):
    comparison: Comparison
    by_env: dict[str, Comparison]
    across_envs: AcrossEnvs | None
    flips: tuple[list[Flip], list[Flip]]
    notes: list[str]
    cautions: list[str]


def show(view: View, overview: Overview) -> None:
    sides, scope = choose_sides(view, overview.page), overview.page.scope
    if not sides:
        notices.info("There is only one checkpoint here. Open a folder with more, or choose more runs.")
        return
    a, b = sides
    if set(a.members) & set(b.members):
        notices.info(
            "Choose two different checkpoints." if a == b else "A and B share a seed; choose others."
        )
        return
    leads = overview.metric.source == "recorded" or overview.metric == overview.metrics[0] == REWARD
    result = view.snapshot.compute(_compared, a, b, scope, SUCCESS if leads else overview.metric)
    comparison = result.comparison
    notices.sentence(verdicts.verdict(comparison))
    (notices.caption if comparison.paired else notices.warning)(" ".join(result.notes))
    notices.warning(*result.cautions)
    _show_environments(view, result, scope)
    behaviour = st.container()  # filled last, since it may have to read the text
    if result.across_envs:
        _show_across_envs(result.across_envs, rate=comparison.metric.is_rate)
    if comparison.paired:
        names = ("gained", "lost") if comparison.metric in (SUCCESS, REWARD) else ("higher", "lower")
        for column, name, changed in zip(st.columns(2), names, result.flips, strict=True):
            with column:
                _show_flips(view, comparison, name, changed)
    with behaviour:
        show_top_changes(view, a.members, b.members, scope)


def _compared(catalog: Catalog, a: Side, b: Side, scope: Scope, metric: Metric) -> PairResult:
    comparison = compare_checkpoints(catalog, a, b, scope, metric=metric)
    scores = (env_scores(catalog, side, comparison.metric, scope) for side in (a, b))
    notes = verdicts.qualifications(comparison)
    notes += verdicts.one_sided_notes(*one_sided_envs(catalog, a, b, scope))
    if caveat := metric_caveat(catalog, comparison.metric):
        notes.append(f"{comparison.metric.label}: {caveat}.")
    splits = (catalog.run_info[side.runs[0]].split for side in (a, b))
    return PairResult(
        comparison,
        compare_by_env(catalog, comparison, scope),
        across_envs(*scores) if comparison.by_seed else None,
        flips(comparison),
        notes,
        [*verdicts.cautions(comparison), *unlike_splits(*splits)],
    )


def _show_environments(view: View, result: PairResult, scope: Scope) -> None:
    comparison, several = result.comparison, len(result.by_env) > 1
    rows = {"All environments": comparison, **result.by_env} if several else {"All": comparison}
    both = comparison.a.side.members + comparison.b.side.members
    opened = both if can_list_together(view.catalog, both) else comparison.b.side.members
    clicked = show_figure(differences_figure(rows), "differences") if several else None
    hint = f"Click a row to read {'the episodes of both' if opened is both else 'the episodes of B'}."
    hint += " Gained and Lost count the problems whose value rose or fell at all." * comparison.paired
    hint += " These p-values are not corrected for the number of environments." * several
    row = show_results(differences_table(rows), "differences", clickable=True, hint=hint)
    if (row := clicked[0] if clicked else row) is not None:
        open_checkpoints(view, opened, scope._replace(envs=(list(rows)[row],)) if row else scope)


def _show_across_envs(across: AcrossEnvs, *, rate: bool) -> None:
    notices.heading("Across environments")
    notices.caption(verdicts.improvement_text(across), BOOTSTRAP_CAVEAT)
    show_results(aggregates_table({"A": across.a, "B": across.b}, rate=rate), "across-environments")


def _show_flips(view: View, comparison: Comparison, name: str, changed: list[Flip]) -> None:
    notices.heading(f"{len(changed):,} {name}")
    if not changed:
        return
    shown = changed[:PROBLEMS_LISTED]
    captions = view.snapshot.compute(captions_of, tuple(flip.in_a for flip in shown))
    table = Table(
        _values_of(shown).assign(Problem=captions),
        dict.fromkeys("AB", "percent" if comparison.metric.is_rate else "number"),
    )
    cut = f"The {len(shown)} largest changes; the CSV has all. " if len(shown) < len(changed) else ""
    hint = f"{cut}Click a problem to read both episodes side by side."
    row = show_results(table, name, clickable=True, hint=hint, whole=lambda: _in_full(view.catalog, changed))
    if row is not None:
        members = comparison.a.side.members, comparison.b.side.members
        pair = telling_pair(view.catalog, *members, comparison.metric, shown[row])
        links.go_to(view, "episodes", links.side_by_side(view.catalog, pair))


def _values_of(changed: list[Flip]) -> pd.DataFrame:
    return pd.DataFrame({"A": [flip.before for flip in changed], "B": [flip.after for flip in changed]})


def _in_full(catalog: Catalog, changed: list[Flip]) -> pd.DataFrame:
    examples = [flip.in_a for flip in changed]
    problems = [problem_id(catalog, example) for example in examples]
    return _values_of(changed).assign(problem=problems, prompt=prompts_of(catalog, examples))
