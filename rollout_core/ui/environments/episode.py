"""One episode, with what the policy could not see."""

import streamlit as st

from rollout_core.probe.plan import Probe
from rollout_core.probe.record import Record
from rollout_core.ui import notices, url
from rollout_core.ui.environments import controls, jobs, record_view
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.environments.kept import kept


def show(bench: Bench) -> None:
    name = st.query_params.get("kept")
    record = _kept_episode(name) if name else _chosen_episode(bench)
    if record is None:
        return
    conversation, facts = st.columns([2, 1], gap="medium")
    with conversation:
        record_view.show_conversation(record)
    with facts:
        record_view.show_outcome(record)
        record_view.show_parts({"Episode": record.parts})
        record_view.show_goal(record)


def _kept_episode(name: str) -> Record | None:
    record = kept(name)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            if record:
                env, _, level, _, seed = record.problem
                last = "" if record.refused_action is None else " up to the action that failed"
                notices.sentence(f"{env}, level {level}, seed {seed}, policy {record.policy}{last}")
            else:
                notices.warning("The episode that this link names is no longer kept.")
        st.button("Choose another episode", on_click=url.write, args=("kept", None), type="tertiary")
    return record


def _chosen_episode(bench: Bench) -> Record | None:
    with st.container(horizontal=True, gap="medium"):
        spec = controls.one_env(bench, width=230)
        policy = controls.policy(bench, spec, width=170)
        level = controls.level(spec)
        seed = controls.seed()
    probe = Probe(spec, level, policy, 1, seed, controls.overrides(spec))
    controls.show_overrides(probe.overrides or {})
    records: list[Record] | None = jobs.compute(
        "Episode", probe, 1, "episodes", lambda job: bench.play(probe, job), paid=policy == "model"
    )
    return records[0] if records else None
