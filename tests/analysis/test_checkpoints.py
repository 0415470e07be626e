"""Curves, the problem map, distributions and the trainer's figures."""

import numpy as np
import pytest

from rollout_core.analysis.curves import curve_of, metric_curve
from rollout_core.analysis.distributions import distribution
from rollout_core.analysis.fates import FATES, problem_map, turning_pair
from rollout_core.analysis.methods import sides_of
from rollout_core.analysis.metrics import REWARD, SUCCESS, available_metrics
from rollout_core.analysis.passes import PASS_AT_K, pass_curves
from rollout_core.analysis.problems import captions_of
from rollout_core.analysis.recorded import disagreements
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.support.dumps import ragen_messages, verl_row, write_lines, write_ragen, write_scores


def opened(folder):
    return open_catalog([folder], Choices())


def test_a_field_by_environment_leaves_out_unknown_values(tmp_path):
    cases = [("a", 1), ("a", "3"), ("a", None), ("b", 10)]
    catalog = opened(
        write_lines(
            tmp_path / "1.jsonl", [verl_row(p, 0.3, data_source=e, calls=c) for p, (e, c) in enumerate(cases)]
        )
    )
    lead, *_, calls = available_metrics(catalog, EVERYTHING)
    assert (lead, calls.label) == (REWARD, "Field: calls")
    points = metric_curve(catalog, calls, by_env=True).points
    assert [(p.env, p.episodes, p.unknown, p.estimate.value) for p in points] == [
        ("a", 3, 1, 2),
        ("b", 1, 0, 10),
    ]
    assert metric_curve(catalog, calls, Scope(envs=("b",))).points[0].estimate.value == 10


def test_weights_count_an_episode_several_times(tmp_path):
    catalog = opened(write_scores(tmp_path / "1.jsonl", [1, 0]))
    curve = curve_of(catalog, "", np.array([1.0, 0.0]), rate=True, weights=np.array([3.0, 1.0]))
    assert curve.points[0].estimate.value == 0.75


def test_the_pass_curve_stops_at_the_usual_group_size(tmp_path):
    catalog = opened(write_scores(tmp_path / "1.jsonl", [[1, 0], [0, 0], [1, 1, 1, 1]]))
    points = pass_curves(catalog, sides_of(catalog, EVERYTHING, by_method=False), EVERYTHING)
    assert {p.k: p.estimate.value for p in points if p.measure == PASS_AT_K} == pytest.approx(
        {1: 0.5, 2: 2 / 3}
    )


def test_a_methods_pass_curve_is_the_mean_of_its_seeds_with_an_interval_across_them(tmp_path):
    for seed, solved in enumerate((20, 50, 80)):
        write_scores(tmp_path / f"ppo_seed{seed}" / "1.jsonl", [[at < solved, 0] for at in range(100)])
    catalog = opened(tmp_path)
    points = pass_curves(catalog, sides_of(catalog, EVERYTHING, by_method=True), EVERYTHING)
    first, second = (point.estimate for point in points if point.measure == PASS_AT_K)
    assert (first.value, second.value) == pytest.approx((0.25, 0.5))
    assert (second.low, second.high) == (0, 1)  # t(2) × 0.173 is 0.745; over problems it would be 0.08
    [success] = metric_curve(catalog, SUCCESS, by_method=True).points
    assert first == pytest.approx(success.estimate)


def test_each_problem_gets_its_fate(tmp_path):
    histories = {
        "always": "111",
        "never": "000",
        "learned": "001",
        "forgotten": "010",
        "mixed": "101",
    }
    for step in range(3):
        rows = [verl_row(fate, int(history[step])) for fate, history in histories.items()]
        write_lines(tmp_path / f"{step}.jsonl", [*rows, verl_row(step, 1)])
    catalog = opened(tmp_path)
    chart = problem_map(catalog, tuple(catalog.checkpoints), EVERYTHING)
    prompts = captions_of(catalog, tuple(chart.histories.examples[chart.problems]))
    assert (
        prompts
        == [f"Question {FATES[fate]}?" for fate in chart.fates]
        == [f"Question {fate}?" for fate in FATES]
    )
    assert chart.seen_once == 3
    assert turning_pair(catalog, chart.histories, chart.problems[FATES.index("forgotten")]) == (6 + 3, 12 + 3)


@pytest.mark.parametrize(
    ("scores", "first_bin", "first_share"),
    [
        ([0, 0, 0.5, 1], "0", 0.5),
        ([n / 10 for n in range(100)], "0 to under 1", 0.1),
        (list(range(100)), "0 to 9", 0.1),
    ],
)
def test_bins_are_round_and_hold_every_episode(tmp_path, scores, first_bin, first_share):
    catalog = opened(write_scores(tmp_path / "1.jsonl", scores))
    spread = distribution(catalog, REWARD, tuple(catalog.checkpoints), EVERYTHING)
    assert (spread.bins[0], spread.shares[0, 0], spread.shares.sum()) == (
        first_bin,
        first_share,
        pytest.approx(1),
    )


def test_a_trainers_figure_that_its_episodes_contradict_is_reported(tmp_path):
    columns = {
        "group_ids": [0, 0],
        "messages_list": [ragen_messages(0, [0])] * 2,
        "metrics": [{"A/success": 1.0}, {"A/success": 0.0}],
    }
    write_ragen(
        tmp_path / "a.pkl", columns, [1, 0], {"A/success": 0.75, "A/pass@2": 1.0, "A/non-zero/success": 1.0}
    )
    assert disagreements(opened(tmp_path), EVERYTHING) == [
        "For a.pkl, A/success is recorded as 0.750, but its episodes give 0.500"
    ]
