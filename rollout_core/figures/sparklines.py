"""A habit's course as a small picture, which costs a browser nothing to draw."""

from collections.abc import Iterator, Mapping

import numpy as np

from rollout_core.analysis.behaviour.history import History
from rollout_core.analysis.behaviour.rows import HabitChange
from rollout_core.catalog.codes import Floats
from rollout_core.figures.style import BAD, NEUTRAL, Pen

_WIDTH, _HEIGHT = 190, 70  # pixels
_LEFT, _RIGHT, _TOP, _BOTTOM = 36, 184, 7, 53
_MOST_POINTS = 32
_MOST_MARKED = 12


def sparkline(change: HabitChange, pens: Mapping[str, Pen]) -> str | None:
    """SVG, from 0 upwards, with the sides shaded and the onset dashed. None without two steps."""
    lines = [(history, *_thinned(history)) for history in change.histories if len(history.steps)]
    if not any(len(steps) > 1 for _, steps, _ in lines):
        return None
    first, last = (pick(pick(history.steps) for history, _, _ in lines) for pick in (min, max))
    low, high = (pick(0.0, *(pick(levels) for _, _, levels in lines)) for pick in (min, max))
    high = min(np.ceil(high * 20) / 20, 1) or 0.05 if change.in_percent else high if high > low else low + 1

    def x(step: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * float((step - first) / (last - first)), 1)

    def y(level: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * float((level - low) / (high - low)), 1)

    def shapes() -> Iterator[str]:
        for shaded in dict.fromkeys(tuple(side.steps) for side in change.question[:2] if side.steps):
            left, right = x(max(shaded[0], first)) - 3, x(min(shaded[-1], last)) + 3
            size = f'width="{max(right - left, 0):.1f}" height="{_BOTTOM - _TOP + 6}"'
            yield f'<rect x="{left:.1f}" y="{_TOP - 3}" {size} rx="2" fill="{NEUTRAL}" opacity="0.16"/>'
        yield f'<path d="M{_LEFT} {y(0)}H{_RIGHT}" stroke="{NEUTRAL}" opacity="0.5"/>'
        if change.onset is not None:
            path = f"{x(change.onset)} {_TOP - 3}V{_BOTTOM + 3}"
            yield f'<path d="M{path}" stroke="{BAD}" stroke-dasharray="3 2"/>'
        for place, (history, steps, levels) in enumerate(lines):
            # Seeds of one method share their colour, so A's line is also the fainter.
            colour, opacity = pens[history.period.runs[0]].colour, 1 if place == len(lines) - 1 else 0.55
            points = [(x(step), y(level)) for step, level in zip(steps, levels, strict=True)]
            path = "L".join(f"{across} {down}" for across, down in points)
            yield f'<path d="M{path}" fill="none" stroke="{colour}" stroke-width="2" opacity="{opacity}"/>'
            for across, down in points if len(points) <= _MOST_MARKED else ():
                yield f'<circle cx="{across}" cy="{down}" r="2.2" fill="{colour}" opacity="{opacity}"/>'
        for level in (low, high):
            yield _label(
                _LEFT - 6, y(level) + 3, "end", f"{level:.0%}" if change.in_percent else _brief(level)
            )
        yield _label(_LEFT - 3, _HEIGHT - 3, "start", f"step {first}")
        key = "A is fainter" if len(lines) > 1 else "all episodes" * change.question.by_outcome
        yield _label(_RIGHT - 24, _HEIGHT - 3, "end", key)
        yield _label(_RIGHT + 3, _HEIGHT - 3, "end", str(last))

    size = f'width="{_WIDTH}" height="{_HEIGHT}" font-family="sans-serif" font-size="10"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} stroke-linejoin="round">{"".join(shapes())}</svg>'


def _thinned(history: History) -> tuple[Floats, Floats]:
    """Steps and levels, with neighbours joined where there are many."""
    parts = np.array_split(np.arange(len(history.steps)), min(len(history.steps), _MOST_POINTS))
    steps = [history.steps[part].mean() for part in parts]
    return np.array(steps), np.array([history.track.level(part) for part in parts])


def _brief(level: float) -> str:
    if 1000 <= abs(level) < 1e6:
        return f"{level / 1000:.3g}k"
    return f"{level:.3g}" if abs(level) >= 1 else f"{level:.2g}"


def _label(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{NEUTRAL}">{text}</text>'
