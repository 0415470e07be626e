import json

import pandas as pd
import pytest

from rollout_core.analysis.distributions import distribution
from rollout_core.analysis.listing import all_of, condition_mask
from rollout_core.analysis.metrics import REWARD
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.ui.links import within_bin
from rollout_core.ui.tables import as_csv
from tests.support.dumps import verl_row, write_lines, write_old_ragen, write_scores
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


def test_a_long_run_can_be_smoothed_and_the_page_says_so(tmp_path):
    write_lines(tmp_path / "a.jsonl", [verl_row(0, int(step == 15), step=step) for step in range(30)])
    app = run_page("compare", tmp_path, smooth="1")
    line = json.loads(app.get("plotly_chart")[0].proto.spec)["data"][-1]
    assert line["y"] == pytest.approx([0] * 11 + [1 / 9] * 9 + [0] * 10)
    assert "moving averages" in text_of(app)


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
    assert len(run_page("compare", results).dataframe[0].value) == 6
    assert len(run_page("compare", results, run="*").dataframe[0].value) == 7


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
