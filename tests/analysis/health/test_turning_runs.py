"""Runs whose course has a turn, or that a single rollout of each problem makes hard to read."""

import re

import numpy as np
import pytest

from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.health.shapes import best_move
from rollout_core.analysis.health.track import Track
from rollout_core.analysis.scope import EVERYTHING
from tests.support.health_runs import catalog_of, diagnosis_of, groups_of, write_run


def findings_of(folder, skills, seed):
    """With new problems at each step. `skills` are log-odds, which are spread evenly over 30 steps."""
    rng, steps = np.random.default_rng(seed), []
    for at, skill in enumerate(np.interp(np.linspace(0, 1, 30), np.linspace(0, 1, len(skills)), skills)):
        chances = 1 / (1 + np.exp(-skill - rng.normal(0, 1.5, 48)))
        steps.append(groups_of(rng.binomial(8, chances), 8, f"step {at}, problem "))
    return diagnose_index(catalog_of(write_run(folder, *steps)), EVERYTHING).findings


@pytest.mark.parametrize("seed", range(3))
def test_a_rise_that_is_undone_is_a_fall_and_no_plateau(tmp_path, seed):
    (finding,) = (
        found for found in findings_of(tmp_path, [-1.5, 1.5, -1.5], seed) if found.signal == "success"
    )
    assert (finding.severity, finding.kind) == ("warning", "trend")
    assert 110 <= finding.last_good.step <= 190


def test_a_shallow_dip_is_no_plateau(tmp_path):
    assert "plateau" not in [finding.kind for finding in findings_of(tmp_path, [0.7, -0.7, 0.7], 0)]


def test_mastery_is_no_early_warning_of_a_late_crash(tmp_path):
    findings = findings_of(tmp_path, [-1, 0, 1, 2, 3, 3, 3, 3, 3, -4], 0)
    assert min(finding.onset for finding in findings if finding.severity != "note") >= 250
    assert any("Success first rose" in finding.text for finding in findings)


def single_rollouts(folder, row_of, steps=12):
    rows = ([{"input": f"q{n}"} | row_of(at, n) for n in range(200)] for at in range(steps))
    return diagnose_index(catalog_of(write_run(folder, *rows)), EVERYTHING).findings


def test_a_plateau_on_single_rollouts_does_not_rule_out_hard_problems(tmp_path):
    (plateau,) = single_rollouts(tmp_path, lambda at, n: {"score": int(n < 60)})
    assert ("Neither" in plateau.text, "see Problems" in plateau.text) == (False, True)


def test_a_late_dip_does_not_hide_an_earlier_crash(tmp_path):
    solved = [150] * 3 + [5] * 2 + [150] * 4 + [125] * 3
    findings = single_rollouts(tmp_path, lambda at, n: {"score": int(n < solved[at])})
    assert [(finding.signal, finding.onset) for finding in findings] == [("success", 30), ("success", 90)]


def test_failures_that_come_to_be_paid_are_found_without_groups(tmp_path):
    findings = single_rollouts(
        tmp_path, lambda at, n: {"acc": n < 80, "score": 0.1 + (n < 80 or (at > 5 and n > 110))}
    )
    (warning,) = (finding for finding in findings if finding.severity == "warning")
    assert (warning.signal, warning.onset) == ("paid_failures", 60)


def test_the_latest_onset_covers_a_step_that_noise_makes_a_ramp():
    rng, covered, early = np.random.default_rng(0), 0, 0
    for _ in range(200):
        values, ones = (np.arange(20) >= 10) * 2.5 + rng.normal(size=20), np.ones(20)
        move = best_move(Track(np.arange(20), values, values, ones, ones, np.full(20, 60), True), 1)
        early += move.last_before <= 6
        covered += move.latest_before >= 8
    assert early >= 20
    assert covered >= 180


def test_a_rise_that_is_not_yet_clear_is_not_said_to_have_stayed(tmp_path):
    steps = (groups_of([n < 36 + 2 * at for n in range(64)], 1, f"step {at}, ") for at in range(5))
    (note,) = diagnose_index(catalog_of(write_run(tmp_path, *steps)), EVERYTHING).findings
    assert ("stayed" in note.text, "too few to call it a stall" in note.text) == (False, True)


