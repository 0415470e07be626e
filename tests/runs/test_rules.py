"""Success, groups and problems. Each case goes through both the index and direct reading."""

import numpy as np
import pytest

import rollout_core
from rollout_core.catalog.catalog import open_catalog
from rollout_core.catalog.codes import NONE
from rollout_core.errors import UsageError
from rollout_core.runs.conditions import find_field
from rollout_core.runs.plan import Choices
from tests.support.dumps import verl_row, write_lines, write_scores


def settled(path, **choices):
    episodes, catalog = rollout_core.load(path, **choices).episodes, open_catalog([path], Choices(**choices))
    columns = catalog.columns
    assert [None if np.isnan(value) else value for value in columns.success] == [e.success for e in episodes]
    assert [None if code == NONE else catalog.problems[code] for code in columns.problem] == [
        e.problem for e in episodes
    ]
    assert [catalog.checkpoints[code] for code in columns.checkpoint] == [(e.run, e.step) for e in episodes]
    assert [code == NONE for code in columns.group] == [e.group is None for e in episodes]
    return episodes


def successes(path, **choices):
    return [episode.success for episode in settled(path, **choices)]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0, 1, None], [False, True, None]),
        ([-1, 1], [False, True]),
        ([-1, 0, 1], [None] * 3),
        ([0, 1, 0.5], [None] * 3),
        ([float("nan"), 1], [None, True]),
    ],
)
def test_only_binary_scores_decide(tmp_path, scores, expected):
    assert successes(write_scores(tmp_path / "1.jsonl", scores)) == expected


def test_one_rule_holds_for_a_whole_run_and_no_further(tmp_path):
    write_scores(tmp_path / "graded" / "1.jsonl", [0, 0])
    write_scores(tmp_path / "graded" / "2.jsonl", [0.3, 1])
    write_scores(tmp_path / "binary" / "1.jsonl", [0, 0])
    assert successes(tmp_path) == [False, False, None, None, None, None]


def test_a_recorded_field_outranks_the_score(tmp_path):
    rows = [
        verl_row(0, 1, acc="False"),
        verl_row(1, 0, acc="TRUE"),
        verl_row(2, 1, acc=None),
        verl_row(3, 0, is_correct="yes"),
    ]
    episodes = settled(write_lines(tmp_path / "1.jsonl", rows))
    assert [(e.success, e.success_source) for e in episodes] == [
        (False, "recorded"),
        (True, "recorded"),
        (None, None),
        (True, "recorded"),
    ]


def test_a_graded_acc_is_no_success_even_where_it_is_0_or_1(tmp_path):
    write_scores(tmp_path / "1.jsonl", [0.2], acc=1)
    write_scores(tmp_path / "2.jsonl", [0.2], acc=0.4)
    assert successes(tmp_path) == [None, None]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("score >= 0.5", [False, True, True]),
        ("reward>0.5", [False, False, True]),
        ("judge.passed", [True, False, None]),
        ("PASSED == false", [False, True, None]),
        ("status = 'Done'", [True, False, None]),
        ("a/b~'; --", [True, False, None]),
        ("f1 < 0.3", [True, False, None]),
    ],
)
def test_the_users_rule(tmp_path, rule, expected):
    rows = [
        verl_row(0, 0.1, acc=0, judge={"passed": True}, status="done", f1="0.25", **{"a/b~'; --": 1}),
        verl_row(1, 0.5, acc=1, judge={"passed": "False"}, status="stuck", f1=0.5, **{"a/b~'; --": 0}),
        verl_row(2, 0.9),
    ]
    assert successes(write_lines(tmp_path / "1.jsonl", rows), success=rule) == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("scroe > 1", "try score"),
        ("score", "needs a comparison"),
        ("score >", "cannot read"),
        ("score > high", "not a number"),
        ("score => 1", "cannot read"),
    ],
)
def test_a_bad_rule_is_explained(tmp_path, rule, cause):
    with pytest.raises(UsageError, match=cause):
        rollout_core.load(write_scores(tmp_path / "1.jsonl", [0.2, 1]), success=rule)


@pytest.mark.parametrize(
    ("prompt", "count", "known"), [("Look.", 64, True), ("Look.", 65, False), ("", 3, False)]
)
def test_prompts_that_are_all_alike_or_empty_make_no_group(tmp_path, prompt, count, known):
    rows = [verl_row(0, row % 2) | {"input": prompt} for row in range(count)]
    episodes = settled(write_lines(tmp_path / "1.jsonl", rows))
    assert {(e.group is not None, e.problem is not None) for e in episodes} == {(known, known)}


def test_groups_with_one_prompt_stay_groups_but_are_no_problem(tmp_path):
    episodes = settled(write_lines(tmp_path / "1.jsonl", [verl_row(0, 1, uid=uid) for uid in "aabb"]))
    assert [(e.group, e.problem) for e in episodes] == [(uid, None) for uid in "aabb"]


def test_the_users_field_groups_and_pairs(tmp_path):
    rows = [
        verl_row(problem, 1, extra_info={"index": index}) for problem, index in enumerate([7, "7", 8, None])
    ]
    first, second, third, fourth = settled(write_lines(tmp_path / "1.jsonl", rows), group_by="index")
    assert [episode.group for episode in (first, second, third, fourth)] == [7, 7, 8, None]
    assert first.problem == second.problem != third.problem
    assert rollout_core.summarize(tmp_path, group_by="index")[0]["pass_at_k"] == {"1": 1, "2": 1}


def test_an_ending_that_several_fields_share_is_said_to_be_ambiguous():
    with pytest.raises(UsageError, match=r"any of a\.acc, b\.acc"):
        find_field("acc", ["b.acc", "a.acc"])
