"""Results as tables, the same on the pages and in the report. Rates are shares between 0 and 1."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.leaderboard import Leaderboard
from rollout_core.analysis.passes import PassPoint
from rollout_core.analysis.recorded import Recorded
from rollout_core.analysis.scope import env_label
from rollout_core.stats import Estimate

Style = Literal["percent", "number", "p"]

LOW, HIGH = "95% from", "to"


class Table(NamedTuple):
    frame: pd.DataFrame
    styles: Mapping[str, Style]  # of the columns that hold fractions


def leaderboard_table(board: Leaderboard) -> Table:
    label, pass_label = board.metric.label, f"pass@{board.k}"
    rows = [
        {
            "Run": rank.checkpoint.run,
            "Step": rank.checkpoint.step,
            "Standing": "★ best" if rank.standing == "best" else rank.standing,
            **_estimate(label, rank.estimate),
            "p against best": rank.p_value,
            "Paired": None if rank.paired is None else "yes" if rank.paired else "no",
            pass_label: rank.pass_at_k if board.k > 1 else None,
            "Mean reward": rank.mean_reward,
            "Turns": rank.mean_turns,
            "Episodes": rank.episodes,
            "Unknown": rank.unknown if board.metric.is_rate else 0,
            "Rows skipped": rank.rows_skipped,
        }
        for rank in board.ranks
    ]
    frame = _frame(rows)
    if "Paired" in frame and (frame["Paired"] != "no").all():
        del frame["Paired"]
    others: dict[str, Style] = {
        "p against best": "p",
        pass_label: "percent",
        "Mean reward": "number",
        "Turns": "number",
    }
    return Table(frame, others | _styles(board.metric.is_rate, label, LOW, HIGH))


def curve_table(curve: Curve) -> Table:
    rows = [
        {
            "Run": point.checkpoint.run,
            "Step": point.checkpoint.step,
            "Environment": env_label(point.env) if curve.by_env else None,
            **_estimate(curve.label, point.estimate),
            "Standard error": point.estimate and point.estimate.stderr,
            "Groups": (point.estimate and point.estimate.clusters) or None,
            "Episodes": point.episodes,
            "Unknown": point.unknown,
        }
        for point in curve.points
    ]
    return Table(_frame(rows), _styles(curve.is_rate, curve.label, LOW, HIGH, "Standard error"))


def differences_table(comparisons: Mapping[str, Comparison]) -> Table:
    rows = [
        {
            "Environment": env,
            "A": comparison.a.estimate.value,
            "B": comparison.b.estimate.value,
            **_estimate("B − A", comparison.difference.estimate),
            "p": comparison.difference.p_value,
            "Paired": "yes" if comparison.paired else "no",
            "In common": len(comparison.in_a),
            "Gained": comparison.difference.gained,
            "Lost": comparison.difference.lost,
        }
        for env, comparison in comparisons.items()
    ]
    rate = all(comparison.metric.is_rate for comparison in comparisons.values())
    return Table(_frame(rows), {"p": "p", **_styles(rate, "A", "B", "B − A", LOW, HIGH)})


def passes_table(points: Sequence[PassPoint]) -> Table:
    rows: dict[object, dict[str, Any]] = {}
    for checkpoint, measure, k, estimate in points:
        start = {"Run": checkpoint.run, "Step": checkpoint.step, "k": k, "Groups": estimate.clusters}
        rows.setdefault((checkpoint, k), start)[measure] = estimate.value
    return Table(_frame(list(rows.values())), _styles(True, *{point.measure for point in points}))


def recorded_table(items: Sequence[Recorded]) -> Table:
    rows = [
        {
            "Run": item.dump.run,
            "Step": item.dump.step,
            "Metric": item.name,
            "Trainer's": item.theirs,
            "Ours": item.ours,
            "Check": None if item.ours is None else "⚠ disagrees" if item.disagrees else "agrees",
            "Dump": item.dump.file.name,
        }
        for item in items
    ]
    return Table(_frame(rows), _styles(False, "Trainer's", "Ours"))


def _estimate(label: str, estimate: Estimate | None) -> dict[str, float | None]:
    return {
        label: estimate and estimate.value,
        LOW: estimate and estimate.low,
        HIGH: estimate and estimate.high,
    }


def _styles(rate: bool, *columns: str) -> dict[str, Style]:
    return dict.fromkeys(columns, "percent" if rate else "number")


def _frame(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Without the columns that say nothing."""
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all")
    quiet = [name for name in ("Unknown", "Rows skipped") if name in frame and not frame[name].any()]
    counts = {name: "Int64" for name in ("Step", "Groups", "Gained", "Lost") if name in frame}
    return frame.drop(columns=quiet).astype(counts)
