import itertools
import json

import numpy as np
import pandas as pd
import pytest

from rollout_core.analysis.distributions import distribution
from rollout_core.analysis.listing import all_of, condition_mask
from rollout_core.analysis.metrics import REWARD
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.annotations import scans
from rollout_core.annotations.scans import ScanAnswer
from rollout_core.scans.questions import question_of
from rollout_core.ui.links import within_bin
from rollout_core.ui.tables import as_csv
from tests.support.dumps import chat, verl_row, write_lines, write_old_ragen, write_scores
from tests.support.experiments import write_ablation, write_solving
from tests.support.health_runs import catalog_of
from tests.support.pages import run_page, text_of

SECTIONS = [
    "Leaderboard",
    "Values",
    "A against B",
    "Problems",
    "pass@k",
    "Distributions",
    "More metrics",
    "Recorded",
]
SHAPES = {
    "one dump": lambda folder: write_scores(folder / "a.jsonl", [1]),
    "no steps": lambda folder: [write_scores(folder / f"{name}.jsonl", [[1, 0], [0, 0]]) for name in "ab"],
    "no success": lambda folder: [write_scores(folder / f"{step}.jsonl", [0.3, step]) for step in (1, 2)],
    "no scores": lambda folder: [write_scores(folder / f"{step}.jsonl", [None, None]) for step in (1, 2)],
    "other problems": lambda folder: [
        write_lines(folder / f"{s}.jsonl", [verl_row((s, p), p) for p in (0, 1)]) for s in (1, 2)
    ],
    "only a recorded rate": lambda folder: write_old_ragen(folder / "a.pkl", [0, 0], {"A/success": 0.5}),
}


@pytest.fixture
def results(tmp_path):
    for run in ("ppo-1", "ppo-2", "grpo"):
        write_scores(tmp_path / run / "1.jsonl", [[0, 0], [1, 0], [1, 1], [0, 0]] * 2)
        write_scores(tmp_path / run / "2.jsonl", [[1, 1], [1, 1], [1, run == "grpo"], [1, 1]] * 2)
    return tmp_path


@pytest.mark.parametrize("shape", SHAPES)
def test_every_section_says_something_of_every_shape(tmp_path, shape):
    SHAPES[shape](tmp_path)
    for section in SECTIONS:
        app = run_page("compare", tmp_path, section=section)
        boxes = [element for element in app.get("html") if "lens-box" in element.proto.body]
        assert app.dataframe or boxes or len(app.get("plotly_chart")) > 1, section


def test_the_page_and_the_commands_agree(cli, results):
    rows = cli("summary", results, "--json").json
    table = run_page("compare", results, section="Values").dataframe[0].value
    for column, key in (("Success rate", "success_rate"), ("95% from", "ci_low"), ("to", "ci_high")):
        assert table[column].tolist() == [round(100 * row[key], 1) for row in rows]
    sentence = cli("compare", f"{results}/grpo@1", f"{results}/ppo-1@2").out.splitlines()[0]
    assert sentence in text_of(
        run_page("compare", results, section="A against B", a="grpo @ 1", b="ppo-1 @ 2")
    )


def test_smoothing_leaves_the_bar_of_a_run_without_steps(tmp_path):
    write_lines(tmp_path / "a.jsonl", [verl_row(0, step % 2, step=step) for step in range(30)])
    write_scores(tmp_path / "other" / "b.jsonl", [0, 1])
    charts = run_page("compare", tmp_path, smooth="1").get("plotly_chart")
    assert "bar" in {trace["type"] for chart in charts for trace in json.loads(chart.proto.spec)["data"]}


def test_a_long_run_can_be_smoothed_and_the_page_says_so(tmp_path):
    write_lines(tmp_path / "a.jsonl", [verl_row(0, int(step == 15), step=step) for step in range(30)])
    app = run_page("compare", tmp_path, smooth="1")
    line = json.loads(app.get("plotly_chart")[0].proto.spec)["data"][-1]
    assert line["y"] == pytest.approx([0] * 11 + [1 / 9] * 9 + [0] * 10)
    assert "moving averages" in text_of(app)


def test_smoothing_keeps_a_collapse_at_the_end(tmp_path):
    write_lines(tmp_path / "a.jsonl", [verl_row(0, int(step < 28), step=step) for step in range(30)])
    line = json.loads(run_page("compare", tmp_path, smooth="1").get("plotly_chart")[0].proto.spec)["data"][-1]
    assert line["y"][-3:] == pytest.approx([3 / 5, 1 / 3, 0])


def test_runs_are_chosen_by_pattern(results):
    assert set(run_page("compare", results, run="ppo*").dataframe[0].value["Run"]) == {"ppo-1", "ppo-2"}
    assert "No episodes match dpo*" in text_of(run_page("compare", results, run="dpo*"))


def test_a_link_to_a_checkpoint_that_has_gone_says_so(results):
    assert "“grpo @ 9”, which is not here" in text_of(
        run_page("compare", results, section="A against B", b="grpo @ 9")
    )


