"""A scan's result at each checkpoint, as JSON values."""

from typing import Any

import numpy as np

from rollout_core.analysis.curves import tallies
from rollout_core.analysis.judge_check import JudgeCheck
from rollout_core.annotations import scans
from rollout_core.annotations.scans import Scan
from rollout_core.catalog.catalog import Catalog
from rollout_core.catalog.codes import Ints
from rollout_core.stats import Estimate

_MOST_CLASSES = 20  # of a function's, the commonest


def scan_rates(catalog: Catalog, scan: Scan, ids: Ints) -> list[dict[str, Any]]:
    """Over the episodes `ids`. Classes get a row each, and a number has a `mean` in place of a rate."""
    stored = scans.values_of(scan)
    values = np.array([stored.get(key) for key in catalog.keys_of(ids.tolist())], dtype=object)
    known = np.array([value is not None for value in values], dtype=bool)
    sizes = np.bincount(catalog.columns.checkpoint[ids], minlength=len(catalog.checkpoints))
    is_rate, rows = scan.value_kind != "number", []
    for name in _classes(scan, values[known]):
        numbers = np.full(len(catalog), np.nan)
        numbers[ids[known]] = values[known] if name is None else values[known] == name
        for tally in tallies(catalog, numbers):
            if size := int(sizes[catalog.code_of(tally.checkpoint)]):
                row: dict[str, Any] = {"run": tally.checkpoint.run, "step": tally.checkpoint.step}
                row |= {} if name is None else {"class": name}
                row["partial"] = tally.checkpoint in catalog.partial
                row |= {"episodes": size, "unknown": size - (tally.episodes - tally.unknown), "rate": None}
                rows.append(
                    row | interval_record(tally.estimate(rate=is_rate), "rate" if is_rate else "mean")
                )
    return rows


def check_record(check: JudgeCheck | None) -> dict[str, Any] | None:
    if check is None or check.errors is None:
        return None
    return {
        "episodes": len(check.frame),
        "labels": len(check.counted),
        "disagreements": [drawn.key for drawn in check.disagreements],
        **{
            name: interval_record(getattr(check.errors, name))
            for name in ("precision", "recall", "corrected")
        },
    }


def interval_record(estimate: Estimate | None, name: str = "rate") -> dict[str, float | None]:
    value, low, high = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return {name: value, "ci_low": low, "ci_high": high}


def _classes(scan: Scan, values: Any) -> list[str | None]:
    if scan.value_kind != "text":
        return [None]
    names, counts = np.unique(values.astype(str), return_counts=True)
    return [*scan.definition.classes] or sorted(
        names[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]].tolist()
    )
