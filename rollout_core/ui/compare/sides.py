"""Choosing A and B. Each has a box for its run or method and one for its step, and one name in the URL."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import streamlit as st

from rollout_core.analysis.methods import Side, at_last_common_step, last_whole, methods_of, sides_of
from rollout_core.catalog.catalog import Catalog
from rollout_core.figures.names import short_names
from rollout_core.ui import notices, url
from rollout_core.ui.compare.selection import PageScope
from rollout_core.ui.folders import results_among
from rollout_core.ui.view import View

_NAME_SHOWN = 40  # characters


class SideChoices(NamedTuple):
    lines: dict[str, list[Side]]  # by run or method, those on the chart first
    by_name: dict[str, Side]
    usual: tuple[Side, ...]  # A and B; fewer where there are not two sides


def choose_sides(view: View, page: PageScope) -> tuple[Side, ...]:
    choices = view.snapshot.compute(_choices, page)
    if len(choices.usual) < 2:
        return ()
    row, chosen = st.container(horizontal=True), []
    for name, label, side in zip("ab", ("A: from", "B: to"), choices.usual, strict=True):
        wanted = st.query_params.get(name)
        if not view.partial and wanted is None:  # the defaults move as training goes on, and a link must not
            url.write(name, str(side))
        elif not view.partial and wanted and wanted not in choices.by_name:
            notices.warning(f"{label}: the link asks for “{wanted}”, which is not here. This is {side}.")
        chosen.append(choices.by_name.get(wanted or "", side))
        with row.container(horizontal=True, gap="xsmall", vertical_alignment="bottom", wrap=False):
            _show_boxes(choices, name, label, chosen[-1])
    return tuple(chosen)


def _show_boxes(choices: SideChoices, name: str, label: str, side: Side) -> None:
    def saving(find: Callable[[str], Side]) -> Callable[[str], None]:
        return lambda text: url.write(name, str(find(text)))

    run, several = side.name.run, len(choices.lines) > 1
    if several:
        runs, short = list(choices.lines), short_names(choices.lines, _NAME_SHOWN)
        save = saving(lambda other: _at_same_step(choices.lines[other], side))
        st.selectbox(label, runs, runs.index(run), short.__getitem__, **url.bind(f"{name}_run", run, save))
    steps = {_step_text(each): each for each in choices.lines[run]}
    if side.name.step is not None or len(steps) > 1:
        title = f"Step of {name.upper()}" if several else f"{label} step"
        # Another run has other steps, so its box is another widget.
        bound = url.bind(f"{name}_step_{run}", _step_text(side), saving(steps.__getitem__))
        st.selectbox(title, list(steps), list(steps).index(_step_text(side)), width=170, **bound)


def _step_text(side: Side) -> str:
    marks = ["partial"] * side.partial + [f"{side.seeds_text} seeds"] * bool(side.lacking)
    step = "none" if side.name.step is None else str(side.name.step)
    return f"{step} ({', '.join(marks)})" if marks else step


def _at_same_step(line: Sequence[Side], side: Side) -> Side:
    return next((each for each in line if each.name.step == side.name.step), None) or last_whole(line)


def sides_by_name(catalog: Catalog, page: PageScope) -> dict[str, Side]:
    """All that a link may name, beginning with those on the chart."""
    drawn = sides_of(catalog, page.scope, by_method=page.by_method)
    others = (sides_of(catalog, page.chosen, by_method=by_method) for by_method in (True, False))
    by_name: dict[str, Side] = {}
    for sides in (drawn, *others):
        by_name |= {text: side for side in sides if (text := str(side)) not in by_name}
    return by_name


def _choices(catalog: Catalog, page: PageScope) -> SideChoices:
    drawn, by_name = sides_of(catalog, page.scope, by_method=page.by_method), sides_by_name(catalog, page)
    lines = defaultdict(list)
    for side in by_name.values():
        lines[side.name.run].append(side)
    seeded = [m.label for m in methods_of(catalog, page.scope) if page.by_method and len(m.runs) > 1]
    if len(seeded) > 1:
        return SideChoices(dict(lines), by_name, at_last_common_step(lines[seeded[0]], lines[seeded[1]]))
    results = set(results_among(catalog.runs))
    whole = sorted((side for side in drawn if not side.partial), key=lambda side: side.runs[0] not in results)
    others = (side for side in by_name.values() if not page.hides_probes or side.runs[0] in results)
    candidates = whole if len(whole) > 1 else list(dict.fromkeys([*whole, *others]))
    own = [side for side in candidates if side.name.run == candidates[0].name.run]
    return SideChoices(dict(lines), by_name, (own[0], own[-1]) if len(own) > 1 else tuple(candidates[:2]))
