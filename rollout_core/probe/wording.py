"""Numbers of a probe as text, the same on the page and in the terminal."""

from rollout_core.probe.summary import Summary

_UNKNOWN = "–"


def percent(rate: float | None) -> str:
    """Never rounded to 0% or 100% unless it is that."""
    if rate is None:
        return _UNKNOWN
    if 0 < rate < 0.001 or 0.999 < rate < 1:
        return "<0.1%" if rate < 0.5 else ">99.9%"
    return f"{100 * rate:.1f}".removesuffix(".0") + "%"


def interval(summary: Summary) -> str:
    return _UNKNOWN if summary.ci_low is None else f"{summary.ci_low:.1%} to {summary.ci_high:.1%}"


def number(value: float | None, style: str = "+.3f") -> str:
    return _UNKNOWN if value is None else format(value, style)


def axis_value(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.3f}"
