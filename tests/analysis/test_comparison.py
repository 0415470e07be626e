import math

import pytest

import rollout_core
from rollout_core.analysis.comparison import compare_by_env, compare_checkpoints
from rollout_core.analysis.leaderboard import leaderboard
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.analysis.verdicts import qualifications, standings, verdict
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.support.dumps import chat, verl_row, write_json, write_lines, write_scores


def compared(folder):
    catalog = open_catalog([folder], Choices())
    return compare_checkpoints(catalog, *catalog.checkpoints)


def test_problems_pair_by_prompt_whatever_their_order(tmp_path):
    write_scores(tmp_path / "1.jsonl", [[0, 0], [1, 0], [1, 1], [1, 1]])
    write_lines(tmp_path / "2.jsonl", [verl_row(p, s) for p, s in [(2, 1), (0, 1), (1, 1), (2, 0), (9, 1)]])
    result = rollout_core.compare(f"{tmp_path}@1", f"{tmp_path}@2")
    # The changes are +1, +1/2 and −1/2.
    assert [result[key] for key in ("paired", "problems", "unmatched", "gained", "lost")] == [
        True,
        3,
        2,
        2,
        1,
    ]
    assert (result["difference"], result["stderr"]) == pytest.approx((1 / 3, math.sqrt(7 / 12 / 3)))


@pytest.mark.parametrize(("common", "paired"), [(5, True), (4, False)])
def test_pairing_needs_half_of_the_larger_set(tmp_path, common, paired):
    a, b = (
        write_scores(tmp_path / "1.jsonl", [1, 0] * 5),
        write_scores(tmp_path / "2.jsonl", [0] + [1] * (common - 1)),
    )
    result = rollout_core.compare(a, b)
    assert result["paired"] == paired
    if not paired:
        assert (result["gained"], result["lost"], result["difference"]) == (None, None, 0.25)
        assert result["stderr"] == pytest.approx(math.hypot(1 / 6, 1 / 4))
        assert "only 4 of 10 problems" in result["reason"]


@pytest.mark.parametrize(
    "row",
    [
        lambda i, task: {"item_id": i, "messages": chat(f"{task} {i}", "A")},
        lambda i, task: {
            "example_id": i,
            "prompt": chat("Guess"),
            "completion": "A",
            "answer": f"{task} {i}",
        },
        lambda i, task: {
            "task_id": i,
            "traj": chat("Hi", "A"),
            "info": {"task": {"instruction": f"{task} {i}"}},
        },
    ],
    ids=["general", "verifiers", "tau-bench"],
)
def test_matching_ids_of_different_tasks_are_not_paired(tmp_path, row):
    a, same, other = (
        write_json(tmp_path / f"{n}.json", [row(i, task) | {"reward": i % 2} for i in range(6)])
        for n, task in enumerate(["fly", "fly", "shop"])
    )
    assert rollout_core.compare(a, same)["paired"]
    assert not rollout_core.compare(a, other)["paired"]


def test_identical_prompts_are_independent_episodes_and_not_one_problem(tmp_path, cli):
    for step in (1, 2):
        write_lines(tmp_path / f"{step}.jsonl", [verl_row("<image>", i % 2) for i in range(100)])
    outcome = cli("summary", tmp_path, "--json")
    assert (outcome.json[0]["stderr"], outcome.json[0]["pass_at_k"]) == (
        pytest.approx(0.5 / 99**0.5),
        {"1": 0.5},
    )
    assert "grouping is unknown" in outcome.err
    assert "cannot be told apart" in compared(tmp_path).reason


def test_the_dumps_of_one_checkpoint_share_their_problems(tmp_path):
    for name in "ab":
        write_lines(
            tmp_path / "step_1" / f"{name}.jsonl", [verl_row(p, p % 2, uid=f"{name}{p}") for p in range(4)]
        )
    with pytest.warns(UserWarning, match="pooled with"):
        [row] = rollout_core.summarize(tmp_path)
    assert (row["episodes"], row["stderr"], row["pass_hat_k"]) == (
        8,
        pytest.approx(0.5 / 3**0.5),
        {"1": 0.5, "2": 0.5},
    )


def test_reward_is_compared_where_success_is_unknown(tmp_path):
    write_scores(tmp_path / "1.jsonl", [2.0, 3.0, 4.0])
    write_scores(tmp_path / "2.jsonl", [1.0, 3.0, 2.0])
    comparison = compared(tmp_path)
    assert verdict(comparison) == (
        "Step 2 earns 1.000 less reward than step 1, 95% interval from 1.484 more to 3.484 less, "
        "on the same 3 problems, which may be chance."
    )
    assert qualifications(comparison) == [
        "That is no detectable difference (p = 0.500).",
        "This sample is too small to show any difference reliably.",
        "Reward is compared because success is unknown.",
    ]


def test_the_difference_in_each_environment(tmp_path):
    for step, wins in ((1, [0, 0, 1, 1]), (2, [1, 1, 1, 0])):
        write_lines(
            tmp_path / f"{step}.jsonl", [verl_row(p, w, data_source="aabb"[p]) for p, w in enumerate(wins)]
        )
    by_env = compare_by_env(open_catalog([tmp_path], Choices()), compared(tmp_path), EVERYTHING)
    assert {env: comparison.difference.estimate.value for env, comparison in by_env.items()} == {
        "a": 1,
        "b": -0.5,
    }


def test_the_leaderboard_corrects_for_its_many_tests(tmp_path):
    for step, failures in ((1, 12), (2, 0), (3, 6), (4, 1)):
        write_scores(tmp_path / "run" / f"{step}.jsonl", [0] * failures + [1] * (20 - failures))
    board = leaderboard(open_catalog([tmp_path], Choices()), EVERYTHING)
    # Alone, six losses and no gain would have p = 1/32.
    assert [(rank.checkpoint.step, rank.standing, rank.p_value) for rank in board.ranks] == [
        (2, "best", None),
        (4, "gap may be chance", 1),
        (3, "gap may be chance", pytest.approx(3 / 32)),
        (1, "below best", pytest.approx(6 / 2**11)),
    ]
    assert standings(board).endswith("It cannot be told from run @ 4, run @ 3.")
