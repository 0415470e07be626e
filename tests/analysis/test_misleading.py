"""Dumps whose plainest reading gives a wrong or an unexplained number."""

import json

import pytest

import rollout_core
from rollout_core.analysis.comparison import compare_checkpoints
from rollout_core.analysis.fates import fate_mask
from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.leaderboard import leaderboard
from rollout_core.analysis.metrics import REWARD, SUCCESS
from rollout_core.analysis.plotting import captioned_curve
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.analysis.verdicts import board_cautions, standings
from rollout_core.figures.paper import paper_figure
from rollout_core.report import report_html
from tests.support.dumps import chat, ragen_messages, verl_row, write_lines, write_ragen, write_scores
from tests.support.experiments import write_solving
from tests.support.health_runs import catalog_of
from tests.support.pages import run_page, text_of


def test_eight_of_eight_is_no_better_than_88_percent(cli, corpus, tmp_path):
    run = corpus / "public" / "verl-gsm8k"
    with (run / "60.jsonl").open() as lines:
        eight = write_lines(tmp_path / "60.jsonl", [json.loads(next(lines)) for _ in range(8)])
    result = rollout_core.compare(run / "40.jsonl", eight)
    assert (result["difference"], result["p_value"] > 0.2) == (pytest.approx(0.1213, abs=1e-4), True)
    assert result["ci_low"] < 0 < result["ci_high"]


def test_pass_at_k_never_falls_with_groups_of_unequal_size(tmp_path):
    write_scores(tmp_path / "1.jsonl", [[1]] * 6 + [[0, 0], [1, 0], [0, 0, 0, 1]])
    [row] = rollout_core.summarize(tmp_path)
    assert row["pass_at_k"] == pytest.approx({"1": 6.75 / 9, "2": 7.5 / 9, "3": 7.75 / 9, "4": 8 / 9})
    assert sorted(row["pass_hat_k"].values(), reverse=True) == list(row["pass_hat_k"].values())


def test_problems_pair_when_only_the_system_prompt_differs(cli, tmp_path):
    for step in (1, 2):
        system = {"role": "system", "content": f"Today is day {step}."}
        rows = [
            {"messages": [system, *chat(f"Q{p}", "A")], "reward": int(p < 8 * step - 6)} for p in range(12)
        ]
        write_lines(tmp_path / f"{step}.jsonl", rows)
    sides = f"{tmp_path}@1", f"{tmp_path}@2"
    result = rollout_core.compare(*sides)
    assert [result[key] for key in ("paired", "gained", "lost", "p_value")] == [
        True,
        8,
        0,
        pytest.approx(2 / 256),
    ]
    assert "The system prompt differs in 12 problems" in cli("compare", *sides).out
    assert len(cli("problems", tmp_path, "--fate", "learned", "--json").json) == 8


def test_never_and_always_mean_every_rollout(cli, tmp_path):
    long = "and so on " * 200
    histories = {
        "never": ([0, 0, 0], [0, 0, 0]),
        "always": ([1, 1, 1], [1, 1, 1]),
        f"seldom {long}": ([0, 0, 1], [0, 0, 0]),
        "mostly": ([1, 1, 1], [1, 1, 0]),
        "learned": ([0, 0, 0], [1, 1, 0]),
        "forgotten": ([1, 1, 0], [0, 0, 0]),
    }
    for step in (0, 1):
        rows = [verl_row(name, won) for name, history in histories.items() for won in history[step]]
        write_lines(tmp_path / "run" / f"{step}.jsonl", rows)
    records = cli("problems", tmp_path, "--json").json
    assert [(row["prompt"], row["episodes"], row["successes"], row["fate"]) for row in records] == [
        ("Question never?", 6, 0, "never"),
        ("Question always?", 6, 6, "always"),
        (f"Question seldom {long}?", 6, 1, "mixed"),
        ("Question mostly?", 6, 5, "mixed"),
        ("Question learned?", 6, 2, "learned"),
        ("Question forgotten?", 6, 2, "forgotten"),
    ]
    exported = [json.loads(line)["problem"] for line in cli("export", tmp_path).out.splitlines()]
    assert [row["problem"] for row in records] == list(dict.fromkeys(exported))
    assert fate_mask(catalog_of(tmp_path), "always").nonzero()[0].tolist() == [3, 4, 5, 21, 22, 23]
    assert "1 of 6" in cli("problems", tmp_path, "--fate", "mixed").out


