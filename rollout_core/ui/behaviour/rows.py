"""One change as a row: its sentence, its evidence, its curve, and the way to its episodes."""

import base64
from pathlib import Path
from typing import NoReturn

import streamlit as st

from rollout_core.analysis.behaviour.examples import Example
from rollout_core.analysis.behaviour.habits import HabitKind
from rollout_core.analysis.behaviour.question import Period
from rollout_core.analysis.behaviour.rows import HabitChange
from rollout_core.figures.sparklines import sparkline
from rollout_core.figures.style import pens_of
from rollout_core.transcript.markup import element, label, verbatim
from rollout_core.ui import links
from rollout_core.ui.view import View

KIND_NAMES: dict[HabitKind, str] = {
    "phrase": "Wording",
    "tool": "Tool",
    "tool_error": "Tool error",
    "ending": "Ending",
    "length": "Length",
    "part": "Reward part",
    "signal": "Signal",
    "label": "Label",
    "scan": "Scan",
}
_STEPS_NAMED = 4
_BY_SUCCESS = {-1: ", yet solves no more", 0: ", with no clear gain in success", 1: ""}


def send_style() -> None:
    st.html(Path(__file__).with_name("style.css"))


def show_row(view: View, change: HabitChange, key: str, *, brief: bool = False) -> None:
    """A `brief` one has no curve, for where only the two sides were read."""
    payoff = change.payoff
    tone = "suspect" if change.is_rising_and_rewarded and payoff and payoff.is_unearned else "plain"
    with st.container(key=f"change_{tone}_{key}", horizontal=True, vertical_alignment="center", wrap=False):
        picture = "" if brief else _picture(view, change)
        st.html(element("bh-row", element("bh-words", *_words(change)), picture))
        if st.button("Episodes", key=f"episodes_of_{key}", type="tertiary", icon=":material/forum:"):
            opened = links.episode_name(view.catalog, change.example.episode) if change.example else ""
            open_period(view, change.richer, change.question.envs, {**change.filter, "episode": opened})


def open_period(view: View, period: Period, envs: tuple[str, ...], narrower: links.Parameters) -> NoReturn:
    steps, where = period.steps, narrower.get("where", ())
    conditions = [where] if isinstance(where, str) else list(where)
    if len(steps) > _STEPS_NAMED:
        conditions, steps = [*conditions, f"step >= {steps[0]}", f"step <= {steps[-1]}"], []
    place: links.Parameters = {
        "run": period.runs,
        "step": [str(step) for step in steps],
        "env": envs,
        "outcome": {None: "", True: "success", False: "failure"}[period.success],
    }
    links.go_to(view, "episodes", place | narrower | {"where": conditions})


def _words(change: HabitChange) -> list[str]:
    subject = label(change.subject)
    if change.kind == "phrase":
        subject = f'Episodes that say <b class="bh-phrase">“{verbatim(change.name)}”</b>'
    else:
        subject = f"<b>{subject}</b>"
    badges = [element("bh-kind", KIND_NAMES[change.kind], tag="span")]
    if change.is_rising_and_rewarded:
        success = change.payoff and change.payoff.success
        words = "Rising and rewarded" + (_BY_SUCCESS[success.direction] if success else "")
        badges.append(element("bh-kind bh-rewarded", words, tag="span"))
    if change.prompts:
        badges.append(element("bh-kind bh-prompted", "May be the prompts", tag="span"))
    if not change.is_fair:
        badges.append(element("bh-kind bh-prompted", "Not a random sample", tag="span"))
    sentence = f"{subject}{':' * (not change.question.over_time)} {label(change.movement)}."
    evidence = [f"{change.difference_words}.", change.onset_words, change.prompts, change.payoff_words]
    return [
        element("bh-sentence", *badges, sentence),
        element("bh-evidence", label(" ".join(filter(None, [*evidence, *change.remarks])))),
        _example(change.example) if change.example else "",
    ]


def _example(example: Example) -> str:
    before, match, after = (verbatim(text.replace("\n", " ↵ ")) for text in example[1:])
    return element("bh-example", before, f"<mark>{match}</mark>" * bool(match), after)


def _picture(view: View, change: HabitChange) -> str:
    picture = sparkline(change, view.snapshot.compute(pens_of))
    if picture is None:
        return ""
    about = "Over steps. The two sides are shaded" + ", and the onset is dashed" * (change.onset is not None)
    data = base64.b64encode(picture.encode()).decode()
    return f'<img class="bh-curve" alt="{about}" title="{about}" src="data:image/svg+xml;base64,{data}">'
