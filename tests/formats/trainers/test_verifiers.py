from rollout_core.episode import Message, TokenValues
from tests.support import trainer_files as files
from tests.support.dumps import chat, write_lines
from tests.support.loaded import read, remarks, roles, values
from tests.support.trainer_files import ANSWER, question


def write_traces(folder, *rows):
    return write_lines(folder / "traces.jsonl", rows)


def test_verifiers_weighs_rewards_and_ok_is_no_success(results):
    rewards = {"judge": {"score": 0.5, "weight": 2.0}, "format": {"score": 1.0, "weight": 0.2}, "late": None}
    trace = files.verifiers_trace(0, 0, rewards=rewards, metrics={"words": 9.0})
    write_traces(results, files.verifiers_episode(0, 0, [trace]))
    assert values(results, "reward", "success") == [(1.2, None)]
    assert read(results, success="rewards.format")[0].success is True
    assert "our sum of score × weight" in remarks(results)


def test_verifiers_errors_and_limits(results):
    error = {"type": "SandboxError", "message": "it did not start"}
    cut = [{"finish_reason": "length"}, {"error": error}]
    write_traces(
        results,
        files.verifiers_episode(0, 0, [], ok=False, errors=[error]),
        files.verifiers_episode(1, 0, [files.verifiers_trace(0, 1)], errors=[error]),  # tried again
        files.verifiers_episode(2, 0, [files.verifiers_trace(0, 0, calls=cut)]),
        files.verifiers_episode(3, 0, [files.verifiers_trace(0, 0, stop_condition="max_turns")]),
    )
    assert values(results, "reward", "error", "truncated") == [
        (None, "SandboxError: it did not start", None),
        (1, None, False),
        (0, None, True),
        (0, None, True),
    ]
    assert len(set(values(results, "problem"))) == 1
    assert read(results)[0].messages == [Message("user", question(0))]


def test_verifiers_shows_every_branch_and_agent_and_measures_the_trained_one(results):
    nodes = files.verifiers_nodes(chat(question(0), "First try."))
    nodes.append({"parent": 0, "sampled": True, "message": {"role": "assistant", "content": "Second try."}})
    judge = files.verifiers_trace("of the judge", 0, agent={"name": "judge", "trainable": False}, rewards={})
    write_traces(results, files.verifiers_episode(0, 0, [judge, files.verifiers_trace(0, 1, nodes=nodes)]))
    (episode,) = read(results)
    assert (episode.reward, episode.turns) == (1, 2)
    assert roles(episode) == ["user", "assistant", "note", "assistant", "note", "user", "judge (not trained)"]


def test_verifiers_values_go_to_the_sampled_tokens(results):
    asked, said = files.verifiers_nodes(chat(question(0), ANSWER))
    asked |= {"token_ids": [1, 2], "mask": [False, False]}
    said |= {"token_ids": [3, 4, 5], "mask": [False, True, True], "logprobs": [-1.0, -2.0]}
    write_traces(results, files.verifiers_episode(0, 0, [files.verifiers_trace(0, 1, nodes=[asked, said])]))
    assert values(results, "tokens") == [
        TokenValues({"logprobs": [None] * 3 + [-1, -2]}, [1, 2, 3, 4, 5], None, 3, [False] * 3 + [True] * 2)
    ]


def test_prime_rl_takes_step_and_split_from_the_folders(results):
    row = files.verifiers_episode(0, 0, [files.verifiers_trace(0, 1)], run={"work": {"step": 2}})
    for folder in ("train/all", "train/effective", "eval/all"):
        write_traces(results / "run/rollouts/step_3" / folder, row)
    write_traces(results / "run/rollouts/step_4/train/effective", row)
    assert values(results, "run", "step") == [("run/eval", 3), ("run/train", 3), ("run/train", 4)]
