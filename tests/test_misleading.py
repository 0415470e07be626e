"""Dumps that once gave a wrong or unexplained number, or were destroyed."""

import gzip
import json
import os
import time

import pytest

import rollout_core
from rollout_core.analysis.comparison import compare_checkpoints
from rollout_core.analysis.frames import differences_table
from rollout_core.analysis.leaderboard import leaderboard
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.catalog.catalog import Catalog, open_catalog
from rollout_core.catalog.search import Query, search
from rollout_core.index import library
from rollout_core.index.discovery import roots_of
from rollout_core.runs.plan import Checkpoint, Choices
from rollout_core.transcript.entries import Highlight, entries_of
from rollout_core.transcript.html import Options, message_html
from tests.support.dumps import chat, sample_dumps, verl_row, write_json, write_lines, write_scores
from tests.support.pages import run_page, text_of


@pytest.fixture
def misleading(corpus):
    return corpus / "misleading"


def warnings_of(path, **choices):
    return open_catalog([path], Choices(**choices)).plan.warnings()


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("repeated-problems", {"ci_low": 0.156, "ci_high": 0.706, "pass@16": 0.5}),
        ("crashed-trials", {"success_rate": 0.875, "errors": 3}),
        ("token-reward-lists", {"success_rate": 0.375, "pass@2": 0.75}),
        ("tq-multi", {"episodes": 4, "success_rate": 0.5}),
        ("tq-acc", {"success_rate": 0.5}),
    ],
)
def test_the_corpus_has_its_right_values(cli, misleading, name, right):
    (row,) = cli("summary", misleading / name, "--json").json
    row |= {f"pass@{k}": value for k, value in row["pass_at_k"].items()}
    assert {key: row[key] for key in right} == pytest.approx(right, abs=0.001)


@pytest.mark.parametrize("name", ["tq-steps", "skip-steps"])
def test_the_corpus_s_rollout_skip_folders_are_one_run(cli, misleading, name):
    rows = cli("summary", misleading / name, "--json").json
    assert [row["step"] for row in rows] == [1, 2, 3]
    assert len({row["run"] for row in rows}) == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("acc-out-of-order", ["acc", "score", "14 of 32", "--success 'score == 1'"]),
        ("verl-greedy", ["pass@k says nothing", "do_sample=True"]),
    ],
)
def test_the_corpus_s_warnings(misleading, name, words):
    (warning,) = warnings_of(misleading / name)
    assert [word for word in words if word not in warning] == []


def test_the_corpus_s_comparisons(cli, misleading):
    def ends(name):
        steps = [row["step"] for row in cli("summary", misleading / name, "--json").json]
        return [f"{misleading / name}@{step}" for step in (steps[0], steps[-1])]

    dated = cli("compare", *ends("date-in-system-prompt"), "--json").json
    assert [dated[key] for key in ("paired", "gained", "lost")] == [True, 8, 0]
    assert dated["p_value"] == pytest.approx(0.0078, abs=0.0001)
    assert "system prompt" in cli("compare", *ends("date-in-system-prompt")).out
    rows = cli("summary", misleading / "errored-rollouts", "--json").json
    assert [row["errors"] for row in rows] == [0, 40]
    assert "error" in cli("compare", *ends("errored-rollouts")).out
    assert cli("compare", *ends("errored-rollouts"), "--errors", "exclude", "--json").json["difference"] == 0


def test_groups_that_share_a_problem_are_one_cluster(tmp_path):
    rows = [verl_row(n % 10, n % 2, output=f"Try {n}") for n in range(160)]
    write_lines(tmp_path / "plain" / "1.jsonl", rows)
    write_lines(tmp_path / "uids" / "1.jsonl", [row | {"uid": f"id{n % 40}"} for n, row in enumerate(rows)])
    plain, uids = rollout_core.summarize(tmp_path)
    assert (uids["ci_low"], uids["ci_high"]) == (plain["ci_low"], plain["ci_high"])
    assert uids["ci_high"] - uids["ci_low"] > 0.5


def test_one_prompt_with_different_answers_is_several_problems(tmp_path):
    pictures = [verl_row("in the picture", n % 2, gts=f"answer {n // 2}") for n in range(8)]
    plain = [verl_row(0, 1, gts="7"), verl_row(0, 0, gts="7")]
    problems = [
        e.problem for e in rollout_core.load(write_lines(tmp_path / "1.jsonl", pictures + plain)).episodes
    ]
    assert [problems.index(problem) for problem in problems] == [0, 0, 2, 2, 4, 4, 6, 6, 8, 8]
    without_answer = rollout_core.load(write_lines(tmp_path / "2.jsonl", [verl_row(0, 1)]))
    assert problems[-1] == without_answer.episodes[0].problem


