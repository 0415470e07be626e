"""Methods, seeds and splits, through the commands and the Python functions."""

from pathlib import Path

import pytest
from scipy import stats as scipy_stats

import rollout_core
from rollout_core.analysis.curves import metric_curve
from rollout_core.analysis.leaderboard import leaderboard
from rollout_core.analysis.metrics import SUCCESS
from rollout_core.analysis.scope import Scope
from rollout_core.analysis.verdicts import board_cautions, curve_cautions
from rollout_core.report.standings import between_methods
from tests.support.dumps import verl_row, write_lines, write_scores
from tests.support.experiments import write_ablation, write_solving
from tests.support.health_runs import catalog_of


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    return write_ablation(tmp_path_factory.mktemp("ablation"), envs=("code", "math"))


def picked(row, *keys):
    return tuple(row[key] for key in keys)


def test_a_method_has_an_item_for_each_split_and_step(cli, ablation):
    rows = cli("summary", ablation, "--by", "method", "--json").json
    assert rows == rollout_core.summarize(ablation, by="method")
    assert sorted(picked(row, "method", "split", "step", "seeds", "success_rate") for row in rows) == [
        ("grpo", "train", 10, 3, 1),
        ("grpo", "val", 0, 3, 0.25),
        ("grpo", "val", 10, 3, pytest.approx(0.8)),
        ("ppo", "train", 10, 3, 1),
        ("ppo", "val", 0, 3, 0.25),
        ("ppo", "val", 10, 3, 0.5),
    ]
    [run, *_] = rollout_core.summarize(f"{ablation}@last", split="val")
    assert picked(run, "run", "method", "seed", "split", "step") == ("grpo/seed1/val", "grpo", 1, "val", 10)


def test_seeds_that_agree_are_no_surer_than_their_problems(ablation):
    method = rollout_core.summarize(f"{ablation}@0", by="method")[0]
    run = rollout_core.summarize(f"{ablation}@0")[0]
    assert method["ci_low"] <= run["ci_low"] + 1e-9 < run["ci_high"] - 1e-9 <= method["ci_high"]


def test_seeds_weigh_the_same_whatever_their_sizes(tmp_path):
    write_solving(tmp_path / "seed1" / "5.jsonl", 40, problems=40)
    write_solving(tmp_path / "seed2" / "5.jsonl", 5, problems=10)
    assert rollout_core.summarize(tmp_path, by="method")[0]["success_rate"] == 0.75


def test_luck_of_the_seed_is_not_significant(cli, tmp_path):
    seeds = {"a": (60, 100, 140), "b": (90, 130, 170)}
    for method, solved in seeds.items():
        for seed, count in enumerate(solved):
            write_solving(tmp_path / method / f"seed{seed}" / "5.jsonl", count, problems=200)
    result = rollout_core.compare(tmp_path / "a", tmp_path / "b")
    assert picked(result, "unit", "seeds", "paired") == ("seed", [3, 3], True)
    assert result["difference"] == pytest.approx(0.15)
    assert result["p_value"] == pytest.approx(scipy_stats.ttest_ind(*seeds.values(), equal_var=False).pvalue)
    assert result["seeds_needed"] == 29  # as tables of power give for an effect of 0.75
    assert "about 29 seeds of each would settle it" in cli("compare", tmp_path / "a", tmp_path / "b").out
    one = rollout_core.compare(tmp_path / "a" / "seed0", tmp_path / "b" / "seed0")
    assert (one["unit"], one["seeds"], one["p_value"] < 0.001) == ("problem", [1, 1], True)


def test_a_folder_of_seeds_is_compared_on_validation_unless_told(ablation):
    sides = f"{ablation}/ppo@last", f"{ablation}/grpo@last"
    result = rollout_core.compare(*sides)
    assert (result["difference"], result["p_value"] < 0.05) == (pytest.approx(0.3), True)
    assert rollout_core.compare(*sides, split="train")["difference"] == 0
    across = result["across_envs"]
    assert (across["envs"], across["probability_of_improvement"]) == (["code", "math"], 1)
    assert picked(across["b"], "env_mean", "iqm") == pytest.approx((0.8, 0.8))
    assert across["b"]["iqm_ci_low"] < 0.8 < across["b"]["iqm_ci_high"]
    with pytest.warns(UserWarning, match="A holds training episodes and B validation"):
        rollout_core.compare(ablation / "ppo/seed1/train", f"{ablation}/ppo/seed1/val@10")


def test_the_interquartile_mean_drops_the_extremes(tmp_path):
    for seed, wins in enumerate([(0, 5), (6, 10)]):
        rows = [
            verl_row((e, p), int(p < won), data_source=str(e))
            for e, won in enumerate(wins)
            for p in range(10)
        ]
        write_lines(tmp_path / f"seed{seed}" / "1.jsonl", rows)
    [row] = rollout_core.summarize(tmp_path, by="method")
    assert picked(row, "env_mean", "iqm") == pytest.approx((0.525, 0.55))


def test_a_missing_seed_is_told_and_is_not_last(cli, tmp_path):
    write_ablation(tmp_path)
    for seed in (1, 2):
        write_solving(tmp_path / "grpo" / f"seed{seed}" / "val" / "20.jsonl", 39)
    outcome = cli("summary", tmp_path / "grpo", "--by", "method", "--split", "val", "--json")
    assert picked(outcome.json[-1], "step", "seeds", "missing_runs") == (20, 2, ["seed3/val"])
    assert "grpo @ 20 lacks seed3/val" in outcome.err
    outcome = cli("compare", f"{tmp_path}/ppo@last", f"{tmp_path}/grpo@last", "--json")
    assert (outcome.json["steps"], "lack a seed" in outcome.err) == ([10, 10], True)
    catalog = catalog_of(tmp_path)
    validation = Scope(tuple(run for run in catalog.runs if run.endswith("val")))
    [caution] = curve_cautions(metric_curve(catalog, SUCCESS, validation, by_method=True))
    assert "grpo @ 20 lacks grpo/seed3/val" in caution


