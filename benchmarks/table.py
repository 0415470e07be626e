"""The table of results, as Markdown."""

from collections.abc import Sequence
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    target: str
    result: str
    met: bool
    measured: str
    reference: str = "–"  # the baseline, or the smaller workload


def seconds(value: float) -> str:
    return f"{value:.2f} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def time_row(work: str, most: float, ours: float, theirs: float, against: str) -> Row:
    """For a target of at most so many times the time of another."""
    ratio = ours / theirs
    target, result = (f"{x:.2g}× the time" if x >= 1 else f"{1 / x:.3g}× faster" for x in (most, ratio))
    return Row(work, target, result, ratio <= most, seconds(ours), f"{against} {seconds(theirs)}")


def markdown(rows: Sequence[Row]) -> str:
    lines = [["Work", "Target", "Result", "Met", "Rollout Lens", "Against"]]
    lines += [
        [row.work, row.target, row.result, "yes" if row.met else "NO", row.measured, row.reference]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
