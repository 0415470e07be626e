"""Values worked out independently for public dumps, reproduced through the command line."""

import json

import pytest


def near(value):
    return pytest.approx(value, abs=1e-6)


@pytest.fixture
def gsm8k(corpus):
    return corpus / "public" / "verl-gsm8k"


def test_gsm8k_rates_and_tool_use(cli, gsm8k):
    rates = {row["step"]: row["success_rate"] for row in cli("summary", gsm8k, "--json").json}
    assert rates == near({0: 0.709160, 20: 0.858226, 40: 0.878696, 60: 0.868840})
    assert [row["matches"] for row in cli("search", "<tool_call>", gsm8k, "--json").json] == [
        1215,
        930,
        260,
        58,
    ]


def test_gsm8k_step_20_to_40(cli, gsm8k):
    result = cli("compare", f"{gsm8k}@20", gsm8k / "40.jsonl", "--json").json
    assert [result[key] for key in ("paired", "problems", "gained", "lost")] == [True, 1319, 79, 52]
    assert [result[key] for key in ("difference", "stderr", "p_value")] == near(
        [0.020470, 0.008662, 0.022743]
    )
    errors = [row["stderr"] for row in cli("summary", gsm8k, "--json").json[1:3]]
    assert (errors[0] ** 2 + errors[1] ** 2) ** 0.5 == near(0.013160)
    assert cli("compare", f"{gsm8k}@20", f"{gsm8k}@40").out.startswith(
        "Step 40 solves 2.0 points more than step 20, 95% interval 0.3 to 3.7, on the same 1,319 problems."
    )


def test_gsm8k_step_0_to_20(cli, gsm8k):
    result = cli("compare", f"{gsm8k}@0", f"{gsm8k}@20", "--json").json
    assert [result[key] for key in ("problems", "unmatched", "gained", "lost")] == [1310, 9, 246, 52]
    assert [result["difference"], result["stderr"]] == near([0.148092, 0.012531])


def test_tau_bench(cli, corpus, tmp_path):
    [row] = cli("summary", corpus / "public" / "tau-bench", "--json").json
    assert [row["success_rate"], row["stderr"], row["best_at_k"]["4"]] == near([0.326389, 0.058773, 0.521376])
    assert [row[key][k] for key in ("pass_at_k", "pass_hat_k") for k in "24"] == near(
        [0.458333, 0.611111, 0.194444, 0.138889]
    )
    trials = json.loads((corpus / "public" / "tau-bench" / "gpt-4o-airline.json").read_text())
    (tmp_path / "a.json").write_text(json.dumps([trial | {"row": i} for i, trial in enumerate(trials)]))
    assert cli("summary", tmp_path, "--group-by", "row", "--json").json[0]["stderr"] == near(0.039211)


def test_ragen_qwen(cli, corpus):
    folder = corpus / "public" / "ragen-qwen"
    [row] = cli("summary", folder, "--json").json
    assert [row["episodes"], row["success_rate"], row["mean_score"], row["mean_reward"]] == near(
        [72, 15 / 72, 0.193056, 0.193056]
    )
    authors = json.loads((folder / "summary.json").read_text())["datasets"]
    ours = {row["env"]: row["success_rate"] for row in cli("summary", folder, "--by", "env", "--json").json}
    assert ours == {env: figures["success"] for env, figures in authors.items()}
