import numpy as np
import pytest

import rollout_core
from tests.support.dataproto_files import dataproto, pickled
from tests.support.dumps import chat, ragen_history, ragen_messages, write_lines, write_old_ragen, write_ragen


def read(path):
    return rollout_core.load(path).episodes


def test_success_is_recorded_and_is_not_a_positive_reward(tmp_path):
    columns = {
        "messages_list": [ragen_messages(0, [0.3, -0.1]), ragen_messages(1, [0])],
        "history": [ragen_history(0, [0.3, -0.1]), ragen_history(1, [0])],
        "metrics": [{"Boxes/success": 0.0, "Boxes/num_actions": 2}, {"Bandit/success": 1.0}],
    }
    failed, solved = read(write_ragen(tmp_path / "a.pkl", columns, [0.1, 0]))
    assert (failed.env, failed.success, failed.reward, failed.score) == ("Boxes", False, 0.2, 0.1)
    assert (solved.env, solved.success, solved.reward) == ("Bandit", True, 0)
    assert [turn.reward for turn in failed.turn_records] == [0.3, -0.1]
    assert (failed.final_state.content, failed.fields["num_actions"]) == ("board 0.end", 2)


def test_shuffled_rows_of_turns_become_whole_episodes(tmp_path):
    whole = [ragen_messages(0, [1, 2]), ragen_messages(1, [5])]
    columns = {
        "episode_ids": [1, 0, 0],
        "group_ids": [8, 7, 7],
        "messages_list": [whole[1], whole[0][:1] + whole[0][3:], whole[0][:3]],
        "history": [ragen_history(0, [1, 2]), ragen_history(1, [5])],
        "metrics": [{"Box/success": 0.0}, {"Box/success": 1.0}],
    }
    episodes = read(write_ragen(tmp_path / "a.pkl", columns, [5, 3, 3]))
    assert [(e.group, e.success, e.reward, e.score, e.turns) for e in episodes] == [
        (8, True, 5, 5, 1),
        (7, False, 3, 3, 2),
    ]
    spoken = [message.content for message in episodes[1].messages]
    opening = [message["content"] for message in whole[0][:2]]
    assert spoken == [*opening, "<answer>0</answer>", "board 0.1", "<answer>1</answer>"]


def test_without_history_the_last_reward_is_lost_so_the_score_stands_in(tmp_path):
    [episode] = read(
        write_ragen(tmp_path / "a.pkl", {"messages_list": [ragen_messages(0, [-0.1, 10])]}, [9.8])
    )
    assert ([turn.reward for turn in episode.turn_records], episode.reward) == ([-0.1, None], 9.8)


def test_blocks_of_unequal_size_are_found_by_their_instructions(tmp_path):
    metrics = {"A/success": 0.25, "B/success": 0.5, "A/non-zero/success": 1}
    path = write_old_ragen(tmp_path / "a.pkl", [0.2, 11, 0.1, 0.3, -0.1, 0], metrics, ["a"] * 4 + ["b"] * 2)
    assert [(e.env, e.success) for e in read(path)] == list(zip("AAAABB", [0, 1, 0, 0, 0, 1], strict=True))


def test_environments_with_one_instruction_are_equal_blocks(tmp_path):
    path = write_old_ragen(tmp_path / "a.pkl", [1, 0, 0.5, 0.4], {"A/success": 0.5, "B/success": 1})
    assert [(e.env, e.success) for e in read(path)] == list(zip("AABB", [1, 0, 1, 1], strict=True))


@pytest.mark.parametrize(
    ("scores", "metrics"),
    [
        pytest.param(
            [1, 0, 0, 0], {"A/success": 0.5}, id="the cut is in a tie, though the scores are binary"
        ),
        pytest.param([3, 2, 1, 0], {"A/success": 0.3}, id="the count is not whole"),
        pytest.param([3, 2, 1, 0], {"A/success": 0.5, "A/pass@2": 1}, id="pass@k tells another story"),
        pytest.param([1, -1, 0.5, -0.5], {"A/success": 0.5}, id="the scores are centred in each group"),
    ],
)
def test_doubt_leaves_success_unknown_and_the_recorded_rate_in_view(tmp_path, scores, metrics):
    [row] = rollout_core.summarize(write_old_ragen(tmp_path / "a.pkl", scores, metrics))
    assert (row["success_rate"], row["unknown"]) == (None, 4)
    assert row["recorded_success_rates"] == {"A": metrics["A/success"]}


def test_the_export_has_each_reward_before_its_action_and_no_total(tmp_path):
    metadata = {"group_id": 0, "success": False, "total_reward": 0.0, "Box/success": 1.0}
    messages = chat("start", "a", "next", "b", "near (reward: 10.9)", "c", "end")
    [episode] = read(
        write_lines(tmp_path / "a.jsonl", [{"custom_id": "t", "messages": messages, "metadata": metadata}])
    )
    assert (episode.success, episode.reward, episode.turns) == (True, None, 3)
    assert [turn.reward for turn in episode.turn_records] == [None, 0, 10.9]


