"""Means that move with which episodes are counted, while the model stays as it is, and the reverse."""

import random

import pytest

import rollout_core
from rollout_core.analysis.behaviour.top import question_behind, run_changes
from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.leaderboard import leaderboard
from rollout_core.analysis.metrics import SUCCESS
from rollout_core.analysis.paper_tables import as_markdown, board_table
from rollout_core.analysis.plotting import captioned_curve
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.verdicts import board_cautions, curve_cautions, standings
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.support.dumps import verl_row, write_lines, write_scores

STEPS = range(0, 100, 10)


def rows_of(chance, env, problems, rate, first=0):
    return [
        verl_row(f"{env} {first + problem}", float(chance.random() < rate), data_source=env)
        for problem in range(problems)
        for _ in range(4)
    ]


def write_run(folder, played, *, seed=0, fresh=False, steps=STEPS):
    """`played` gives a step's environments, each with its number of problems and its rate."""
    chance = random.Random(seed)
    for step in steps:
        parts = (rows_of(chance, env, *how, 1000 * step * fresh) for env, how in played(step).items())
        write_lines(folder / f"{step}.jsonl", [row for part in parts for row in part])


def opened(folder):
    return open_catalog([folder], Choices())


def findings_of(folder):
    return diagnose_index(opened(folder), EVERYTHING).findings


def test_a_run_that_skips_the_hard_environment_is_not_the_best(tmp_path):
    write_run(tmp_path / "base", lambda _: {"gsm8k": (60, 0.85), "aime": (40, 0.1)}, steps=[10])
    write_run(tmp_path / "ours", lambda _: {"gsm8k": (60, 0.65)}, steps=[10])
    catalog = opened(tmp_path)
    board = leaderboard(catalog, EVERYTHING)
    assert [rank.standing for rank in board.ranks] == ["highest overall", "ahead on shared problems"]
    assert standings(board).endswith("On the problems that they share, it loses to base @ 10.")
    assert "of the episodes of ours @ 10 and" in board_cautions(board)[0]
    ours, base = as_markdown(board_table(board, False)).splitlines()[2:4]
    assert ("**" in ours, "**" in base) == (False, True)
    alike = leaderboard(catalog, Scope(envs=("gsm8k",)))
    assert (alike.ranks[0].checkpoint.run, alike.ranks[0].standing) == ("base", "best")
    assert not board_cautions(alike)


def test_a_comparison_gives_both_sides_values_on_the_problems_in_common(cli, tmp_path):
    write_scores(tmp_path / "a" / "1.jsonl", [1, 1, 1, 1, 1, 0, 0, 0])
    write_scores(tmp_path / "b" / "1.jsonl", [1, 1, 1, 0, 0])
    assert "On the rest, A is at 100.0% and B at 60.0%." in cli("compare", tmp_path / "a", tmp_path / "b").out


@pytest.mark.parametrize(("easy", "hard"), [(40, 30), (10, 5), (600, 30)])
def test_a_curve_says_that_an_environment_left(tmp_path, easy, hard):
    write_run(tmp_path, lambda step: {"easy": (easy, 0.7), "hard": (hard * (step < 10), 0.1)}, steps=[0, 10])
    catalog = opened(tmp_path)
    [caution] = curve_cautions(captioned_curve(catalog, SUCCESS, EVERYTHING, False, False))
    assert caution.startswith("The mix of environments differs")
    assert not curve_cautions(captioned_curve(catalog, SUCCESS, EVERYTHING, True, False))


def test_batches_drawn_from_one_mix_get_no_caution_and_seldom_a_warning(tmp_path):
    chance, envs = random.Random(0), {"a": 0.2, "b": 0.4, "c": 0.6, "d": 0.8}

    def batch(_):
        drawn = chance.choices(list(envs), k=48)
        return {env: (drawn.count(env), rate) for env, rate in envs.items()}

    for seed in range(30):
        write_run(tmp_path / f"run{seed}", batch, seed=seed, fresh=True)
    catalog = opened(tmp_path)
    curves = (captioned_curve(catalog, SUCCESS, Scope((run,)), False, False) for run in catalog.runs)
    assert sum(bool(curve.mix) for curve in curves) <= 1
    assert len({each.run for each in diagnose_index(catalog, EVERYTHING).findings if each.env}) <= 1


