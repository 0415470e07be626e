"""The scans of these episodes, across the whole page."""

from collections import Counter

import numpy as np
import streamlit as st

from rollout_core.analysis.judge_check import is_checkable
from rollout_core.analysis.listing import Selection, checkpoints_in, place_mask, rows_of
from rollout_core.analysis.scanned import CORRECTED, ScanStanding, corrected_curve, scan_curve, scan_standing
from rollout_core.analysis.scope import Scope
from rollout_core.annotations.columns import scan_behind
from rollout_core.annotations.names import SCAN_PREFIX
from rollout_core.annotations.scans import Scan, unknown_answers
from rollout_core.catalog.codes import NONE, Mask
from rollout_core.scans.scanning import sampled_ids, unasked_ids
from rollout_core.text import count_of
from rollout_core.transcript.markup import element, label
from rollout_core.ui import notices, url
from rollout_core.ui.charts import show_curve
from rollout_core.ui.episodes import cells, filters, scan_check, scan_form, scan_jobs
from rollout_core.ui.episodes.address import FILTERS, change, from_the_top, link
from rollout_core.ui.episodes.labelling import READ_ONLY
from rollout_core.ui.server import may_write
from rollout_core.ui.view import View

VIEWS = ("scans", "new-scan", "check")
_ENDED = "scan_seen_to_end"
_MOST_VALUES = 12
_MOST_UNKNOWN = 30  # episodes that are listed
_LEAVING = dict.fromkeys(("view", "scan", "name", "message"), "")
_ABOUT = (
    "A scan gives each episode a value: a model's answer to your question, or whether it matches a search. "
    "You can then plot it over training, filter and sort by it, and export by it."
)


def is_open() -> bool:
    return st.query_params.get("view") in VIEWS or bool(st.query_params.get("scan"))


def show_button() -> None:
    st.button(
        "Scans", icon=":material/manage_search:", help=_ABOUT, on_click=change, args=({"view": "scans"},)
    )


def show(view: View) -> None:
    kinds, asked = view.catalog.column_kinds, st.query_params.get("view")
    columns = [name for name in kinds if name.startswith(SCAN_PREFIX) and name not in view.catalog.fields]
    names = [column.removeprefix(SCAN_PREFIX) for column in columns]
    names = list(dict.fromkeys([*names, *scan_jobs.started_names()]))
    if (
        asked == "check"
        and may_write()
        and _show_labelling(view, SCAN_PREFIX + st.query_params.get("scan", ""))
    ):
        return
    is_new = asked == "new-scan" or not names
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", key="scan_bar"):
        st.button("Back to the list", icon=":material/arrow_back:", on_click=change, args=(_LEAVING,))
        name = "" if is_new else url.select("Scan", "scan", names, width=240)
        runs, steps = filters.choose_checkpoints(view)
        if names and is_new:
            st.button("Earlier scans", on_click=change, args=({"view": "scans", "name": ""},))
        elif names:
            fresh = {"view": "new-scan", "scan": "", "name": ""}
            st.button("New scan", icon=":material/add:", on_click=change, args=(fresh,))
    place = Selection(Scope(runs), steps)
    if not is_new:
        _show_scan(view, place, SCAN_PREFIX + name)
        return
    notices.heading("New scan")
    notices.caption(_ABOUT)
    if may_write():
        scan_form.show(
            view,
            tuple(checkpoints_in(view.catalog, place)),
            scan_behind(SCAN_PREFIX + st.query_params.get("scan", ""))[0],
        )
    else:
        notices.info(READ_ONLY)


def _show_labelling(view: View, column: str) -> bool:
    standing = view.snapshot.compute(scan_standing, column)
    if standing is None or standing.check is None:
        return False
    return scan_check.show_labelling(view, standing.scan, scan_behind(column)[1], standing.check)


def _show_scan(view: View, place: Selection, column: str) -> None:
    name = column.removeprefix(SCAN_PREFIX).partition(".")[0]
    started = scan_jobs.latest(name)
    idle = started is None or scan_jobs.show(started.job, name)
    if started and idle and st.session_state.get(_ENDED) is not started.job:
        st.session_state[_ENDED] = started.job
        st.rerun()  # it may have ended after this run read its answers
    standing = view.snapshot.compute(scan_standing, column) if column in view.catalog.column_kinds else None
    if standing is None:
        return
    scan, class_name = standing.scan, scan_behind(column)[1]
    left, right = st.columns([4, 3], gap="medium")
    with left.container(gap="xsmall"):
        notices.sentence(f"{standing.about[0].upper()}{standing.about[1:]}.")
        _show_counts(view, place, column, standing)
        if place.steps:
            notices.caption("These counts are of the chosen steps. The curve covers them all.")
        if view.catalog.column_kinds[column] != "text":
            _show_curve(view, place.scope, column, standing)
        if idle and may_write():
            _show_rest(view, place, scan)
    with right.container(gap="xsmall"):
        if is_checkable(scan, class_name):
            scan_check.show_findings(view, column, standing, view.snapshot.compute(place_mask, place))
        elif scan.definition.classes:
            notices.caption(
                "Choose a class in the Scan box above for its curve, and to check the judge on it."
            )
        elif scan.by_model:
            notices.caption("Labels are yes or no, so answers on a scale cannot be checked.")
        if not may_write():
            notices.caption(READ_ONLY)


