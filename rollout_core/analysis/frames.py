"""Results as tables, the same on the pages and in the report. Rates are shares between 0 and 1."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from rollout_core.analysis.comparison import Comparison
from rollout_core.analysis.curves import Curve
from rollout_core.analysis.leaderboard import Leaderboard
from rollout_core.analysis.passes import PASS_AT_K, PassPoint
from rollout_core.analysis.recorded import Recorded
from rollout_core.analysis.scope import env_label
from rollout_core.analysis.wording import qualified
from rollout_core.stats import Estimate
from rollout_core.stats.aggregates import Aggregates

Style = Literal["percent", "number", "p"]

LOW, HIGH = "95% from", "to"
_SHORT_GROUPS = "With fewer than k"
_AS_PAIRED = ("A, as paired", "B, as paired")
_QUIET_WHEN_ZERO = ("Unknown", "Errors", "Rows skipped", _SHORT_GROUPS)
_STANDINGS = {"best": "★ best", "partial": "⚠ partial"}


class Table(NamedTuple):
    frame: pd.DataFrame
    styles: Mapping[str, Style]  # of the columns that hold fractions


def leaderboard_table(board: Leaderboard) -> Table:
    label, pass_label = board.label, f"pass@{board.k}"
    seeded = any(len(rank.summary.side.members) > 1 for rank in board.ranks)
    unjudged = not any(rank.estimate for rank in board.ranks)
    rows = [
        {
            "Method" if seeded else "Run": rank.checkpoint.run,
            "Step": rank.checkpoint.step,
            "Seeds": rank.summary.side.seeds_text if seeded else None,
            "Standing": _STANDINGS.get(rank.standing, rank.standing) if not unjudged else None,
            "Note": _note(rank.summary.side.partial) if unjudged else None,
            **_estimate(label, rank.estimate),
            "Errors": rank.summary.errors,
            "p against best": rank.p_value,
            "Paired": None if rank.paired is None else "yes" if rank.paired else "no",
            pass_label: rank.summary.passes.values[PASS_AT_K].get(board.k) if board.k > 1 else None,
            "Mean reward": rank.summary.reward and rank.summary.reward.value,
            "Turns": rank.summary.turns,
            "Length": rank.summary.length if unjudged else None,
            "Episodes": rank.summary.episodes,
            "Unknown": rank.summary.unknown if board.metric.is_rate else 0,
            "Rows skipped": rank.summary.rows_skipped,
        }
        for rank in board.ranks
    ]
    frame = _frame(rows)
    if "Paired" in frame and (frame["Paired"] != "no").all():
        del frame["Paired"]
    others: dict[str, Style] = {
        "p against best": "p",
        **_styles(True, pass_label),
        **_styles(False, "Mean reward", "Turns", "Length"),
    }
    return Table(frame, others | _styles(board.metric.is_rate, label, LOW, HIGH))


def curve_table(curve: Curve) -> Table:
    label = qualified(curve.label, curve.choices, curve.caveat)
    rows = [
        {
            "Method" if curve.seed_points else "Run": point.checkpoint.run,
            "Step": point.checkpoint.step,
            "Seeds": point.side.seeds_text if point.side and curve.seed_points else None,
            "Environment": env_label(point.env) if curve.by_env else None,
            **_estimate(label, point.estimate),
            "Errors": point.errors,
            "Note": _note(point.partial),
            # A method's interval rests on more than its error across seeds.
            "Standard error": point.estimate.stderr if point.estimate and len(point.members) == 1 else None,
            "Groups": (point.estimate and point.estimate.clusters) or None
            if len(point.members) == 1
            else None,
            "Episodes": point.episodes,
            "Unknown": point.unknown,
        }
        for point in curve.points
    ]
    return Table(_frame(rows), _styles(curve.is_rate, label, LOW, HIGH, "Standard error"))


def aggregates_table(rows: Mapping[str, Aggregates], *, rate: bool) -> Table:
    headers = ("Mean", "Mean: 95% from", "Mean: to", "Interquartile mean", "IQM: 95% from", "IQM: to")
    records = []
    for name, (mean, middle) in rows.items():
        values = (mean.value, mean.low, mean.high, middle.value, middle.low, middle.high)
        records.append({"Method": name, **dict(zip(headers, values, strict=True))})
    return Table(_frame(records), _styles(rate, *headers))


def differences_table(comparisons: Mapping[str, Comparison]) -> Table:
    rows = [
        {
            "Environment": env,
            "A": comparison.a.estimate.value,
            "B": comparison.b.estimate.value,
            **_as_paired(comparison),
            **_estimate("B − A", comparison.difference.estimate),
            "p": comparison.difference.p_value,
            "Paired": "yes" if comparison.paired else "no",
            "In common": len(comparison.in_a),
            "Gained": comparison.difference.gained,
            "Lost": comparison.difference.lost,
            "Errors": comparison.a.errors + comparison.b.errors,
        }
        for env, comparison in comparisons.items()
    ]
    rate = all(comparison.metric.is_rate for comparison in comparisons.values())
    return Table(_frame(rows), {"p": "p", **_styles(rate, "A", "B", *_AS_PAIRED, "B − A", LOW, HIGH)})


def _as_paired(comparison: Comparison) -> dict[str, float | None]:
    """What the difference is of, where that is not A and B themselves."""
    departs = comparison.paired and (comparison.plays_others or comparison.is_reweighted)
    return dict(zip(_AS_PAIRED, comparison.shared_means if departs else (None, None), strict=True))


def passes_table(points: Sequence[PassPoint]) -> Table:
    seeded = any(len(point.side.members) + len(point.side.lacking) > 1 for point in points)
    rows: dict[object, dict[str, Any]] = {}
    for point in points:
        start = {
            "Method" if seeded else "Run": point.side.name.run,
            "Step": point.side.name.step,
            "Seeds": point.side.seeds_text if seeded else None,
            "k": point.k,
            "Groups": point.groups,
            _SHORT_GROUPS: point.short_groups,
            "Note": _note(point.side.partial),
        }
        rows.setdefault((point.side, point.k), start)[point.measure] = point.estimate.value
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


def _note(partial: bool) -> str | None:
    return _STANDINGS["partial"] if partial else None


def _styles(rate: bool, *columns: str) -> dict[str, Style]:
    return dict.fromkeys(columns, "percent" if rate else "number")


def _frame(rows: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    """Without the columns that say nothing."""
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all")
    quiet = [name for name in _QUIET_WHEN_ZERO if name in frame and not frame[name].any()]
    counts = {name: "Int64" for name in ("Step", "Groups", "Gained", "Lost") if name in frame}
    return frame.drop(columns=quiet).astype(counts)