def test_the_python_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    write_ablation(tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "compare.md").read_text()
    exec(page.split("```python")[1].split("```")[0], {})
    assert (capsys.readouterr().out, Path("figure.pdf").exists()) == ("seed False\n", True)


def test_seeds_side_by_side_are_named_by_a_pattern(tmp_path):
    for name, solved in {"grpo_seed1": 30, "grpo_seed2": 34, "ppo_seed1": 20, "ppo_seed2": 24}.items():
        write_solving(tmp_path / name / "5.jsonl", solved)
    result = rollout_core.compare(f"{tmp_path}/ppo_seed*@last", f"{tmp_path}/grpo_seed*")
    assert (result["seeds"], result["difference"]) == ([2, 2], 0.25)


def test_a_summary_can_be_by_any_field(cli, tmp_path):
    cases = [("easy", 1), ("easy", 1), ("hard", 0), ("hard", 1), (None, 0)]
    write_lines(tmp_path / "1.jsonl", [verl_row(p, won, level=level) for p, (level, won) in enumerate(cases)])
    rows = cli("summary", tmp_path, "--by", "level", "--json").json
    assert {row["level"]: picked(row, "episodes", "success_rate") for row in rows} == {
        "easy": (2, 1),
        "hard": (2, 0.5),
        None: (1, 0),
    }
    assert "(unknown)" in cli("summary", tmp_path, "--by", "level").out


@pytest.mark.parametrize(
    ("margin", "status", "words"),
    [
        ("0", 1, "Failed"),
        ("0.1", 1, "Failed"),
        ("0.2", 0, "Passed"),
        ("2", 2, "give 0.02"),
        ("nan", 2, "from 0 up"),
    ],
)
def test_the_gate_fails_only_when_the_whole_interval_is_below_the_margin(
    cli, tmp_path, margin, status, words
):
    a, b = write_solving(tmp_path / "1.jsonl", 30), write_solving(tmp_path / "2.jsonl", 18)
    assert -0.2 < rollout_core.compare(a, b)["ci_high"] < -0.1
    outcome = cli("compare", a, b, "--fail-if-worse", margin)
    assert (outcome.status, words in outcome.err) == (status, True)


def test_the_gate_passes_a_gain_and_says_when_it_cannot_check(cli, tmp_path):
    a, b = write_solving(tmp_path / "1.jsonl", 18), write_solving(tmp_path / "2.jsonl", 30)
    assert [rollout_core.compare(*sides, fail_if_worse=0)["worse"] for sides in ((a, b), (b, a))] == [
        False,
        True,
    ]
    lone = [write_scores(tmp_path / f"{name}.jsonl", [won]) for name, won in (("a", 1), ("b", 0))]
    assert "Not checked" in cli("compare", *lone, "--fail-if-worse", "0").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["summary", "{}", "--split", "test"], "the splits here are: val, train"),
        (["summary", "{}", "--by", "nope"], "no dump has a field named 'nope'"),
        (["summary", "{}", "--format", "csv", "--json"], "not both"),
        (["compare", "{}@last", "{}/ppo@last"], "holds several methods (grpo, ppo)"),
        (["plot", "{}", "-o", "a.jpg"], "must end in .pdf"),
        (["plot", "{}", "-o", "a.pdf", "--metric", "sucess"], "try success"),
        (["plot", "{}", "-o", "a.pdf", "--run", "dpo*"], "no run matches"),
        (["plot", "{}", "-o", "a.pdf", "--width", "800"], "in inches"),
    ],
)
def test_a_mistake_is_named(cli, ablation, words, message):
    outcome = cli(*(word.format(ablation) for word in words))
    assert (outcome.status, outcome.out, message in outcome.err) == (2, "", True)


def test_a_seed_without_any_value_is_a_missing_seed(cli, tmp_path):
    for method in "ab":
        write_solving(tmp_path / method / "seed1" / "0.jsonl", 20)
        write_solving(tmp_path / method / "seed2" / "0.jsonl", 0, error="timed out")
    words = cli("compare", tmp_path / "a", tmp_path / "b", "--errors", "exclude").out
    assert "a @ 0 lacks seed2" in words
    assert "the test covers the problems and not the seeds" in words


@pytest.fixture(scope="module")
def crashed_seed(tmp_path_factory):
    folder = write_ablation(tmp_path_factory.mktemp("crashed"))
    (folder / "grpo" / "seed3" / "val" / "10.jsonl").unlink()
    return folder


def test_a_method_that_is_ranked_at_an_early_step_for_lack_of_a_seed_is_warned_of(crashed_seed):
    catalog = catalog_of(crashed_seed)
    scope = Scope(tuple(run for run in catalog.runs if run.endswith("val")))
    [caution] = board_cautions(leaderboard(catalog, scope, by_method=True, lasts=True))
    assert caution.startswith("grpo @ 0 counts as the last, since the later steps, to 10,")
    assert caution in "".join(between_methods(catalog, scope))


def test_summarize_warns_of_what_the_command_does(cli, crashed_seed):
    with pytest.warns(UserWarning, match="grpo @ 10 lacks grpo/seed3/val") as caught:
        rollout_core.summarize(crashed_seed, by="method")
    printed = cli("summary", crashed_seed, "--by", "method", "--json").err
    assert printed.splitlines() == [f"warning: {warning.message}" for warning in caught]
