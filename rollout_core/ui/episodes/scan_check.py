"""Checking a judge: labelling drawn episodes without seeing its verdicts, and what that shows."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from rollout_core.analysis import judge_check
from rollout_core.analysis.judge_check import FIRST_ROUNDS, ROUND, Drawn, JudgeCheck
from rollout_core.analysis.listing import rows_of
from rollout_core.analysis.opened import open_episode
from rollout_core.analysis.scanned import ScanStanding
from rollout_core.annotations import checks, scans
from rollout_core.annotations.names import SCAN_PREFIX
from rollout_core.annotations.scans import Scan
from rollout_core.catalog.codes import Mask
from rollout_core.scans.wording import interval_words, unanswered_doubt
from rollout_core.stats import Estimate
from rollout_core.text import UNKNOWN, count_of, percent
from rollout_core.transcript.markup import element
from rollout_core.ui import notices
from rollout_core.ui.episodes import cells, keys, labelling, messages
from rollout_core.ui.episodes.address import change
from rollout_core.ui.episodes.panes import pane
from rollout_core.ui.server import may_write
from rollout_core.ui.view import View

_PASSED = "check_passed"
_ANSWERS = (("Yes", "Y"), ("No", "N"), ("Cannot tell", "S"))


@dataclass
class CheckWalker:
    """A press answers only for the episode that is shown: a blind one would spoil the check."""

    check: JudgeCheck
    shown: Drawn | None
    name: str

    def __call__(self, key: str, *arguments: object) -> None:
        if st.query_params.get("view") != "check":
            return
        labelling.require_writing()
        passed: list[tuple[int, str] | None] = st.session_state.setdefault(_PASSED, [])
        if key == "u" and passed:
            if last := passed.pop():
                checks.mark_passed(*last, passed=False)
            else:
                labelling.undo()
        elif key == "s" and self.shown:
            checks.mark_passed(self.check.id, self.shown.key)
            passed.append((self.check.id, self.shown.key))
        elif key in ("y", "n") and self.shown:
            labelling.give(self.shown.key, self.check.label_name, key == "y", self.name)
            passed.append(None)
        else:
            return
        self.shown = None
        change({"message": ""})


def show_labelling(view: View, scan: Scan, class_name: str, check: JudgeCheck) -> bool:
    """The next drawn episode. Returns False if there is none."""
    pending = [drawn for drawn in check.drawn if drawn.pending]
    if not pending:
        return False
    opened = open_episode(view.catalog, pending[0].id)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="label_bar"):
        st.button("Stop for now", icon=":material/arrow_back:", on_click=change, args=({"view": "scans"},))
        for title, key in _ANSWERS:
            labelling.key_button(title, key)
        labelling.key_button("Undo", "U", disabled=not st.session_state.get(_PASSED))
        done = len(check.drawn) - len(pending)
        notices.caption(f"{done:,} of {len(check.drawn):,} done. The judge's verdict is hidden.")
    notices.sentence(scan.definition.text + f" Is the answer “{class_name}”?" * bool(class_name))
    with pane("check"):
        messages.show_transcript(view, opened, None, blind=True)
    keys.listen(CheckWalker(check, pending[0], opened.name))
    return True


def show_findings(view: View, column: str, standing: ScanStanding, chosen: Mask) -> None:
    """`chosen` has the episodes of the runs and steps that the page shows."""
    check = standing.check
    notices.heading("Check the judge")
    if check is None:
        notices.caption(
            f"The curve is only the model's word. Label {FIRST_ROUNDS * ROUND} episodes, drawn at random "
            "from its yes and its no, to learn how often it errs and to correct the rate."
        )
    elif check.errors:
        if others := int((~chosen[check.frame]).sum()):
            notices.info(
                f"These figures are not of the chosen runs and steps alone: {others:,} of their "
                f"{count_of(len(check.frame), 'episode')} are from others. The curve gives each one's rate."
            )
        _show_figures(check, standing)
    else:
        notices.caption(f"The figures come with the first {ROUND} episodes, once both verdicts have a label.")
    if may_write():
        _show_draws(view, column, standing)
    if check and check.disagreements:
        notices.heading(count_of(len(check.disagreements), "disagreement"))
        _show_disagreements(view, standing.scan, check.disagreements)


def _show_figures(check: JudgeCheck, standing: ScanStanding) -> None:
    def tile(title: str, estimate: Estimate | None, about: str) -> str:
        value = f"<b>{percent(estimate.value) if estimate else UNKNOWN}</b>".replace("<0", "&lt;0")
        return element("ep-figure", f"<span>{title}</span>", value, interval_words(estimate), title=about)

    errors = check.errors
    st.html(
        element(
            "ep-figures",
            tile("Corrected rate", standing.corrected, "Corrected for the judge's errors"),
            tile("The judge's rate", check.judged, "Its share of yes in the same episodes"),
            tile("Precision", errors and errors.precision, "Of its yeses, the share that is right"),
            tile("Recall", errors and errors.recall, "Of the true cases, the share that it finds"),
        )
    )
    passed = sum(drawn.passed and drawn.label is None for drawn in check.drawn)
    notices.caption(
        f"From {count_of(len(check.counted), 'label')}, with 95% intervals.",
        f"The rates pool the {count_of(len(check.frame), 'episode')} that those were drawn from.",
        f"They leave out the {passed:,} that you could not tell, which may be the hard ones." * bool(passed),
    )
    (notices.warning if standing.unanswered_words else notices.caption)(*unanswered_doubt(standing))
    if len({version.definition.text for version in scans.versions_of(standing.scan.name)}) > 1:
        notices.info(
            f"This question has had other wordings, and your “{check.label_name}” labels serve them all.",
            "If its meaning has changed, these figures are wrong: scan under a new name, and label afresh.",
        )


def _show_draws(view: View, column: str, standing: ScanStanding) -> None:
    check, catalog = standing.check, view.catalog
    pending = sum(drawn.pending for drawn in check.drawn) if check else 0
    newer = standing.statuses["answered"] - len(check.frame) if check else 0
    if newer > 0:
        notices.warning(
            f"{count_of(newer, 'answer')} came after the draw, and the check does not cover those."
        )
    with st.container(horizontal=True):
        if pending and st.button(f"Label the remaining {pending:,}", type="primary"):
            _go_labelling(column)
        if check and not pending and len(check.drawn) < len(check.frame) and st.button(f"Draw {ROUND} more"):
            judge_check.draw_more(catalog, check.id)
            _go_labelling(column)
        title = "Draw again, from all" if check else "Draw episodes to label"
        if (check is None or newer > 0) and st.button(title, type="secondary" if check else "primary"):
            judge_check.begin_check(catalog, column)
            _go_labelling(column)


def _go_labelling(column: str) -> None:
    st.session_state.pop(_PASSED, None)
    change({"view": "check", "scan": column.removeprefix(SCAN_PREFIX), "message": ""})
    st.rerun()


def _show_disagreements(view: View, scan: Scan, disagreements: list[Drawn]) -> None:
    answers = scans.answers_to(scan, [drawn.key for drawn in disagreements])
    rows = rows_of(view.catalog, np.array([drawn.id for drawn in disagreements]))
    pairs = [(row, answers[drawn.key]) for row, drawn in zip(rows, disagreements, strict=True)]
    st.html(cells.answers_html(view, scan, pairs))
    notices.caption("You gave the other answer. A click opens the episode, where you can change your label.")
