from tests.support import trainer_files as files
from tests.support.dumps import chat, write_lines
from tests.support.loaded import read, remarks, roles, values
from tests.support.trainer_files import templated


def test_nemo_rl_gives_roles_back_and_keeps_validation_apart(results):
    system = "<|im_start|>system\nBe brief.<|im_end|>\n"
    texts = [system, templated(0), "Left.<|im_end|>", "A wall.", "Right.", "Solved."]
    write_lines(results / "exp_001/train_data_step3.jsonl", [files.nemo_rl_row(0, texts, 1.0)])
    messages = [*chat(system + templated(0), "Left."), {"role": "environment", "content": "A wall."}]
    write_lines(results / "exp_001/val_data_step3.jsonl", [files.nemo_rl_row(0, messages, 0.0)])
    assert values(results, "run", "step", "turns") == [("exp_001/train", 3, 2), ("exp_001/val", 3, 1)]
    trained, validated = read(results)
    assert roles(trained) == ["system", "user", *["assistant", "environment"] * 2]
    assert trained.messages[:4] == validated.messages
    assert trained.problem == validated.problem


def test_nemo_rl_tokens_lose_their_padding(results):
    lists = {"token_ids": [1, 2, 3, 0], "token_loss_mask": [0, 1, 1, 0], "advantages": [0.5] * 4}
    write_lines(
        results / "train_data_step1.jsonl", [files.nemo_rl_row(0, ["Q", "A"], 1, input_lengths=3, **lists)]
    )
    (episode,) = read(results)
    assert (episode.tokens.ids, episode.tokens.prompt_length) == ([1, 2, 3], 1)
    assert episode.tokens.values["advantages"] == [0.5] * 3
    assert "advantages" not in episode.fields


def test_nemo_rl_says_which_of_two_rewards_is_used(results):
    row = files.nemo_rl_row(0, ["Q", "A"], 1.0, filtered_rewards=0.0)
    write_lines(results / "train_data_step1.jsonl", [row])
    assert "filtered_rewards, which differs" in remarks(results)
