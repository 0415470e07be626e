"""The report's numbers: curves, leaderboards and comparisons, with each split apart."""

from collections.abc import Iterator
from itertools import combinations

from rollout_core.analysis import verdicts
from rollout_core.analysis.across_envs import BOOTSTRAP_CAVEAT, across_envs, env_scores
from rollout_core.analysis.addresses import unlike_splits
from rollout_core.analysis.comparison import compare_by_env, compare_checkpoints, one_sided_envs
from rollout_core.analysis.frames import aggregates_table, differences_table, leaderboard_table
from rollout_core.analysis.leaderboard import has_earlier_checkpoints, leaderboard
from rollout_core.analysis.methods import (
    Side,
    at_last_common_step,
    has_seeds,
    lasts_of,
    passed_over,
    side_of,
    sides_of,
)
from rollout_core.analysis.metrics import LENGTH, REWARD, SUCCESS, TURNS, available_metrics
from rollout_core.analysis.plotting import captioned_curve
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split, split_title
from rollout_core.catalog.catalog import Catalog
from rollout_core.errors import LensError
from rollout_core.figures.curves import curve_figures
from rollout_core.figures.style import pens_of
from rollout_core.report.parts import bullets, escaped, figure_html, table_html

_MOST_ROWS = 60
_MOST_METHODS_PAIRED = 4


def curves(catalog: Catalog, scope: Scope) -> Iterator[str]:
    for of_split, own in _splits(catalog, scope).items():
        known = available_metrics(catalog, own)
        metrics = [metric for metric in (SUCCESS, REWARD) if metric in known] or [TURNS, LENGTH]
        panels = [(SUCCESS, True)] * (len(own.env_labels(catalog)) > 1)
        for metric, by_env in [(metrics[0], False), *panels, *((metric, False) for metric in metrics[1:])]:
            curve = captioned_curve(catalog, metric, own, by_env, has_seeds(catalog, own))
            if figures := curve_figures(curve, pens_of(catalog)):
                yield escaped("h2", metric.label + " by environment" * by_env + of_split)
                yield from map(figure_html, figures)
                if metric == metrics[0] and not by_env:
                    notes = [*verdicts.curve_notes(curve, metric), *verdicts.curve_cautions(curve)]
                    yield escaped("p", " ".join(notes), "note")


def leaderboards(catalog: Catalog, scope: Scope) -> Iterator[str]:
    for of_split, own in _splits(catalog, scope).items():
        by_method = has_seeds(catalog, own)
        board = leaderboard(
            catalog, own, by_method, by_method and has_earlier_checkpoints(catalog, own, True)
        )
        yield escaped("h2", f"Leaderboard{of_split}")
        yield escaped("p", verdicts.standings(board), "verdict")
        yield bullets(verdicts.board_cautions(board), "warnings")
        yield table_html(leaderboard_table(board), _MOST_ROWS)
        yield escaped("p", verdicts.board_note(board), "note")


def between_methods(catalog: Catalog, scope: Scope) -> Iterator[str]:
    """On the split to open on, at the steps that the Compare page opens on."""
    of_split, own = next(iter(_splits(catalog, scope).items()))
    sides = sides_of(catalog, own, by_method=True)
    lasts = [side for side in lasts_of(sides) if len(side.members) > 1]
    if len(lasts) < 2:
        return
    few = len(lasts) <= _MOST_METHODS_PAIRED
    pairs = list(combinations(lasts, 2)) if few else [(lasts[0], other) for other in lasts[1:]]
    yield escaped("h2", f"Between methods{of_split}")
    yield bullets((line for side in lasts for line in passed_over(catalog, side)), "warnings")
    if len(pairs) > 1:
        yield escaped("p", "These p-values are not corrected for the number of pairs.", "note")
    for pair in pairs:
        a, b = at_last_common_step(*([s for s in sides if s.name.run == last.name.run] for last in pair))
        yield escaped("h3", f"A: {a}, B: {b}")
        if (a, b) != pair:
            yield escaped("p", "This is the last step that both have, with most of their seeds.", "note")
        yield from _compared(catalog, a, b, own)


def first_to_last(catalog: Catalog, scope: Scope) -> Iterator[str]:
    """Between whole checkpoints."""
    wholes = {
        name: [c for c in run if c not in catalog.partial] for name, run in scope.series(catalog).items()
    }
    series = {name: run for name, run in wholes.items() if len(run) > 1}
    if series:
        yield escaped("h2", "First to last")
    for name, run in series.items():
        yield escaped("h3", name)
        if run[0].step is None:
            yield escaped("p", "They have no order in time, so these are the first and last by name.", "note")
        yield from _compared(catalog, side_of(catalog, run[0]), side_of(catalog, run[-1]), scope)


def _splits(catalog: Catalog, scope: Scope) -> dict[str, Scope]:
    """By what a heading adds for each."""
    splits = by_split(catalog, scope)
    return {f": {split_title(split).lower()}" * (len(splits) > 1): own for split, own in splits.items()}


def _compared(catalog: Catalog, a: Side, b: Side, scope: Scope) -> Iterator[str]:
    try:
        comparison = compare_checkpoints(catalog, a, b, scope)
    except LensError as error:
        yield escaped("p", f"{error}.", "note")
        return
    one_sided = verdicts.one_sided_notes(*one_sided_envs(catalog, a, b, scope))
    notes = [*verdicts.qualifications(comparison), *one_sided, *verdicts.flip_counts(comparison)]
    yield escaped("p", verdicts.verdict(comparison), "verdict")
    yield escaped("p", " ".join(notes), "note")
    splits = (catalog.run_info[side.runs[0]].split for side in (a, b))
    yield bullets([*verdicts.cautions(comparison), *unlike_splits(*splits)], "warnings")
    if len(by_env := compare_by_env(catalog, comparison, scope)) > 1:
        yield table_html(differences_table(by_env), _MOST_ROWS)
        yield escaped("p", "These p-values are not corrected for the number of environments.", "note")
    scores = (env_scores(catalog, side, comparison.metric, scope) for side in (a, b))
    if comparison.by_seed and (across := across_envs(*scores)):
        table = aggregates_table({"A": across.a, "B": across.b}, rate=comparison.metric.is_rate)
        yield table_html(table, _MOST_ROWS)
        yield escaped("p", f"{verdicts.improvement_text(across)} {BOOTSTRAP_CAVEAT}", "note")
