"""The results of a probe. A cell, a point and a row all lead to their episodes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rollout_core.errors import LensError
from rollout_core.figures.probe import reward_histogram, success_curves, success_map
from rollout_core.figures.style import PLOT_CONFIG
from rollout_core.probe.band import band
from rollout_core.probe.caveats import caveats, cell_name, gradient_sentence
from rollout_core.probe.summary import ProbeSummary
from rollout_core.text import count_of, number, percent
from rollout_core.ui import links, notices, url
from rollout_core.ui.environments.points import clicked_position
from rollout_core.ui.tables import number_column, percent_column, show_table
from rollout_core.ui.view import View

_GRADED = " Rewards here also vary apart from success, so other cells may give a gradient too."
_RINGS = "A ring leaves out some of its episodes, and one without a bar has too few for an interval."
_OPENING = "opening_cell"
_GROUP_SIZES = (4, 5, 8, 16, 32, 64)
_USUAL_GROUP_SIZE = 8
_WIDE_MAP = 12  # levels; a map with more takes the whole width


def show(
    view: View, summaries: Sequence[ProbeSummary], row: DeltaGenerator, file_of: Callable[[int], Path]
) -> None:
    """`row` takes the group size. `file_of` gives the saved episodes of the summary at a position."""
    with row:
        rollouts = max(summary.rollouts for summary in summaries)
        usual = rollouts if rollouts > 1 else _USUAL_GROUP_SIZE
        sizes = sorted({*_GROUP_SIZES, usual})
        group_size = url.select("Group size", "group_size", sizes, default=sizes.index(usual), width=110)
        with st.container():
            notices.caption(
                _band_text(summaries, group_size), "Click a cell, a point or a row for its episodes."
            )
    _show_errors(summaries)
    notices.warning(*caveats(summaries))
    marks = (
        "* Some of the cell's episodes are not in its rate." * any(x.is_incomplete for x in summaries),
        "† Some had a cut reply or dropped context." * any(x.n_cut or x.n_dropped_context for x in summaries),
    )
    if any(marks):
        notices.caption(*marks)
    clicks = _show_maps(summaries, group_size)
    notices.heading("Success against difficulty, with 95% intervals")
    notices.caption(
        "The orange band is where most groups would be mixed, were problems equally hard.",
        _RINGS * any(x.is_incomplete or x.ci_low is None for x in summaries),
    )
    clicks.append(clicked_position(success_curves(summaries, group_size), "probe_curves"))
    _show_histogram(summaries)
    notices.heading("Statistics")
    clicks.append(_show_statistics(summaries, group_size))
    for position in clicks:
        if position is not None:
            _ask_to_open(view, summaries[position], file_of(position))


def _band_text(summaries: Sequence[ProbeSummary], group_size: int) -> str:
    mixed = f"most groups of {group_size} rollouts hold a success and a failure"
    measured = [summary.measures(group_size) for summary in summaries]
    graded = _GRADED * any(summary.has_graded_rewards for summary in summaries)
    if all(measured):
        return f"An orange outline marks where training can learn from success: as measured, {mixed}.{graded}"
    if all(summary.has_most_groups for summary in summaries):
        return (
            f"An orange outline marks where training can learn from success: {mixed}, as estimated from "
            f"the smaller groups that were played. Measure it with {group_size} rollouts.{graded}"
        )
    low, high = band(group_size)
    where = "Where it is not measured, that" if any(measured) else "That"
    return (
        f"Orange marks where training can learn from success: from {percent(low)} to {percent(high)}, "
        f"{mixed} if problems are equally hard. {where} is an estimate, high if they are not and no surer "
        f"than the success rate: measure it with {group_size} rollouts.{graded}"
    )


def _show_errors(summaries: Sequence[ProbeSummary]) -> None:
    if troubled := [summary for summary in summaries if summary.errors]:
        total = sum(summary.n_errors for summary in troubled)
        notices.warning(
            f"{count_of(total, 'episode')} ended in an error, left out of the cells marked *.",
            *(f"{cell_name(x)}, seed {x.errors[0]['seed']}: {x.errors[0]['error']}" for x in troubled),
        )


def _show_maps(summaries: Sequence[ProbeSummary], group_size: int) -> list[int | None]:
    policies = list(dict.fromkeys(summary.policy for summary in summaries))
    across = 1 if len({summary.difficulty for summary in summaries}) > _WIDE_MAP else 2
    clicks = []
    for start in range(0, len(policies), across):
        for column, policy in zip(st.columns(across, gap="medium"), policies[start:], strict=False):
            with column, st.container(gap="xsmall"):
                sizes = sorted({summary.n_judged for summary in summaries if summary.policy == policy})
                each = f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"
                notices.heading(f"{policy}: % success in {each} episodes")
                figure = success_map(summaries, policy, group_size)
                clicks.append(clicked_position(figure, f"chart_probe_map_{policies.index(policy)}"))
    return clicks


def _show_statistics(summaries: Sequence[ProbeSummary], group_size: int) -> int | None:
    frame = pd.DataFrame(
        {
            "Policy": x.policy,
            "Env": x.env_id,
            "Level": x.difficulty,
            "Success": x.success_rate,
            "95% interval": x.interval_text,
            "Cut": x.n_cut if x.of_a_model else None,
            "Mixed": x.mixed_at(group_size) if x.measures(group_size) else None,
            "Gradient": x.gradient_share if x.has_most_groups else None,
            "Whole groups": x.n_groups if x.rollouts > 1 else None,
            "Mixed, estimated": None if x.measures(group_size) else x.mixed_at(group_size),
            "Reward": x.mean_reward,
            "Std": x.std_reward,
            "Min": x.min_reward,
            "Max": x.max_reward,
            "Turns": x.mean_turns,
            "Episodes": x.n_episodes,
            "Errors": x.n_errors,
        }
        for x in summaries
    )
    optional = ("Cut", "Mixed", "Gradient", "Whole groups", "Mixed, estimated")
    frame = frame.drop(columns=[name for name in optional if frame[name].isna().all()])
    bound = "From smaller groups or, with none, 1 − p^G − (1−p)^G, as if problems were equally hard."
    columns = {name: number_column() for name in ("Reward", "Std", "Min", "Max")}
    columns |= {
        "Success": percent_column(),
        "Cut": number_column("Episodes with a reply cut at the length limit.", places=0),
        "Mixed": percent_column(
            f"The measured share of groups of {group_size} with a success and a failure."
        ),
        "Gradient": percent_column("The share of problems whose rollouts, all together, differ in reward."),
        "Whole groups": number_column("Problems with every rollout judged. Mixed rests on these.", places=0),
        "Mixed, estimated": percent_column(bound),
        "Turns": number_column(places=1),
    }
    columns = {name: column for name, column in columns.items() if name in frame}
    return show_table(frame, "probe", columns, clickable=True, rows_shown=11)


def _show_histogram(summaries: Sequence[ProbeSummary]) -> None:
    about, chart = st.columns([1, 2], gap="medium")
    with about:
        notices.heading("Reward histogram")
        summary = url.select("Cell", "cell", summaries, spell=cell_name, label_visibility="collapsed")
        endings = ", ".join(f"{reason} {count:,}" for reason, count in summary.reasons.items())
        notices.caption(f"Mean reward {number(summary.mean_reward)}.", endings and f"Endings: {endings}.")
        if summary.n_groups:
            notices.caption(gradient_sentence(summary))
    chart.plotly_chart(reward_histogram(summary), key="probe_histogram", config=PLOT_CONFIG)


def _ask_to_open(view: View, summary: ProbeSummary, file: Path) -> NoReturn:
    """A file that was just saved has a run only in the catalog of the next script run."""
    if all(dump.file.path != file for dump in view.catalog.dumps):
        view.workspace.library.refresh()
    st.session_state[_OPENING] = summary, file
    st.rerun()


def open_if_asked(view: View) -> None:
    if _OPENING not in st.session_state:
        return
    summary, file = st.session_state.pop(_OPENING)
    for dump in view.catalog.dumps:
        if dump.file.path == file:
            level = f"difficulty == {summary.difficulty}"
            links.go_to(view, "episodes", {"run": dump.run, "env": summary.env_id, "where": level})
    raise LensError(f"{file} could not be indexed. The Files page gives the cause.")