def _show_counts(view: View, place: Selection, column: str, standing: ScanStanding) -> None:
    """Each value leads to its episodes."""
    chosen, (codes, values) = view.snapshot.compute(place_mask, place), view.catalog.categories(column)
    counts = np.bincount(codes[chosen & (codes != NONE)], minlength=len(values))
    kind, choices = view.catalog.column_kinds[column], []
    if kind == "number":
        choices.append(("answered", f"{column} >= {min(map(float, values))}", counts.sum()))
    else:
        for code in np.argsort(-counts, kind="stable")[:_MOST_VALUES]:
            value = values[code]
            words = str(value) if kind == "text" else "yes" if value else "no"
            target = f'"{value}"' if kind == "text" else int(value)
            choices.append((words, f"{column} == {target}", counts[code]))
    others = dict.fromkeys((name for name in FILTERS if name not in ("run", "step")), "")
    links = [
        link(f"{count:,} {label(words)}", from_the_top(others | _LEAVING | {"where": where}))
        for words, where, count in choices
    ]
    st.html(element("ep-tally", " · ".join([*links, f"version {standing.scan.version}"])))
    _show_unknown(view, standing.scan, chosen)
    if standing.lopsided:
        notices.warning(
            f"At {count_of(len(standing.lopsided), 'checkpoint')}, such as {standing.lopsided[0]}, the "
            "scanned episodes are no random sample: others arrived later or were not open, or these only "
            "repeat episodes that were scanned elsewhere. Scan all of them there."
        )


def _show_unknown(view: View, scan: Scan, chosen: Mask) -> None:
    answers = unknown_answers(scan)
    found = view.catalog.ids_with_keys(answers).items()
    unknown = [(at, answers[key]) for key, ids in found for at in ids if chosen[at]]
    if not unknown:
        return
    statuses = Counter(answer.status for _, answer in unknown)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    with st.expander(f"Unknown, and left out of the curve: {counts}"):
        ids, shown = zip(*unknown[:_MOST_UNKNOWN], strict=True)
        st.html(cells.answers_html(view, scan, zip(rows_of(view.catalog, np.array(ids)), shown, strict=True)))
        notices.caption(f"These are the first {_MOST_UNKNOWN}." * (len(unknown) > _MOST_UNKNOWN))


def _show_curve(view: View, scope: Scope, column: str, standing: ScanStanding) -> None:
    curve, caveat = view.snapshot.compute(scan_curve, column, scope), standing.caveat
    corrected = view.snapshot.compute(corrected_curve, column, scope)
    if corrected:
        choice = st.segmented_control(
            "Curve",
            ["Corrected", "As judged"],
            default="Corrected",
            required=True,
            label_visibility="collapsed",
        )
        if choice == "Corrected":
            curve, caveat = corrected, "; ".join([CORRECTED, *standing.unanswered_words])
    elif standing.checked:
        notices.warning(
            "The labels do not show that the judge beats chance, so the curve cannot be corrected."
        )
    notices.heading(column + f": {caveat}" * bool(caveat))
    only = {"where": f"{column} == 1"} if curve.is_rate else {"sort": f"-{column}"}
    show_curve(view, curve, scope, "scan", height=300, parameters=dict(only))


def _show_rest(view: View, place: Selection, scan: Scan) -> None:
    if scan.by_model:
        revising = {"view": "new-scan", "scan": scan.name, "name": scan.name}
        st.button(
            "Change the question", type="tertiary", icon=":material/edit:", on_click=change, args=(revising,)
        )
    if cause := scan_jobs.obstacle(view, scan):
        notices.caption(cause)
        return
    sample = scan_form.choose_sample() if scan.by_model else None
    checkpoints = tuple(checkpoints_in(view.catalog, place))
    unasked = unasked_ids(view.catalog, scan, view.snapshot.compute(sampled_ids, checkpoints, sample))
    if len(unasked):
        trial = scan_jobs.latest(scan.name)
        notices.caption(scan_form.cost_words(view, scan.definition, unasked, len(checkpoints), trial))
        if st.button("Scan the rest", icon=":material/play_arrow:"):
            scan_jobs.start(view, scan, unasked)
            st.rerun()