def test_easy_problems_that_join_do_not_make_a_collapse_small(tmp_path):
    before = groups_of([3] * 80)
    after = groups_of([0, 2, 2, 3] * 20) + groups_of([4, 3] * 35, name="easy")
    diagnosis = diagnose_index(
        catalog_of(write_run(tmp_path / "val", before, before, after, after)), EVERYTHING
    )
    (fall,) = (finding for finding in diagnosis.findings if finding.signal == "success")
    assert fall.severity == "collapse"
    assert "fell from 75.0% to 43.8% between steps 10 and 20" in fall.text
    assert "has 150, with 80 in common" in diagnosis.cautions[0]


def test_a_plateau_over_changing_problems_says_so(tmp_path):
    before = groups_of([1, 3] * 40)
    after = before + groups_of([1, 2] * 10, name="new")
    (note,) = diagnose_index(
        catalog_of(write_run(tmp_path, *[before] * 3, *[after] * 3)), EVERYTHING
    ).findings
    assert (note.kind, "Its problems change" in note.text) == ("plateau", True)


def test_a_rise_of_reward_is_not_called_one_of_success(tmp_path):
    rng = np.random.default_rng(0)
    steps = (
        [{"input": f"q{n // 4}", "score": 0.9 - rng.random() * (7 - at) / 10} for n in range(160)]
        for at in range(8)
    )
    texts = [
        finding.text
        for finding in diagnose_index(catalog_of(write_run(tmp_path, *steps)), EVERYTHING).findings
    ]
    assert any("Success is unknown, so it may as well be a hack" in text for text in texts)
    assert not any("Success has risen" in text for text in texts)


@pytest.mark.parametrize(
    ("old", "new", "falls"), [([1, 3], [0, 0], False), ([1, 3], [4, 4], False), ([0, 2], [4, 3], True)]
)
def test_a_set_that_grows_is_fitted_on_the_problems_that_stay(tmp_path, old, new, falls):
    before, after = groups_of([1, 3] * 50), groups_of(old * 50) + groups_of(new * 33, name="new")
    findings = diagnose_index(
        catalog_of(write_run(tmp_path, *[before] * 5, *[after] * 5)), EVERYTHING
    ).findings
    (outcome,) = (finding for finding in findings if finding.signal == "success")
    assert ("fell from 50.0% to 25.0%" in outcome.text, outcome.kind == "plateau") == (falls, not falls)
    assert not any("mastery" in finding.text for finding in findings)


def test_a_slide_too_small_for_a_warning_is_not_said_to_have_stayed(tmp_path):
    (note,) = single_rollouts(tmp_path, lambda at, n: {"score": 0.88 - 0.006 * at + (n * at % 7 - 3) / 100})
    assert ("stayed" in note.text, "It fell from 0.8" in note.text) == (False, True)


def test_a_ruinous_level_that_moves_is_not_said_to_hold_all_along(tmp_path):
    steps = (groups_of([n < 2 + 5 * at for n in range(2000)], 1) for at in range(8))
    findings = diagnose_index(catalog_of(write_run(tmp_path, *steps)), EVERYTHING).findings
    (stuck,) = (finding for finding in findings if finding.kind == "stuck")
    assert ("all along" in stuck.text, "in which it rose from" in stuck.text) == (False, True)


def test_a_signal_that_only_new_problems_have_is_fitted_on_those(tmp_path):
    def later(at):
        return [row | {"bonus_reward": float(at > 5)} for row in groups_of([2] * 40, name="new")]

    steps = (groups_of([1, 3] * 25) + later(at) * (at > 1) for at in range(10))
    findings = diagnose_index(catalog_of(write_run(tmp_path, *steps)), EVERYTHING).findings
    assert [finding.onset for finding in findings if finding.signal == "part:bonus_reward"] == [60]