def test_a_partial_checkpoint_is_marked_and_is_neither_best_nor_baseline(cli, tmp_path):
    for step, solved, problems in ((0, 2, 2), (20, 10, 40), (40, 30, 40), (60, 2, 2)):
        write_solving(tmp_path / "run" / f"{step}.jsonl", solved, problems)
    catalog = catalog_of(tmp_path)
    board = leaderboard(catalog, EVERYTHING)
    assert [rank.standing for rank in board.ranks] == ["best", "below best", "partial", "partial"]
    assert standings(board).startswith("The best is run @ 40, at 75.0%")
    assert [row["partial"] for row in rollout_core.summarize(tmp_path)] == [True, False, False, True]
    assert "60 (partial)" in cli("summary", tmp_path).out
    assert "| 60 (partial) | 100.0 [" in cli("summary", tmp_path, "--format", "markdown").out
    assert cli("compare", f"{tmp_path}@20", f"{tmp_path}@last", "--json").json["steps"] == [20, 40]
    assert "run @ 60 is partial" in cli("compare", f"{tmp_path}@20", f"{tmp_path}@60").out
    assert "Step 40 solves 50.0 points more than step 20" in report_html(catalog, EVERYTHING, "")


@pytest.fixture
def timed_out(tmp_path):
    """The model is unchanged, but at step 2 one of each problem's two rollouts times out."""
    for step in (1, 2):
        rows = [
            {"example_id": p, "prompt": chat(f"Q{p}"), "completion": f"A{again}", "reward": int(p < 30)}
            | ({"reward": 0, "error": "TimeoutError"} if again and step == 2 else {})
            for p in range(40)
            for again in (0, 1)
        ]
        write_lines(tmp_path / "run" / f"step_{step}" / "results.jsonl", rows)
    return tmp_path


def test_errors_stand_beside_the_rate_and_can_be_left_out(cli, timed_out):
    for errors, rates in ((None, [0.75, 0.375]), ("exclude", [0.75, 0.75])):
        rows = rollout_core.summarize(timed_out, errors=errors)
        assert [(row["success_rate"], row["errors"]) for row in rows] == list(
            zip(rates, [0, 40], strict=True)
        )
    assert "errors" in cli("summary", timed_out).out.splitlines()[0]


def test_a_verdict_that_depends_on_errors_says_so(cli, timed_out):
    sides = f"{timed_out}@1", f"{timed_out}@2"
    outcome = cli("compare", *sides, "--json")
    assert (outcome.json["errors"], outcome.json["depends_on_errors"]) == ([0, 40], True)
    assert "the fall vanishes without the errors" in outcome.err
    assert cli("compare", *sides, "--errors", "exclude", "--json").json["difference"] == 0
    [caution] = board_cautions(leaderboard(catalog_of(timed_out), EVERYTHING))
    assert caution.endswith("It cannot be told from run @ 2.")
    assert "depend on episodes with errors" in cli("summary", timed_out, "--format", "latex").err


def test_the_users_own_rule_contradicts_no_recorded_rate(cli, tmp_path):
    columns = {
        "group_ids": [0, 0],
        "messages_list": [ragen_messages(0, [won]) for won in (1, 0)],
        "metrics": [{"A/success": 1.0}, {"A/success": 0.0}],
    }
    write_ragen(tmp_path / "a.pkl", columns, [1, 0], {"A/success": 0.5, "A/pass@2": 1.0})
    outcome = cli("summary", tmp_path, "--success", "score > 5", "--json")
    assert (outcome.json[0]["success_rate"], "records" in outcome.err) == (0, False)


def test_an_environment_that_a_lacks_is_named_as_such(tmp_path):
    write_solving(tmp_path / "1.jsonl", 9)
    write_solving(tmp_path / "2.jsonl", 9, envs=("math", "code"))
    catalog = catalog_of(tmp_path)
    with pytest.raises(rollout_core.LensError, match="@ 1 has no episodes of code"):
        compare_checkpoints(catalog, *catalog.checkpoints, EVERYTHING._replace(envs=("code",)))


def test_the_corpus_of_misleading_dumps(cli, corpus):
    folder = corpus / "misleading"
    dated = rollout_core.compare(*(folder / "date-in-system-prompt" / "run" / f"{s}.jsonl" for s in (0, 50)))
    assert [dated[key] for key in ("paired", "gained", "lost")] == [True, 8, 0]
    assert dated["p_value"] == pytest.approx(0.0078, abs=1e-4)
    errored = folder / "errored-rollouts"
    assert [row["errors"] for row in cli("summary", errored, "--json").json] == [0, 40]
    assert "the fall vanishes" in cli("compare", f"{errored}@10", f"{errored}@20").out
    [crashed] = cli("summary", folder / "crashed-trials", "--json").json
    assert (crashed["success_rate"], crashed["errors"]) == (0.875, 3)


