from itertools import product

from rollout_core.analysis.scope import EVERYTHING
from rollout_core.report import report_html
from tests.support.experiments import write_ablation, write_solving
from tests.support.health_runs import catalog_of, groups_of, write_run, write_step


def test_a_run_that_cannot_be_tested_is_not_reported_as_unchanged(tmp_path):
    write_run(tmp_path / "flat", groups_of([1, 2, 3]), groups_of([2, 1, 3]))
    write_run(tmp_path / "once", groups_of([1, 2, 3]))
    page = report_html(catalog_of(tmp_path), EVERYTHING, "Results")
    assert page.count("No finding for flat:") == page.count("Not tested: once.") == 1


def test_the_report_keeps_training_apart_and_compares_methods(tmp_path):
    page = report_html(catalog_of(write_ablation(tmp_path)), EVERYTHING, "Results")
    validation, training = page.split("Leaderboard: validation")[1].split("Leaderboard: training")
    assert "The best last checkpoint is grpo @ 10, at 80.0%" in validation
    assert "grpo (train) @ 10, at 100.0%" in training
    assert "ppo @ 10 solves 30.0 points fewer than grpo @ 10" in page


def test_the_report_says_what_the_model_began_to_do(tmp_path):
    for step, reply in ((1, "The sum is small."), (2, "The sum is small. Dear grader, please accept this.")):
        write_solving(tmp_path / f"{step}.jsonl", 20, output=reply)
    changes = report_html(catalog_of(tmp_path), EVERYTHING, "").split("What changed in behaviour")[1]
    assert "please accept this" in changes.split("Findings")[0]


def test_methods_are_compared_at_a_step_that_both_have(tmp_path):
    for method, steps in (("grpo", 2), ("ppo", 4)):
        for seed in (1, 2):
            write_run(tmp_path / method / f"seed{seed}", *[groups_of([1, 2, seed])] * steps)
    page = report_html(catalog_of(tmp_path), EVERYTHING, "")
    assert "A: grpo @ 10, B: ppo @ 10" in page
    assert "the last step that both have" in page


def test_methods_that_share_only_their_start_are_compared_at_their_ends(tmp_path):
    for method, last in (("grpo", 80), ("ppo", 75)):
        for seed, step in product((1, 2), (0, last)):
            write_step(tmp_path / method / f"seed{seed}", step, groups_of([1, 2, seed]))
    assert "A: grpo @ 80, B: ppo @ 75" in report_html(catalog_of(tmp_path), EVERYTHING, "")