def test_without_success_the_page_leads_with_reward_and_offers_a_rule(tmp_path):
    SHAPES["no success"](tmp_path)
    app = run_page("compare", tmp_path)
    assert (app.selectbox[0].value, "Success is unknown" in text_of(app)) == (
        "Mean reward",
        True,
    )
    app.selectbox(key="offered_rule").select("score >= 0.5").run()
    assert app.selectbox[0].value == "Success rate"
    assert "decided by your rule: score >= 0.5" in text_of(app)


def test_a_field_that_is_never_true_is_not_offered_as_a_rule(tmp_path):
    write_lines(tmp_path / "1.jsonl", [verl_row(at, 0.3 * at, generation_ms=0, fine=at) for at in (0, 1)])
    offered = run_page("compare", tmp_path).selectbox(key="offered_rule").options
    assert ("fine" in offered, "generation_ms" in offered) == (True, False)


def test_a_p_value_is_spelled_as_in_the_report(tmp_path):
    for step in (1, 2):
        write_scores(tmp_path / f"{step}.jsonl", [step - 1] * 40)
    assert run_page("compare", tmp_path).dataframe[0].value["p against best"].dropna().tolist() == ["< 0.001"]


def test_the_recorded_rate_is_shown_where_it_is_all_there_is(tmp_path):
    SHAPES["only a recorded rate"](tmp_path)
    assert "The trainer recorded A 50.0%" in text_of(run_page("compare", tmp_path))


def test_a_bad_rule_is_explained_and_the_page_stays(results):
    app = run_page("compare", results, success="nope > 1")
    assert "no dump has a field named 'nope'" in text_of(app)
    assert len(app.dataframe[0].value) == 6


def test_an_empty_folder_and_a_wrong_path_give_the_next_step(tmp_path):
    assert "validation_data_dir" in text_of(run_page("compare", tmp_path))
    assert "no such file or folder; give a dump" in text_of(run_page("compare", tmp_path / "nowhere"))


def test_saved_probes_neither_hide_an_empty_folder_nor_join_the_leaderboard(
    cli, results, tmp_path_factory, monkeypatch
):
    data = tmp_path_factory.mktemp("data")
    monkeypatch.setenv("ROLLOUT_LENS_DATA", str(data))
    cli("probe", "--env", "Sokoban", "--policy", "oracle", "--out", data / "probes")
    assert "Your saved probes" in text_of(run_page("compare", tmp_path_factory.mktemp("empty")))
    beside = run_page("compare", results)
    assert len(beside.dataframe[0].value) == 6
    assert "saved probes/" not in beside.get("plotly_chart")[0].proto.spec.replace("\\u002f", "/")
    assert len(beside.get("plotly_chart")) == 1
    assert "Saved probes are left out" in text_of(beside)
    assert "That includes 10 episodes of your saved probes" in text_of(beside)
    assert "Saved probes are left out" in text_of(run_page("health", results))
    assert len(run_page("compare", results, run="*").dataframe[0].value) == 7
    training = write_scores(tmp_path_factory.mktemp("only") / "train" / "1.jsonl", [1, 0]).parents[1]
    assert run_page("compare", training).dataframe[0].value["Run"].tolist() == ["train"]
    assert text_of(run_page("episodes", training)).count("That includes 10 episodes") == 2
    assert run_page("behaviour", training).button_group[0].value == "Successes and failures"


def test_pass_at_k_draws_every_run_or_says_which_it_lacks(tmp_path):
    for run in range(13):
        write_scores(tmp_path / f"run{run}" / "1.jsonl", [[1, 0], [0, 0]])
    app = run_page("compare", tmp_path, section="pass@k")
    assert len(set(app.dataframe[0].value["Run"])) == 12
    assert "the first 12 of 13 runs" in text_of(app)


def test_pass_at_k_follows_the_methods_switch_and_a_link_may_still_name_a_run(tmp_path):
    for seed in range(3):
        write_scores(tmp_path / f"ppo_seed{seed}" / "1.jsonl", [[1, 0], [seed > 0, 0]])

    def table(**parameters):
        return run_page("compare", tmp_path, section="pass@k", **parameters).dataframe[0].value

    assert table()[["Method", "Seeds", "pass@k"]].iloc[-1].tolist() == ["ppo", "3", 83.3]
    assert len(set(table(by="run")["Run"])) == 3
    assert table(at="ppo_seed0 @ 1")["pass@k"].tolist() == [25, 50]


def test_a_against_b_opens_on_a_step_that_every_seed_of_both_reached(tmp_path):
    for method, seed, step in itertools.product("ab", range(3), (1, 2)):
        if (method, step) != ("b", 2) or seed:
            write_scores(tmp_path / f"{method}_seed{seed}" / f"{step}.jsonl", [[1, 0], [seed > 0, 0]])
    asked = run_page("compare", tmp_path, section="A against B").query_params
    assert [str(np.ravel(asked[side])[0]) for side in "ab"] == ["a @ 1", "b @ 1"]


def test_a_url_cannot_open_a_folder(results):
    app = run_page("compare", results / "grpo", folder=str(results))
    assert ("not open on this server" in text_of(app), len(app.dataframe)) == (True, 0)


