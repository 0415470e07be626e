"""Choosing the two sides, and the address of a choice. docs/behaviour.md lists the parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from rollout_core.analysis.behaviour.opening import suspect_run
from rollout_core.analysis.behaviour.question import (
    Period,
    Question,
    by_outcome,
    early,
    early_and_late,
    late,
)
from rollout_core.analysis.methods import methods_of
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.catalog.catalog import Catalog
from rollout_core.ui import links, url
from rollout_core.ui.folders import results_among
from rollout_core.ui.scope import carried_runs, carry_runs, choose_envs
from rollout_core.ui.view import View

_OVER_TIME, _ANY_TWO, _OUTCOMES = "Early and late", "A and B", "Successes and failures"
_EARLY, _LATE, _ALL = "early", "late", "all"
_RESETS = ("kind", "all")


class RunChoice(NamedTuple):
    """A run, or a method's seeds."""

    name: str
    runs: tuple[str, ...]


class Chosen(NamedTuple):
    question: Question
    reason: str = ""  # for opening on this run


def choose_question(view: View) -> Chosen:
    catalog, subjects = view.catalog, view.snapshot.compute(_subjects)
    lasting = view.snapshot.compute(_lasting)
    modes = [_OVER_TIME] * bool(lasting) + [_ANY_TWO] * (len(catalog.checkpoints) > 1) + [_OUTCOMES]
    if not lasting and len(catalog.checkpoints_of(results_among(catalog.runs))) == 1:
        modes.reverse()  # its only rivals are saved probes
    with st.container(horizontal=True, vertical_alignment="bottom", key="behaviour_choices"):
        mode = url.sections("between", modes, resets=_RESETS) if len(modes) > 1 else modes[0]
        reason = ""
        if mode == _ANY_TWO:
            question = _choose_two(view, subjects)
        else:
            subject, reason = _choose_subject(view, lasting if mode == _OVER_TIME else subjects)
            if mode == _OVER_TIME:
                question = Question(_period(catalog, subject, _EARLY), _period(catalog, subject, _LATE))
            else:
                question = by_outcome(_choose_period(catalog, subject, "Steps", "step", _LATE, every=True))
        return Chosen(question._replace(envs=choose_envs(view)), reason)


def address_of(catalog: Catalog, question: Question) -> links.Parameters:
    """For sides that are each one step of a run or of a method."""
    parameters: links.Parameters = {"between": _ANY_TWO, "env": question.envs}
    for name, period in (("a", question.a), ("b", question.b)):
        holders = (subject for subject in _subjects(catalog) if set(period.runs) <= set(subject.runs))
        parameters[name] = next((subject.name for subject in holders), period.runs[0])
        parameters[f"{name}_step"] = [str(step) for step in period.steps[-1:]]
    return parameters


def _choose_subject(view: View, subjects: Sequence[RunChoice]) -> tuple[RunChoice, str]:
    if len(subjects) == 1 and "run" not in st.query_params:
        return subjects[0], ""
    names, carried = [subject.name for subject in subjects], carried_runs(view)
    suspect = view.snapshot.compute(suspect_run)
    preferred = [suspect] * (not carried or suspect in carried) + list(carried)
    default = next((names.index(name) for name in preferred if name in names), 0)
    subject = _select("Run", "run", subjects, default, (*_RESETS, "step"))
    if "run" in st.query_params:
        carry_runs(view, subject.runs)
    elif subject.name == suspect:
        return subject, "This run opens first because its failures often outscore its successes."
    return subject, ""


def _choose_two(view: View, subjects: Sequence[RunChoice]) -> Question:
    catalog, periods = view.catalog, []
    several, alone = len(catalog.runs) > 1, len(results_among(catalog.runs) or catalog.runs) == 1
    against_itself = alone and bool(early_and_late(catalog, subjects[0].runs))
    for place, name in enumerate("ab"):
        subject = (
            _select(name.upper(), name, subjects, 0 if against_itself else place, (*_RESETS, f"{name}_step"))
            if several
            else subjects[0]
        )
        default = _EARLY if name == "a" and (against_itself or not several) else _LATE
        periods.append(_choose_period(catalog, subject, f"{name.upper()}'s steps", f"{name}_step", default))
    return Question(periods[0], periods[1])


def _select(
    title: str, name: str, subjects: Sequence[RunChoice], default: int, resets: Sequence[str]
) -> RunChoice:
    width = min(max(8 * max(len(subject.name) for subject in subjects) + 60, 180), 420)
    return url.select(
        title, name, subjects, default=default, spell=lambda each: each.name, resets=resets, width=width
    )


def _choose_period(
    catalog: Catalog, subject: RunChoice, title: str, name: str, default: str, *, every: bool = False
) -> Period:
    steps = Period(tuple(catalog.checkpoints_of(subject.runs))).steps
    if len(steps) < 2:
        return _period(catalog, subject, _LATE)
    options = [_EARLY, _LATE, *[_ALL] * every, *map(str, steps)]
    when = url.select(title, name, options, default=options.index(default), resets=_RESETS, width=110)
    return _period(catalog, subject, when)


def _period(catalog: Catalog, subject: RunChoice, when: str) -> Period:
    if when in (_EARLY, _LATE):
        period = (early if when == _EARLY else late)(catalog, subject.runs)
    else:
        period = Period(
            tuple(at for at in catalog.checkpoints_of(subject.runs) if when in (_ALL, str(at.step)))
        )
    return period._replace(label=subject.name) if len(period.runs) > 1 else period


def _subjects(catalog: Catalog) -> list[RunChoice]:
    names = [checkpoint.run for checkpoint in catalog.checkpoints]
    runs = [RunChoice(run, (run,)) for run in dict.fromkeys([*results_among(names), *names])]
    methods = [method for method in methods_of(catalog, EVERYTHING) if len(method.runs) > 1]
    return runs + [RunChoice(f"{method.label}, all seeds", method.runs) for method in methods]


def _lasting(catalog: Catalog) -> list[RunChoice]:
    """Those with an early and a late checkpoint."""
    return [subject for subject in _subjects(catalog) if early_and_late(catalog, subject.runs)]
