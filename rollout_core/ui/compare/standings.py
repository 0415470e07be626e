"""The tables beneath the chart: the leaderboard, the chart's own values, and the trainer's."""

from typing import NamedTuple

from rollout_core.analysis.across_envs import BOOTSTRAP_CAVEAT, methods_across_envs
from rollout_core.analysis.frames import (
    Table,
    aggregates_table,
    curve_table,
    leaderboard_table,
    recorded_table,
)
from rollout_core.analysis.leaderboard import Leaderboard, has_earlier_checkpoints, leaderboard
from rollout_core.analysis.metrics import Metric
from rollout_core.analysis.paper_tables import as_latex, as_markdown, board_table
from rollout_core.analysis.plotting import captioned_curve
from rollout_core.analysis.recorded import has_own_rules, recorded_metrics
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.splits import by_split, split_title
from rollout_core.analysis.verdicts import board_cautions, board_note, standings
from rollout_core.analysis.wording import listed
from rollout_core.catalog.catalog import Catalog
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import open_checkpoints, scope_of_point
from rollout_core.ui.compare.overview import Overview
from rollout_core.ui.tables import CLICK_A_ROW, Download, show_results
from rollout_core.ui.view import View


class Standings(NamedTuple):
    board: Leaderboard
    table: Table


def show_leaderboard(view: View, overview: Overview) -> None:
    page = overview.page
    scope = page.scope
    has_choice = view.snapshot.compute(has_earlier_checkpoints, scope, page.by_method)
    if page.by_method:  # a few seeds can tell a few methods apart, but not all their checkpoints
        lasts = has_choice and not url.toggle("Every checkpoint, not only each method's last", "every")
    else:
        lasts = has_choice and url.toggle("Only each run's last checkpoint", "lasts")
    if page.hides_probes:
        notices.caption("Saved probes are left out of this page and the report, unless chosen as runs.")
    splits = view.snapshot.compute(by_split, scope)
    for split, own in splits.items():
        if len(splits) > 1:
            notices.heading(split_title(split))
        name = "leaderboard" if len(splits) == 1 else f"leaderboard-{split}"
        board = _show_board(view, own, name, overview.metric, by_method=page.by_method, lasts=lasts)
        if page.by_method:
            _show_across_envs(view, own, board.metric, f"{name}-across-environments")


def show_values(view: View, overview: Overview) -> None:
    page, curve = overview.page, overview.curve
    table = view.snapshot.compute(_values, overview.metric, page.scope, overview.by_env, page.by_method)
    row = show_results(table, "values", clickable=True, hint=CLICK_A_ROW)
    if row is not None:
        point = curve.points[row]
        open_checkpoints(view, point.members, scope_of_point(curve, point.env, page.scope))


def show_recorded(view: View, scope: Scope) -> None:
    items = view.snapshot.compute(recorded_metrics, scope)
    if not items:
        notices.info("These dumps hold no metrics of the trainer's own.")
        return
    checked = [item for item in items if item.ours is not None]
    wrong = sum(item.disagrees for item in checked)
    if checked:
        verdict = f"{wrong:,} disagree" if wrong else "all agree"
        notices.sentence(
            f"{len(checked):,} of the trainer's figures can be checked against the episodes: {verdict}."
        )
    if checked and has_own_rules(view.catalog):
        notices.caption("The trainer knew nothing of your overrides, so “Ours” is worked out without them.")
    if checked and not url.toggle("Also show those that we cannot check", "unchecked"):
        items = checked
    items = sorted(items, key=lambda item: not item.disagrees)
    hint = f"Where success is inferred from the trainer's rate, the two agree by construction. {CLICK_A_ROW}"
    row = show_results(recorded_table(items), "recorded", clickable=True, hint=hint)
    if row is not None:
        links.go_to(view, "episodes", {"dump": items[row].dump.file.name})


def _standings(catalog: Catalog, scope: Scope, by_method: bool, lasts: bool) -> Standings:
    board = leaderboard(catalog, scope, by_method, lasts)
    return Standings(board, leaderboard_table(board))


def _values(catalog: Catalog, metric: Metric, scope: Scope, by_env: bool, by_method: bool) -> Table:
    return curve_table(captioned_curve(catalog, metric, scope, by_env, by_method))


def _show_board(
    view: View, scope: Scope, name: str, drawn: Metric, *, by_method: bool, lasts: bool
) -> Leaderboard:
    board, table = view.snapshot.compute(_standings, scope, by_method, lasts)
    if board.metric.name != drawn.name:
        notices.caption(f"This ranks by {board.metric.label.lower()}, and not by the chart's metric.")
    notices.sentence(standings(board))
    notices.warning(*board_cautions(board))
    downloads = [
        Download("Markdown", "md", "text/markdown", lambda: as_markdown(board_table(board, by_method))),
        Download("LaTeX", "tex", "application/x-tex", lambda: as_latex(board_table(board, by_method))),
    ]
    hint = f"{board_note(board)} {CLICK_A_ROW}"
    row = show_results(table, name, clickable=True, hint=hint, downloads=downloads)
    if row is not None:
        open_checkpoints(view, board.ranks[row].summary.side.members, scope)
    return board


def _show_across_envs(view: View, scope: Scope, metric: Metric, name: str) -> None:
    envs, methods = view.snapshot.compute(methods_across_envs, metric, scope)
    if methods:
        notices.heading(f"Across {len(envs):,} environments")
        notices.caption(f"Each method's last whole checkpoint, in {listed(envs)}.", BOOTSTRAP_CAVEAT)
        table = aggregates_table({str(side): each for side, each in methods.items()}, rate=metric.is_rate)
        row = show_results(table, name, clickable=True, hint=CLICK_A_ROW)
        if row is not None:
            open_checkpoints(view, list(methods)[row].members, scope._replace(envs=tuple(envs)))
