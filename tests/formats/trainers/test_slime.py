import numpy as np

from rollout_core.episode import Message
from tests.support import trainer_files as files
from tests.support.dumps import chat, write_lines
from tests.support.loaded import TOOL_TURNS, read, remarks, roles, values
from tests.support.trainer_files import ANSWER, question, templated, write_torch


def write_slime(folder, samples, name="7.pt"):
    return write_torch(folder / "rollout_data" / name, {"rollout_id": 7, "samples": samples})


def test_slime_keeps_evaluation_apart_and_pairs_on_the_prompt(results):
    write_slime(results, [files.slime_sample(0, 0, 1, group_index=56)])
    write_slime(results, [files.slime_sample(0, 0, 0, group_index=None)], "eval_7.pt")
    assert sorted(values(results, "run", "step", "reward")) == [("eval", 7, 0), ("train", 7, 1)]
    assert len(set(values(results, "problem"))) == 1


def test_slime_statuses_and_rewards_with_parts(results):
    parts = {"score": -1.0, "acc": False, "pred": "7"}
    write_slime(
        results,
        [
            files.slime_sample(0, 0, parts, status="truncated"),
            files.slime_sample(1, 0, parts | {"score": 0.9, "acc": True}),
            files.slime_sample(2, 0, None, status="aborted"),
        ],
    )
    assert values(results, "score", "success", "truncated", "error") == [
        (-1, False, True, None),
        (0.9, True, False, None),
        (None, None, None, "status: aborted"),
    ]
    assert "reward.score is used" in remarks(results)


def test_slime_joins_the_pieces_of_an_episode(results):
    later = templated(0) + f"{ANSWER}<|im_end|>\n" + templated("again")
    write_slime(
        results,
        [
            files.slime_sample(0, 0, 0, rollout_id=0),
            files.slime_sample(1, 0, 0, rollout_id=1),
            files.slime_sample(0, 0, 1, rollout_id=0, prompt=later),
        ],
    )
    assert values(results, "reward", "turns") == [(1, 2), (0, 1)]
    assert roles(read(results)[0]) == ["user", "assistant", "user", "assistant"]


def test_slime_tokens_line_up_with_the_response_and_its_mask_counts_turns(results):
    logprobs = np.array([-0.5, 0, -1])
    write_slime(results, [files.slime_sample(0, 0, 1, loss_mask=[1, 0, 1], rollout_log_probs=logprobs)])
    (episode,) = read(results)
    assert episode.turns == 2
    assert episode.tokens.values["rollout_log_probs"] == [None, None, -0.5, 0, -1]
    assert (episode.tokens.prompt_length, episode.tokens.generated) == (2, [False, False, True, False, True])


def test_miles_takes_each_chat_from_beside_the_dump(results):
    write_slime(results, [files.slime_sample(index, index, 1) for index in (0, 1)])
    problems = values(results, "problem")
    chats = [
        {"sample_index": 0, "messages": chat(question(0), "The data set's own solution.")},
        {
            "sample_index": 1,
            "messages": [{"role": "system", "content": "You are an agent."}, *files.tool_chat(1)],
        },
    ]
    write_lines(results / "trajectory/7.jsonl", chats)
    first, second = read(results)
    assert (first.messages[1:], second.messages[2:]) == (TOOL_TURNS[-1:], TOOL_TURNS)
    assert second.messages[0] == Message("system", "You are an agent.")
    assert [first.problem, second.problem] == problems


def test_slime_keeps_evaluation_apart_under_any_template_of_names(results):
    for name in ("grpo_7.pt", "grpo_eval_7.pt", "qwen7b_7.pt"):
        write_slime(results, [files.slime_sample(0, 0, 1)], name)
    assert values(results, "run", "step") == [("grpo/eval", 7), ("grpo/train", 7), ("qwen7b/train", 7)]