def test_a_file_that_is_growing_is_held_back_and_then_marked_partial(tmp_path, monkeypatch):
    for step in (20, 40):
        write_scores(tmp_path / "run" / f"{step}.jsonl", [0, 1] * 10)
    followed = library.Library(roots_of([tmp_path]))
    followed.refresh()
    write_scores(tmp_path / "run" / "60.jsonl", [1, 1])
    followed.refresh(following=True)
    catalog = Catalog(followed.contents(), Choices())
    assert [checkpoint.step for checkpoint in catalog.checkpoints] == [20, 40]
    assert "60.jsonl: it is still growing" in catalog.plan.warnings()[0]
    monkeypatch.setattr(library, "_AT_REST_AFTER", 0)
    followed.refresh(following=True)
    assert Catalog(followed.contents(), Choices()).partial == {Checkpoint("run", 60)}


def test_a_leaderboard_names_the_runs_that_it_cannot_rank(cli, tmp_path):
    write_scores(tmp_path / "binary" / "10.jsonl", [0, 0, 0, 1] * 5)
    write_scores(tmp_path / "graded" / "10.jsonl", [0.7, 0.9, 0.8, 0.95] * 5)
    said = cli("summary", tmp_path, "--format", "markdown").err
    assert "Not ranked, as their success is unknown: graded @ 10." in said


def test_a_last_checkpoint_short_of_the_runs_one_size_is_doubted_and_under_follow_partial(cli, tmp_path):
    for step in (20, 40):
        write_scores(tmp_path / "run" / f"{step}.jsonl", [0, 1] * 10)
    write_scores(tmp_path / "run" / "60.jsonl", [1] * 12)
    assert "run @ 60 falls short of the 20 episodes" in cli("summary", tmp_path, "--format", "markdown").err
    followed = library.Library(roots_of([tmp_path]))
    followed.refresh()
    followed.refresh(following=True)
    assert Catalog(followed.contents(), Choices()).partial == {Checkpoint("run", 60)}
    write_scores(tmp_path / "run" / "60.jsonl", [1] * 20)
    assert cli("summary", tmp_path, "--format", "markdown").err == ""


def test_a_file_that_was_just_cut_short_is_partial_whatever_its_size(tmp_path):
    write_scores(tmp_path / "run" / "20.jsonl", [0, 1] * 10)
    cut = write_scores(tmp_path / "run" / "40.jsonl", [1] * 20)
    cut.write_bytes(cut.read_bytes()[:-20])
    assert open_catalog([tmp_path], Choices()).partial == {Checkpoint("run", 40)}
    os.utime(cut, (time.time() - 3600,) * 2)
    assert not open_catalog([tmp_path], Choices()).partial


@pytest.mark.parametrize(("errors", "rate", "unknown"), [(None, 2 / 3, 1), ("exclude", 1, 2)])
def test_an_errors_score_stands_unless_excluded_and_without_one_is_unknown(tmp_path, errors, rate, unknown):
    rows = [
        verl_row(0, 1),
        verl_row(1, 1),
        verl_row(2, 0, error="timed out"),
        verl_row(3, None, error="crash"),
    ]
    (row,) = rollout_core.summarize(write_lines(tmp_path / "1.jsonl", rows), errors=errors)
    assert (row["success_rate"], row["unknown"], row["errors"]) == (pytest.approx(rate), unknown, 2)


def trials(*pairs):
    return [{"task_id": t, "trial": n, "reward": 1, "traj": chat(f"Task {t}", f"Try {n}")} for t, n in pairs]