def test_a_download_holds_no_formula():
    frame = pd.DataFrame({"=name": ["@cmd", "plain"], "reward": [-1.5, None]})
    assert as_csv(frame).splitlines() == ["'=name,reward", "'@cmd,-1.5", "plain,"]


@pytest.mark.parametrize(("section", "parameter"), [("pass@k", "at"), ("More metrics", "metrics")])
def test_a_multiple_choice_names_what_a_link_asks_for_in_vain(results, section, parameter):
    app = run_page("compare", results, section=section, **{parameter: "gone"})
    assert "asks for “gone”, which is not here" in text_of(app)
    assert len(app.get("plotly_chart")) > 1


@pytest.mark.parametrize(
    "scores", [[1, 1, None], [-1234567, None], [0, 0.5, 0.5, 1, None], [*range(40), None]]
)
def test_a_cell_of_a_distribution_leads_to_just_its_episodes(tmp_path, scores):
    catalog = catalog_of(write_scores(tmp_path / "1.jsonl", scores))
    spread = distribution(catalog, REWARD, tuple(catalog.checkpoints), EVERYTHING)
    for position, [share] in enumerate(spread.shares):
        masks = [condition_mask(catalog, text) for text in within_bin(spread, position)["where"]]
        assert all_of([EVERYTHING.mask(catalog), *masks]).sum() == round(share * (len(scores) - 1))


def lines_of(app, chart=0):
    traces = json.loads(app.get("plotly_chart")[chart].proto.spec)["data"]
    return {trace["name"]: trace["y"] for trace in traces if "name" in trace}


def test_an_ablation_opens_on_its_methods_in_validation(tmp_path):
    write_ablation(tmp_path, envs=("code", "math"))
    app = run_page("compare", tmp_path)
    assert lines_of(app) == {"grpo": [0.25, pytest.approx(0.8)], "ppo": [0.25, 0.5]}
    board, across = (table.value for table in app.dataframe)
    assert board[["Method", "Seeds", "Standing"]].values.tolist() == [
        ["grpo", "3", "★ best"],
        ["ppo", "3", "below best"],
    ]
    assert across["Interquartile mean"].tolist() == [80, 50]
    app.query_params.update(split="all", by="run", lasts="1")
    assert [set(table.value["Run"].str[-3:]) for table in app.run().dataframe] == [{"val"}, {"ain"}]
    app.query_params.update(split="all", by="method", section="Problems")
    assert "Never solved" in text_of(app.run())
    app.query_params.update(split="val", section="A against B")
    assert "across 3 seeds of each" in text_of(app.run())
    assert "beats a seed of A with probability 0.0%" in text_of(app)


def test_one_plain_run_has_no_control_for_seeds_or_splits_and_no_partial_baseline(tmp_path):
    for step, solved, problems in ((0, 2, 2), (1, 10, 40), (2, 30, 40), (3, 2, 2)):
        write_solving(tmp_path / f"{step}.jsonl", solved, problems)
    app = run_page("compare", tmp_path)
    controls = [*app.main.selectbox, *app.main.multiselect, *app.main.toggle, *app.main.get("button_group")]
    assert [control.label for control in controls] == ["Metric", "Section"]
    assert "Partial: " in text_of(app)
    app.query_params.update(section="A against B")
    assert "Step 2 solves 50.0 points more than step 1" in text_of(app.run())
    assert app.main.selectbox[2].options == ["0 (partial)", "1", "2", "3 (partial)"]
    app.main.selectbox[2].select("3 (partial)").run()
    assert "@ 3 is partial" in text_of(app)


def test_without_rewards_the_page_leads_with_turns_and_length(tmp_path):
    for step in (1, 2):
        rows = [{"messages": chat(f"Q{p}", "A" * (step + p % 2)) * step} for p in range(8)]
        write_lines(tmp_path / f"{step}.jsonl", rows)
    app = run_page("compare", tmp_path, section="A against B")
    assert [*lines_of(app).values(), *lines_of(app, 1).values()] == [[1, 2], [1.5, 5]]
    assert "Mean turns: step 2 is 1.000 higher than step 1" in text_of(app)


def test_a_readers_remark_and_a_judges_caveat_are_shown(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ROLLOUT_LENS_DATA", str(tmp_path_factory.mktemp("store")))
    for step in (1, 2):
        write_lines(tmp_path / f"{step}.jsonl", [verl_row(p, [0, p % 2], output=str(step)) for p in range(4)])
    keys = catalog_of(tmp_path).keys_of(range(8))
    scan = scans.version_for("pleads", question_of("Does it plead?", "judge"))
    scans.save_answers(scan, {key: ScanAnswer("answered", at > 4) for at, key in enumerate(keys) if at})
    scans.adopt(scan)
    app = run_page("compare", tmp_path, metric="Scan: pleads")
    assert list(lines_of(app).values()) == [[0, 0.75]]
    assert "model-labelled, sampled, unchecked" in app.get("plotly_chart")[0].proto.spec
    assert "the score is our sum" in text_of(app)
    scans.save_answers(scan, {keys[0]: ScanAnswer("answered", True)})
    assert list(lines_of(app.run()).values()) == [[0.25, 0.75]]
