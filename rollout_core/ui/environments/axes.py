"""A card for each axis, whose slider overrides it, and what the overrides do to success."""

import base64
import re
from collections.abc import Mapping, Sequence

import streamlit as st

from rollout_core.analysis.wording import p_text
from rollout_core.envs.protocol import Axis, EnvSpec
from rollout_core.figures.probe import axis_curve
from rollout_core.jobs.job import Job
from rollout_core.probe.caveats import caveats
from rollout_core.probe.effect import Effect, measure_effect
from rollout_core.probe.plan import Probe
from rollout_core.probe.record import Record, axis_text, axis_values, counts_things
from rollout_core.probe.summary import Outcome
from rollout_core.text import count_of, number, percent
from rollout_core.transcript.markup import verbatim
from rollout_core.ui import notices
from rollout_core.ui.environments import controls, jobs
from rollout_core.ui.environments.bench import AXIS_PREFIX, Bench

_ACROSS = 3
_SEEDS = 200
_SEEDS_FOR_A_MODEL = 30


@st.fragment
def show(bench: Bench, spec: EnvSpec, levels: Sequence[int], level: int, seed: int) -> None:
    overrides = controls.overrides(spec)
    values = axis_values(spec, level, overrides)
    cards, effect = st.columns([5, 2], gap="medium")
    with cards:
        notices.heading("Axes")
        ordered = sorted(spec.axes, key=lambda axis: axis.name in spec.inert_axes)
        for start in range(0, len(ordered), _ACROSS):
            for column, axis in zip(st.columns(_ACROSS), ordered[start:], strict=False):
                with column.container(border=True, height="stretch"):
                    _show_card(spec, axis, levels, level, values[axis.name])
    with effect, st.container(key="effect"):
        notices.heading("Effect of overrides")
        changed = {name: values[name] for name in overrides}
        if changed:
            _show_effect(bench, Probe(spec, level, controls.policy(bench, spec), _SEEDS, seed, changed))
        elif any(axis.bounds for axis in spec.axes):
            notices.caption(f"Move an axis's slider to probe it against level {level}, on the same seeds.")
        else:
            notices.caption(f"The axes of {spec.id} take no overrides.")


def _show_card(spec: EnvSpec, axis: Axis, levels: Sequence[int], level: int, value: float) -> None:
    inert = axis.name in spec.inert_axes
    curve = base64.b64encode(axis_curve(levels, [axis.at(d) for d in levels], level).encode()).decode()
    ends = "".join(f"<span>{axis_text(axis.at(d))} at d={d}</span>" for d in sorted({levels[0], levels[-1]}))
    state = "lens-inert" if inert else "lens-moved" * (value != axis.at(level))
    st.html(
        f'<div class="lens-card {state}"><div><b>{verbatim(axis.name)}</b> '
        f"<code>{verbatim(axis.formula)}</code></div><small>{verbatim(axis.governs)}</small>"
        f'<img alt="" src="data:image/svg+xml;base64,{curve}"><div class="lens-ends">{ends}</div></div>'
    )
    if inert or axis.bounds is None or axis.bounds[0] == axis.bounds[1]:
        notices.caption(f"Does not apply to {spec.id}." if inert else f"{axis_text(value)} at level {level}")
        return
    kind = int if counts_things(spec, axis) else float
    low, high = map(kind, axis.bounds)
    controls.bind(
        st.slider,
        # Labels are Markdown, even where they are hidden.
        "Override " + re.sub(r"\W", " ", axis.name),
        AXIS_PREFIX + axis.name,
        min(max(kind(value), low), high),
        min_value=low,
        max_value=high,
        step=1 if kind is int else (high - low) / 100,
        format="%d" if kind is int else "%.3f",
        label_visibility="collapsed",
    )


def _show_effect(bench: Bench, probe: Probe) -> None:
    paid = probe.policy == "model"
    probe = probe._replace(episodes=_SEEDS_FOR_A_MODEL) if paid else probe
    overrides: Mapping[str, float] = probe.overrides or {}
    usual = axis_values(probe.spec, probe.difficulty)
    notices.info(*(f"{name}: {axis_text(usual[name])} → {axis_text(x)}" for name, x in overrides.items()))

    def work(job: Job[tuple[Effect, Record | None]]) -> tuple[Effect, Record | None]:
        before, after = (bench.play(side, job) for side in (probe._replace(overrides=None), probe))
        cell = (probe.spec.id, probe.difficulty, probe.player_name(bench.server))
        effect = measure_effect(cell, list(map(Outcome.of, before)), list(map(Outcome.of, after)))
        return effect, next((x for x in after if x.problem.seed in effect.flipped_seeds[:1]), None)

    if measured := jobs.compute("Difficulty", probe, 2 * probe.episodes, "episodes", work, paid=paid):
        effect, flipped = measured
        _show_numbers(effect)
        if flipped and st.button("Open a seed that flipped"):
            if paid:
                bench.open_record(flipped)
            bench.open_episode(probe.spec.id, probe.difficulty, probe.policy, flipped.problem.seed, overrides)
    st.button("Reset the axes", on_click=controls.clear_overrides, type="tertiary", icon=":material/undo:")


def _show_numbers(effect: Effect) -> None:
    notices.warning(*caveats([effect.default, effect.overridden]))
    for name, side in (("Default", effect.default), ("Overridden", effect.overridden)):
        with st.container(gap=None):
            notices.sentence(f"{name}: {percent(side.success_rate)} succeed")
            errors = f"; {count_of(side.n_errors, 'error')} left out" if side.n_errors else ""
            notices.caption(f"{side.interval_text}; mean reward {number(side.mean_reward)}{errors}")
    if effect.change is None:
        return
    change, gained, lost = effect.change.estimate, effect.change.gained, effect.change.lost
    interval = "" if change.low is None else f", 95% interval {_points(change.low)} to {_points(change.high)}"
    notices.caption(
        f"The change is {_points(change.value)} points{interval}.",
        f"Of the same {count_of(change.clusters, 'seed')}, {gained} were gained and {lost} lost",
        f"(p-value {p_text(effect.change.p_value)}).",
    )


def _points(share: float | None) -> str:
    return f"{100 * (share or 0):+.1f}".replace("-", "−")
