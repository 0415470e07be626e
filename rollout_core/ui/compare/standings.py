"""The tables beneath the chart: the leaderboard, the chart's own values, and the trainer's."""

from rollout_core.analysis.curves import Curve
from rollout_core.analysis.frames import curve_table, leaderboard_table, recorded_table
from rollout_core.analysis.leaderboard import leaderboard
from rollout_core.analysis.recorded import recorded_metrics
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.wording import standings
from rollout_core.ui import links, notices, url
from rollout_core.ui.charts import scope_of_point
from rollout_core.ui.folders import SAVED_PROBES
from rollout_core.ui.tables import CLICK_A_ROW, show_results
from rollout_core.ui.view import View


def without_probes(view: View, scope: Scope) -> Scope:
    """Saved probes play other problems than the results do, so they compete only when asked to."""
    results = tuple(run for run in view.catalog.runs if not run.startswith(SAVED_PROBES))
    return scope if scope.runs or len(results) == len(view.catalog.runs) else scope._replace(runs=results)


def show_leaderboard(view: View, scope: Scope) -> None:
    board = view.snapshot.compute(leaderboard, without_probes(view, scope))
    notices.sentence(standings(board))
    hint = f"Each checkpoint is tested against the best, with Holm's correction. {CLICK_A_ROW}"
    row = show_results(leaderboard_table(board), "leaderboard", clickable=True, hint=hint)
    if row is not None:
        links.open_checkpoint(view, board.ranks[row].checkpoint, scope)


def show_values(view: View, scope: Scope, curve: Curve) -> None:
    row = show_results(curve_table(curve), "values", clickable=True, hint=CLICK_A_ROW)
    if row is not None:
        point = curve.points[row]
        links.open_checkpoint(view, point.checkpoint, scope_of_point(curve, point.env, scope))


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
    if checked and not url.toggle("Also show those that we cannot check", "unchecked"):
        items = checked
    items = sorted(items, key=lambda item: not item.disagrees)
    hint = f"Where success is inferred from the trainer's rate, the two agree by construction. {CLICK_A_ROW}"
    row = show_results(recorded_table(items), "recorded", clickable=True, hint=hint)
    if row is not None:
        links.go_to(view, "episodes", {"dump": items[row].dump.file.name})
