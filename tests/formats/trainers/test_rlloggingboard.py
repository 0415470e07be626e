from rollout_core.episode import TokenValues
from tests.support.dumps import write_lines
from tests.support.loaded import remarks, values


def test_rlloggingboard_values_for_each_token(results):
    lists = {"logprobs": [-1, -2], "ref_logprobs": [-1, -3], "values": [0.1, 0.2], "token_rewards": [0, 1]}
    row = {
        "prompt": "Q",
        "response": "An answer",
        "reward": 1,
        "step": 0,
        "response_tokens": ["An", " answer"],
    }
    write_lines(results / "data.jsonl", [row | lists, row | {"values": [0.1]}])
    whole, short = values(results, "tokens")
    assert whole == TokenValues(lists, texts=["An", " answer"])
    assert short.values == {}
    assert "values has not one value for each token" in remarks(results)