def test_a_backup_counts_only_when_its_pickle_cannot_be_read(tmp_path):
    pickle = write_old_ragen(tmp_path / "val.pkl", [1, 0], {"A/success": 0.5})
    write_lines(
        tmp_path / "val.jsonl", [{"messages": chat("s", "a"), "metadata": {"A/success": w}} for w in (1, 0)]
    )
    assert [episode.dump for episode in read(tmp_path)] == ["val.pkl"] * 2
    pickle.write_bytes(pickle.read_bytes()[:200])
    assert [episode.dump for episode in read(tmp_path)] == ["val.jsonl"] * 2


def test_a_pickle_cannot_unfold_without_end(tmp_path):
    messages = chat("x" * 2**20, "y") * 200
    with pytest.raises(rollout_core.LensError, match="unfold to more than"):
        read(write_ragen(tmp_path / "a.pkl", {"messages_list": [messages] * 5000}, [0] * 5000))


def windows(problem, rewards):
    """A row's messages for each turn: the instruction, and that turn's exchange alone."""
    whole = ragen_messages(problem, rewards)
    return [whole[:1] + whole[start : start + 2] for start in range(1, len(whole), 2)]


def test_rows_of_turns_without_a_history_make_the_whole_episode(tmp_path):
    first, second, third = windows(0, [1, 2, 3])
    columns = {"episode_ids": [0] * 4, "messages_list": [third, first, second, list(second)]}
    [episode] = read(write_ragen(tmp_path / "a.pkl", columns, [6] * 4))
    assert [message.content for message in episode.messages] == [
        message["content"] for message in ragen_messages(0, [1, 2, 3])
    ]
    assert (episode.turns, [turn.reward for turn in episode.turn_records]) == (3, [1, 2, None])


def test_the_order_of_an_episodes_rows_does_not_change_its_problem(tmp_path):
    rows = windows(0, [1, 2])
    columns = {
        "episode_ids": [0, 0, 1, 1],
        "messages_list": rows + rows[::-1],
        "history": [ragen_history(0, [1, 2])] * 2,
    }
    in_order, shuffled = read(write_ragen(tmp_path / "a.pkl", columns, [3] * 4))
    assert in_order.problem == shuffled.problem


def test_arrays_and_bytes_in_a_history(tmp_path):
    history = ragen_history(0, [np.array(0.7, np.float32), np.array([1])])
    history[0] |= {"llm_response": b"up", "actions": np.array([1, 2])}
    [episode] = read(write_ragen(tmp_path / "a.pkl", {"messages_list": [[]], "history": [history]}, [9]))
    assert (episode.reward, episode.messages[1].content) == (1.7, "up")
    assert episode.turn_records[0].actions == [1, 2]


@pytest.mark.parametrize(("problems", "groups"), [((0, 1), 2), ((0, 0), 1)])
def test_a_group_id_used_again_in_a_list_is_one_group_only_for_one_problem(tmp_path, problems, groups):
    parts = [
        dataproto({}, {"group_ids": [0], "messages_list": [ragen_messages(p, [0])]}, {}) for p in problems
    ]
    (tmp_path / "a.pkl").write_bytes(pickled(parts))
    assert len({episode.group for episode in read(tmp_path)}) == groups


@pytest.mark.filterwarnings("error")  # a bandit's success may earn 0, which contradicts nothing
def test_a_group_whose_prompts_differ_stays_whole_in_a_checkpoint_of_several_dumps(tmp_path):
    for name, problems, success in (("1.pkl", (0, 1), 1), ("2.pkl", (1, 2), 1), ("3.pkl", (3, 4), 0)):
        columns = {
            "group_ids": [0, 0],
            "messages_list": [ragen_messages(problem, [0]) for problem in problems],
            "metrics": [{"Bandit/success": success}] * 2,
        }
        write_ragen(tmp_path / "step_5" / name, columns, [0, 0])
    [row] = rollout_core.summarize(tmp_path)
    # Clusters of 4 successes and of 2 failures each lie 4/3 from their share of the mean.
    assert row["stderr"] == pytest.approx((2 * 2 * (4 / 3) ** 2) ** 0.5 / 6)


def test_a_state_that_is_shared_without_end_is_refused(tmp_path):
    turn = {"state": ["x" * 200] * 5000, "llm_response": "up"}
    columns = {"messages_list": [chat("s", "up") * 1000], "history": [[turn] * 1000]}
    with pytest.raises(rollout_core.LensError, match="one episode holds more than"):
        read(write_ragen(tmp_path / "a.pkl", columns, [0]))