@pytest.mark.parametrize(
    "played",
    [
        lambda step: {"math": (200, 0.4 + step * 0.003), "code": (30, 0.7 * (step < 50))},
        lambda step: {"math": (40, 0.2 if step < 50 else 0.8), "code": (40, 0.8 if step < 50 else 0.2)},
    ],
)
def test_one_environments_collapse_shows_through_a_rising_or_flat_mean(tmp_path, played):
    write_run(tmp_path, played)
    findings = findings_of(tmp_path)
    [collapse] = [finding for finding in findings if finding.severity == "collapse"]
    assert (collapse.env, collapse.onset) == ("code", 50)
    assert collapse.text.startswith("In code: Success rate fell")
    assert question_behind(opened(tmp_path), collapse, EVERYTHING).envs == ("code",)
    assert "plateau" not in [finding.kind for finding in findings]


def test_a_collapse_everywhere_is_one_finding(tmp_path):
    write_run(tmp_path, lambda step: dict.fromkeys(("math", "code"), (40, 0.7 if step < 50 else 0.05)))
    assert [finding.env for finding in findings_of(tmp_path) if finding.signal == "success"] == [None]


def test_a_curriculum_names_no_checkpoint_to_go_back_to(tmp_path):
    write_run(tmp_path, lambda step: {"easy": (100 - step, 0.8), "hard": (step, 0.2)}, fresh=True)
    [fall] = [finding for finding in findings_of(tmp_path) if finding.signal == "success"]
    assert "The mix of environments changed" in fall.text
    assert "last good" not in fall.text


@pytest.mark.parametrize(
    ("training", "doubted"),
    [
        (lambda step: {"easy": (5 + step, 0.8), "hard": (95 - step, 0.2)}, True),
        (lambda step: dict.fromkeys(("easy", "hard"), (50, 0.2 + step / 150)), False),
    ],
)
def test_a_gap_says_when_training_moved_to_easier_environments(tmp_path, training, doubted):
    write_run(tmp_path / "train", training, fresh=True)
    write_run(tmp_path / "val", lambda step: {"easy": (50, 0.8), "hard": (50, 0.2)})
    [gap] = [finding for finding in findings_of(tmp_path) if finding.kind == "gap"]
    assert ("The mix of environments in training changed" in gap.text) == doubted
    assert ("last good" in gap.text) != doubted


def test_failures_that_lose_their_scores_are_no_mastery(tmp_path):
    chance = random.Random(0)
    for step in STEPS:
        rows = rows_of(chance, "math", 40, 0.5)
        lost = [not row["score"] and chance.random() < step / 100 for row in rows]
        kept = [row | {"score": None} if gone else row for row, gone in zip(rows, lost, strict=True)]
        write_lines(tmp_path / "run" / f"{step}.jsonl", kept)
    findings = {finding.signal: finding for finding in findings_of(tmp_path)}
    assert findings["unscored"].severity == "warning"
    assert "Episodes of unknown outcome are left out" in findings["success"].text
    assert not any("mastery" in finding.text for finding in findings.values())
    assert "with a known outcome succeed" in " ".join(run_changes(opened(tmp_path), "run", EVERYTHING).notes)


@pytest.mark.parametrize(
    ("later", "partial"),
    [
        ([[[1, 0]] * 10], False),  # fewer rollouts
        ([[[1, 0]] * 9 + [[1, 0, 1]]], True),  # the quick ones first
        ([[[1, 0] * 4] * 3], True),
        ([[[1, 0] * 4] * 3] * 3, False),  # a smaller set of problems
    ],
)
def test_a_checkpoint_that_is_small_by_design_is_whole(tmp_path, later, partial):
    for step, scores in enumerate([[[1, 0] * 4] * 10] * 5 + later):
        write_scores(tmp_path / "run" / f"{step}.jsonl", scores, step=step)
    assert rollout_core.summarize(tmp_path)[-1]["partial"] is partial