def test_trouble_that_lies_only_in_added_problems_is_found_and_said_to_be_theirs(tmp_path):
    old = [row | {"finish_reason": "stop"} for row in groups_of([1, 3] * 20)]
    new = [row | {"finish_reason": "length"} for row in groups_of([1, 3] * 20, name="new")]
    findings = diagnosis_of(write_run(tmp_path, *[old] * 8, *[old + new] * 4)).findings
    (cut,) = (finding for finding in findings if finding.severity == "warning")
    assert (cut.signal, cut.onset) == ("at_token_limit", 80)
    assert "from 0.0% to 50.0%" in cut.text
    assert ("stay throughout do not clearly show it" in cut.text, "last good" in cut.text) == (True, False)


def test_a_format_reward_that_all_learn_pays_no_failure_like_a_success(tmp_path):
    findings = single_rollouts(tmp_path, lambda at, n: {"acc": n < 80, "score": (n < 80) + 2 * (at > 8)})
    assert "paid_failures" not in [finding.signal for finding in findings]


@pytest.mark.parametrize("wins", [[0, 0, 0, 1, 1] * 30, [2, 2, 2, 1, 1] * 30])
def test_pairs_of_rollouts_do_not_make_problems_too_hard_or_too_easy(tmp_path, wins):
    (note,) = diagnose_index(catalog_of(write_run(tmp_path, *[groups_of(wins, 2)] * 6)), EVERYTHING).findings
    assert ("problems look too" in note.text, "With 2 rollouts of each" in note.text) == (False, True)


def test_a_judge_that_inflates_failures_to_near_successes_is_found(tmp_path):
    scores = ((0.2, 0.7), (0.91, 0.97))
    findings = single_rollouts(tmp_path, lambda at, n: {"acc": n < 80, "score": scores[at > 5][n < 80]})
    assert [finding.onset for finding in findings if finding.signal == "paid_failures"] == [60]


@pytest.mark.parametrize("gain", [0, 0.03])
def test_a_plateau_says_if_the_score_rose_meanwhile(tmp_path, gain):
    (note,) = single_rollouts(tmp_path, lambda at, n: {"acc": n < 80, "score": (n < 80) + gain * at})
    assert ("the mean score rose from 0.400 to 0.730" in note.text) == bool(gain)


def test_the_rebound_from_a_dip_is_no_mastery(tmp_path):
    findings = findings_of(tmp_path, [1.5] * 6 + [-3] + [1.5] * 6, 0)
    assert not any("Success rate rose" in finding.text for finding in findings)


def test_mastery_among_batches_is_not_measured_from_the_unluckiest(tmp_path):
    skills = [-0.5, -0.4, -3, *np.linspace(-0.1, 4, 27)]
    (note,) = (found for found in findings_of(tmp_path, skills, 0) if "this is mastery" in found.text)
    assert float(re.search(r"rose from (\S+)%", note.text)[1]) > 25


def test_a_slow_noisy_decline_is_seldom_called_flat_or_sudden(tmp_path):
    sure = 0
    for seed in range(8):
        draws = np.random.default_rng(seed).random((11, 200))
        findings = single_rollouts(
            tmp_path / str(seed),
            lambda at, n, draws=draws: {"score": int(draws[at, n] < 0.6 - 0.015 * at)},
            11,
        )
        for found in findings:
            is_sudden = found.kind == "change" and found.onset > 40 and "as early as" not in found.text
            sure += is_sudden or "stayed near" in found.text
    assert sure <= 1


def test_a_fall_is_not_said_to_have_begun_while_success_still_rose(tmp_path):
    solved = [30, 90, 130, 155, 150, 70, 15, 2]
    (fall,) = single_rollouts(tmp_path, lambda at, n: {"score": int(n < solved[at])}, 8)
    assert (fall.onset, "as early as" in fall.text) == (50, False)


@pytest.mark.parametrize("width", [5, 8, 10])
def test_a_dip_of_any_width_is_one_spike_with_its_dates(tmp_path, width):
    findings = findings_of(tmp_path, [0.8] * 12 + [-1.5] * width + [0.8] * (18 - width), 0)
    (dip,) = (found for found in findings if found.signal == "success" and found.severity == "warning")
    assert f"at steps 120 to {110 + 10 * width}" in dip.text


def test_mastery_that_ends_before_the_run_does_is_told(tmp_path):
    findings = findings_of(tmp_path, [-1, 1, 3, 3, 3], 0)
    assert sum("this is mastery" in found.text for found in findings) == 1