def test_episodes_of_unknown_success_are_counted_wherever_the_rest_win(cli, tmp_path):
    write_scores(tmp_path / "0.jsonl", [[1, 0]] * 20)
    write_scores(tmp_path / "10.jsonl", [[1, None]] * 20)
    result = cli("compare", f"{tmp_path}@0", f"{tmp_path}@10", "--json")
    assert result.json["unknown"] == [0, 20]
    assert "success is unknown: 0 of 40 episodes in A and 20 of 40 in B" in result.err
    assert "out 20 episodes of unknown success" in standings(leaderboard(catalog_of(tmp_path), EVERYTHING))
    table = cli("summary", tmp_path, "--format", "markdown").out
    assert "| Unknown |" in table
    assert "Episodes of unknown success (20) are left out." in table


def test_two_paths_are_steps_of_one_run_only_if_they_lie_in_one(cli, tmp_path):
    early = write_solving(tmp_path / "exp1" / "val" / "step_20" / "a.jsonl", 10)
    late = write_solving(tmp_path / "exp1" / "val" / "step_40" / "a.jsonl", 30)
    other = write_solving(tmp_path / "exp2" / "val" / "step_40" / "a.jsonl", 30)
    assert cli("compare", early, late).out.startswith("Step 40 solves 50.0 points more than step 20")
    assert cli("compare", early, other).out.startswith(f"{other} solves 50.0 points more than {early}")
    assert cli("changes", early, late).out.startswith("What changed in val from step 20 to step 40")
    assert cli("changes", early, other).out.startswith(f"How {other} at step 40 differs")


def test_sides_that_are_judged_otherwise_or_play_other_environments_say_so(cli, tmp_path):
    a = write_solving(tmp_path / "a.jsonl", 20, envs=("easy", "hard", "harder"))
    b = write_lines(tmp_path / "b.jsonl", [verl_row(p, 0.5, acc=True, data_source="easy") for p in (50, 51)])
    words = cli("compare", a, b).out
    assert "Only A has episodes of hard, harder." in words
    assert "which are all 0 or 1. In B, it is recorded in each episode's acc field." in words


def test_a_method_far_below_the_best_is_not_bold_where_seeds_are_too_few_to_prove_it(cli, tmp_path):
    for seed, solved in enumerate((300, 340, 380)):
        write_solving(tmp_path / "good" / f"seed{seed}" / "10.jsonl", solved, problems=400)
    for name, solved in (("broken", 4), ("near", 330), ("nearer", 335)):
        write_solving(tmp_path / name / "seed0" / "10.jsonl", solved, problems=400)
    table = cli("summary", tmp_path, "--by", "method", "--format", "markdown").out
    lines = {line.split(" | ")[0].strip("| "): line for line in table.splitlines()}
    assert [name for name, line in lines.items() if "**" in line] == ["good", "near", "nearer"]
    assert "1.0‡" in lines["broken"]
    assert "‡ Its interval lies below the best's" in table


def test_a_table_names_the_users_rule(cli, tmp_path):
    write_solving(tmp_path / "10.jsonl", 30)
    table = cli("summary", tmp_path, "--success", "score < 1", "--format", "markdown").out
    assert table.count(r"Success rate (score \< 1) (%)") == 2


def test_a_figure_and_a_table_name_the_rule_and_the_environments_chosen(tmp_path):
    for step in (0, 10):
        write_solving(tmp_path / f"{step}.jsonl", 30, envs=("math", "code"))
    catalog, scope = catalog_of(tmp_path, success="score < 1"), Scope(envs=("code",))
    assert leaderboard(catalog, scope).label == "Success rate (score < 1; code)"
    figure = paper_figure(captioned_curve(catalog, SUCCESS, scope, False, False))
    assert " ".join(figure.axes[0].get_ylabel().split()) == "Success rate (score < 1; code)"


def test_a_paper_table_keeps_the_warning_that_runs_play_other_problems(cli, tmp_path):
    write_solving(tmp_path / "few" / "10.jsonl", 8, problems=10)
    write_solving(tmp_path / "many" / "10.jsonl", 30)
    table = cli("summary", tmp_path, "--format", "markdown").out
    assert "Some play other problems" in table
    assert "75.0§" in table


def test_a_reward_is_kept_within_0_and_1_only_if_its_whole_run_is_and_health_agrees(tmp_path):
    write_scores(tmp_path / "1.jsonl", [0, 0.5, 1])
    write_scores(tmp_path / "2.jsonl", [0, 0.5, 2])
    catalog = catalog_of(tmp_path)
    estimates = [
        point.estimate for point in captioned_curve(catalog, REWARD, EVERYTHING, False, False).points
    ]
    assert estimates[0].low < 0
    on_health = next(
        item for item in diagnose_index(catalog, EVERYTHING).curves if item.signal.key == "reward"
    )
    assert [point.estimate for point in on_health.curve.points] == estimates


def test_fates_across_dumps_without_steps_come_with_a_warning(tmp_path):
    write_solving(tmp_path / "gpt.jsonl", 30)
    write_solving(tmp_path / "qwen.jsonl", 20)
    assert "nothing was learned or forgotten" in text_of(run_page("compare", tmp_path, section="Problems"))