CHECKED = {
    "acc contradicts the score": (
        [[verl_row(n, n % 2, acc=n < 2) for n in range(4)]],
        [[verl_row(n, n % 2, acc=n % 2 == 1) for n in range(4)]],
    ),
    "the same task and trial is saved twice: 1 of 3": (
        [trials((0, 0), (0, 1), (0, 1))],
        [trials((0, 0), (0, 1), (1, 1))],
    ),
    "every reply is there twice, in 80 of 80": (
        [[verl_row(n // 4, n % 2, output=f"Try {n}") for n in range(40)] * 2],
        [[verl_row(n // 8, n % 2, output=f"Try {n % 4 + n % 8 // 7}") for n in range(80)]],
    ),
    "rollouts are all identical": (
        [[verl_row(n // 2, n // 2 % 2) for n in range(8)]],
        [[verl_row(n // 2, n // 2 % 2, output=f"Try {n}") for n in range(8)]],
    ),
    "1.jsonl: no acc is recorded": (
        [[verl_row(0, 0.5, acc=True)], [verl_row(0, 0.5)]],
        [[verl_row(0, 0.5, acc=True)], [verl_row(0, 0.5, acc=False)]],
    ),
}


@pytest.mark.parametrize("words", CHECKED)
def test_each_data_check_catches_its_fault_and_clears_a_sound_twin(tmp_path, words):
    for folder, dumps in zip(("faulty", "sound"), CHECKED[words], strict=True):
        for step, rows in enumerate(dumps):
            write_lines(tmp_path / folder / f"{step}.jsonl", rows)
    (warning,) = warnings_of(tmp_path / "faulty")
    assert words in warning
    assert warnings_of(tmp_path / "sound") == []


def test_failures_that_are_paid_are_not_put_down_to_the_order_of_rows(tmp_path):
    write_lines(tmp_path / "hacked" / "1.jsonl", [verl_row(n, int(n < 9), acc=n < 3) for n in range(12)])
    write_lines(tmp_path / "mixed" / "1.jsonl", [verl_row(n, int(n < 6), acc=n % 2 == 0) for n in range(12)])
    (hacked,), (mixed,) = warnings_of(tmp_path / "hacked"), warnings_of(tmp_path / "mixed")
    assert "6 failed and scored 1, and 0 succeeded and did not" in hacked
    assert ("may be hacked" in hacked, "--success" in hacked) == (True, False)
    assert ("may be hacked" in mixed, "out of order" in mixed) == (False, True)


CODE = 'import sys\nprint("café 🙂")\nexit(0)'


@pytest.mark.parametrize(
    "reply",
    [
        {"content": "", "tool_calls": [{"function": {"name": "run", "arguments": {"code": CODE}}}]},
        {"content": "", "tool_calls": [{"function": {"name": "run", "arguments": json.dumps({"c": CODE})}}]},
        {"content": f"Running it. <call>{json.dumps({'code': CODE})[:-2]}"},
    ],
)
def test_search_finds_and_marks_code_that_json_has_escaped(tmp_path, reply):
    replies = [{"role": "assistant", **reply}, {"role": "assistant", "content": r"\nexit(0) is LaTeX"}]
    write_lines(tmp_path / "1.jsonl", [{"messages": [*chat("Go."), own], "reward": 1} for own in replies])
    catalog = open_catalog([tmp_path], Choices())
    for query in (Query('print("café 🙂")'), Query(r"\bexit\(", regex=True), Query(r"sys\nprint")):
        assert search(catalog, query).matched.tolist() == [1, 0]
        entry = entries_of(rollout_core.load(tmp_path).episodes[0])[1]
        assert "<mark" in message_html(entry, Options(Highlight(query.pattern())))


def test_a_wide_gap_on_few_problems_is_no_tie(tmp_path):
    for step in range(8):
        write_scores(tmp_path / f"{step}.jsonl", [[1, 1, 1, 1] if step else [0, 0, 0, 0]] * 8)
    ranks = leaderboard(open_catalog([tmp_path], Choices()), EVERYTHING).ranks
    assert [rank.standing for rank in ranks] == ["best", *["gap may be chance"] * 6, "lower, unproven"]


def test_a_verdict_that_weighs_problems_says_how_the_curve_differs(cli, tmp_path):
    for step, (few, many) in enumerate(((0, 1), (1, 0))):
        write_scores(tmp_path / f"{step}.jsonl", [few] * 40 + [[many] * 40] * 4)
    compared = cli("compare", f"{tmp_path}@0", f"{tmp_path}@1").out
    assert "81.8 points more" in compared
    assert "A is at 9.1% and B at 90.9%" in compared
    assert "which gives 80.0% and 20.0%" in compared
    assert "The highest value is not bold" in cli("summary", tmp_path, "--format", "markdown").out


def test_a_tie_with_a_highest_that_loses_is_not_bold(tmp_path):
    for step, scores in enumerate(([1, 1, 0, 0] * 20, *[[1, 0, 0, 0] * 20 + [1] * 80] * 2)):
        write_scores(tmp_path / f"{step}.jsonl", scores)
    catalog = open_catalog([tmp_path], Choices())
    assert [checkpoint.step for checkpoint in leaderboard(catalog, EVERYTHING).top] == [0]
    row = differences_table({"All": compare_checkpoints(catalog, *catalog.checkpoints[:2])}).frame.iloc[0]
    assert row[["A", "B", "A, as paired", "B, as paired", "B − A"]].tolist() == [0.5, 0.625, 0.5, 0.25, -0.25]


@pytest.mark.parametrize(
    ("split", "later", "warns"),
    [
        ("val", range(30), True),
        ("val", range(20), False),
        ("train", range(30), False),
        ("x", range(20, 40), False),
    ],
)
def test_a_curve_says_when_its_evaluation_set_changed(cli, tmp_path, split, later, warns):
    for step, problems in enumerate((range(20), later)):
        write_lines(tmp_path / "run" / split / f"{step}.jsonl", [verl_row(n, n % 2) for n in problems])
    said = cli("plot", tmp_path / "run" / split, "-o", tmp_path / "figure.svg").err
    assert ("has 30, with 20 in common" in said, "The problems change" in said) == (warns, warns)


@pytest.mark.parametrize(
    ("errors", "score", "fate"),
    [(None, 0, "kept in"), ("exclude", 0, "left out"), (None, None, "left out unless scored")],
)
def test_a_figure_says_what_became_of_errors(tmp_path, errors, score, fate):
    for step in (1, 2):
        rows = [verl_row(n, score, error="Timeout") if n < step else verl_row(n, n % 2) for n in range(6)]
        write_lines(tmp_path / f"{step}.jsonl", rows)
    label = rollout_core.plot(tmp_path, errors=errors).axes[0].get_ylabel()
    assert " ".join(label.split()) == f"Success rate (3 errored episodes {fate})"


@pytest.mark.parametrize("command", ["report", "export"])
def test_no_output_replaces_a_dump_whole_or_damaged(cli, tmp_path, command):
    source = write_scores(tmp_path / "run" / "1.jsonl", [0, 1])
    dumps = [path for path in sample_dumps(tmp_path / "elsewhere").values() if path.is_file()]
    dumps += [write_scores(tmp_path / "run" / "3.jsonl", [1]), *(tmp_path / "elsewhere" / "traces").iterdir()]
    damaged = {
        "cut.pkl": dumps[0].read_bytes()[:100],
        "cut.jsonl": b'{"input": "a',
        "named.html": source.read_bytes(),
    }
    for name, content in {**damaged, "4.jsonl.gz": gzip.compress(source.read_bytes())}.items():
        dumps.append(tmp_path / name)
        dumps[-1].write_bytes(content)
    (tmp_path / "link").symlink_to(dumps[1])
    for dump in [*dumps, tmp_path / "link"] if command == "export" else dumps[-3:]:
        before = dump.read_bytes()
        outcome = cli(command, source, "-o", dump)
        assert (outcome.status, dump.read_bytes()) == (2, before), dump
        assert f"{dump} is a dump" in outcome.err


def test_other_files_are_replaced_and_keep_their_mode(cli, tmp_path):
    source = write_scores(tmp_path / "run" / "1.jsonl", [0, 1])
    target = write_json(tmp_path / "out.jsonl", {"some": "settings"})
    target.chmod(0o640)
    for _ in range(2):
        assert cli("export", source, "-o", target).status == 0
        assert (len(target.read_text().splitlines()), target.stat().st_mode & 0o777) == (2, 0o640)


def test_overrides_stay_with_their_folder_and_fail_one_at_a_time(tmp_path):
    for folder in ("first", "second"):
        write_scores(tmp_path / folder / "1.jsonl", [0, 0, 0, 1])
    app = run_page("compare", tmp_path / "first", "--success", "score == 0", group_by="mistyped")
    assert app.session_state["view"].catalog.columns.success.mean() == 0.75
    assert "Group by is not applied" in text_of(app)
    app.text_input(key="folder_to_open").set_value(str(tmp_path / "second"))
    next(button for button in app.button if button.label == "Open").click().run()
    view = app.session_state["view"]
    assert (view.title, view.catalog.choices) == ("second", Choices())
    assert "not applied" not in text_of(app)


def test_a_sum_of_several_rewards_is_no_verdict(tmp_path):
    rows = [
        {
            "step": 1,
            "prompt": "Q",
            "completion": f"A{n}",
            "accuracy": 0.0,
            "format": float(n),
            "advantage": n - 0.5,
        }
        for n in (0, 1)
    ]
    path = write_lines(tmp_path / "table.jsonl", rows)
    assert [(row["mean_reward"], row["success_rate"]) for row in rollout_core.summarize(path)] == [
        (0.5, None)
    ]
