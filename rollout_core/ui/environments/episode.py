"""One episode by seed, with what the policy could not see."""

import streamlit as st

from rollout_core.formats.probe import as_episode
from rollout_core.formats.source import ReaderNotes
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.record import Record, axis_text
from rollout_core.probe.saved import to_row
from rollout_core.text import count_of, number
from rollout_core.transcript.entries import entries_of
from rollout_core.transcript.html import Options, messages_html
from rollout_core.transcript.markup import element, verbatim
from rollout_core.ui import notices
from rollout_core.ui.environments import controls, jobs
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.environments.markup import goal_html


def show(bench: Bench) -> None:
    with st.container(horizontal=True, gap="medium"):
        spec = controls.one_env(bench, width=230)
        policy = controls.policy(bench, spec, width=170)
        level = controls.level(spec)
        seed = controls.seed()
    overrides = controls.overrides(spec)
    probe = Probe(spec, level, policy, 1, seed, overrides)

    def work(job: jobs.Job[list[Record]]) -> list[Record]:
        return list(job.track(run_probe(probe, bench.server)))

    records = jobs.compute("episode", probe, 1, "episodes", work, ask=policy == "model")
    if not records:
        return
    (record,) = records
    if overrides:
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container():
                axes = record.problem.axes
                notices.info(
                    "Overridden: " + ", ".join(f"{name} = {axis_text(axes[name])}" for name in overrides)
                )
            st.button(
                "Reset the axes", on_click=controls.clear_overrides, type="tertiary", icon=":material/undo:"
            )
    conversation, facts = st.columns([2, 1], gap="medium")
    with conversation:
        _show_conversation(record)
    with facts:
        _show_facts(record)


def _show_conversation(record: Record) -> None:
    entries = entries_of(as_episode(to_row(record), ReaderNotes()))
    st.html(element("ep-episode", messages_html(entries, Options())))


def _show_facts(record: Record) -> None:
    if record.error:
        last = [] if record.refused_action is None else [f"The action was: {record.refused_action}"]
        notices.error(f"An error, so success and reward are unknown. {record.error}", *last)
    else:
        notices.sentence(
            f"{record.outcome[0].upper()}{record.outcome[1:]} after {count_of(len(record.turns), 'turn')}"
        )
        notices.heading(f"Reward {number(record.reward)}")
    if record.parts:
        rows = (f"<tr><td>{verbatim(name)}</td><td>{number(x)}</td></tr>" for name, x in record.parts.items())
        st.html(f'<table class="lens-parts">{"".join(rows)}</table>')
    if record.goal:
        notices.heading("Hidden goal")
        st.html(goal_html(record.goal))
