import json
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import (
    ragen_history,
    ragen_messages,
    sample_dumps,
    verl_row,
    write_lines,
    write_old_ragen,
    write_ragen,
    write_scores,
)

IMPORTED = """
import sys
from rollout_core.cli.main import main

assert main(["inspect", sys.argv[1]]) == 0
print(*{name.partition(".")[0] for name in sys.modules})
"""


@pytest.fixture(scope="module")
def ragen(tmp_path_factory):
    """The second episode earns a positive reward and still fails."""
    rewards = [[-0.1, 10.9], [0.2], [-0.1, -0.1, -0.1], [10.9]]
    columns = {
        "group_ids": [0, 0, 1, 1],
        "messages_list": [ragen_messages(row // 2, turns) for row, turns in enumerate(rewards)],
        "history": [ragen_history(row // 2, turns) for row, turns in enumerate(rewards)],
        "metrics": [{"Box/success": success} for success in (1.0, 0.0, 0.0, 1.0)],
    }
    recorded = {"success": 0.5, "pass@2": 1.0, "num_actions": 1.75, "action_is_valid": 0.9}
    metrics = {f"Box/{name}": value for name, value in recorded.items()}
    metrics |= {"Box/non-zero/success": 1.0, "Box/non-zero/num_actions": 7.0, "response_length": 41.5}
    return write_ragen(tmp_path_factory.mktemp("ragen") / "val.pkl", columns, [*map(sum, rewards)], metrics)


def printed_episodes(outcome):
    return [int(index) for index in re.findall(r"^Episode (\d+):", outcome.out, re.MULTILINE)]


def test_the_summary_has_our_figures_and_the_recorded_ones(cli, ragen):
    outcome = cli("inspect", "--path", ragen, "--summary")
    text = " ".join(outcome.out.split())
    for part in (
        "Success: 50.0% (2 of 4)",
        "Mean reward: 5.400",
        "Mean turns: 1.750 (from 1 to 3)",
        "Success is recorded in each episode's success field.",
        "env success pass@2 actions valid actions",
        "Box 50.0% 100.0% 1.750 90.0%",
        "41.50 tokens",
    ):
        assert part in text
    assert "non-zero" not in text
    assert printed_episodes(outcome) == []


@pytest.mark.parametrize(
    ("flags", "indexes"),
    [
        ("", [0, 1, 2]),
        ("--n 1", [0]),
        ("--idx 0", [0]),
        ("--idx 3", [3]),
        ("--success_only", [0, 3]),
        ("--fail_only", [1, 2]),
        ("--fail_only --n 1", [1]),
        ("--success_only --success reward>0", [0, 1, 3]),
    ],
)
def test_flags_choose_episodes(cli, ragen, flags, indexes):
    assert printed_episodes(cli("inspect", ragen, *flags.split())) == indexes


@pytest.mark.parametrize(
    "flags", ["--idx 4", "--idx -1", "--n x", "--success_only --fail_only", "--path other"]
)
def test_wrong_flags_print_nothing(cli, ragen, flags):
    outcome = cli("inspect", ragen, *flags.split())
    assert (outcome.status, outcome.out) == (2, "")


def test_an_episode_has_its_last_reward_and_final_state(cli, ragen):
    text = cli("inspect", ragen, "--idx", 0).out
    assert "Episode 0: success, reward 10.80, 2 turns, Box" in text
    assert "Turn rewards: −0.100, 10.90" in text
    assert "[assistant, turn 2, reward 10.90, actions [1]]" in text
    assert "[final state]\n    board 0.end" in text


def test_unknown_success_is_neither_failure_nor_the_recorded_rate(cli, tmp_path):
    path = write_old_ragen(tmp_path / "tied.pkl", [0.5] * 4, {"Box/success": 0.25})
    outcome = cli("inspect", path, "--fail_only")
    assert "unknown for each episode; the rate that the trainer recorded is Box 25.0%" in outcome.out
    assert "Success is unknown for 4 episodes" in outcome.out
    assert printed_episodes(outcome) == []


def test_means_say_what_they_leave_out(cli, tmp_path):
    path = write_scores(tmp_path / "1.jsonl", [1, 0, 1, None])
    path.write_text(path.read_text() + '{"input": "cut')
    outcome = cli("inspect", path, "--summary")
    assert "66.7% (2 of 3; unknown for 1 more)" in outcome.out
    assert "0.667, over the 3 where it is known" in outcome.out
    assert "Rows skipped: 1" in outcome.out
    assert "cut short" in outcome.err


def test_a_folder_gives_each_dump_and_says_when_steps_are_pooled(cli, tmp_path):
    write_scores(tmp_path / "a" / "20.jsonl", [1, 0, 0, 0])
    write_lines(tmp_path / "b" / "all.jsonl", [verl_row(0, 1, step=5), verl_row(0, 0, step=10)])
    first, second = cli("inspect", tmp_path, "--summary").out.split("b/all.jsonl")
    assert "25.0% (1 of 4)" in first
    assert "5 to 10, all 2 pooled" in second


def test_text_is_cut_at_max_len_and_escape_codes_stay_text(cli, tmp_path):
    row = verl_row(0, 1, data_source="\x1b[31m") | {"output": "\x1b[2J[bold]\rEpisode 9:" + "x" * 600}
    path = write_lines(tmp_path / "\x1b[1m.jsonl", [row])
    text = cli("inspect", path, "--max_len", 10).out
    assert "\\x1b[2J[bold]… (611 more characters)" in text
    assert "\x1b" not in text
    assert "\\rEpisode 9:" + "x" * 600 + "\n" in cli("inspect", path, "--max_len", 0).out


def test_a_tokenizer_turns_ids_into_text(cli, tmp_path):
    from tokenizers import Tokenizer, models

    Tokenizer(models.WordLevel({"?": 0, "forty": 1, "two": 2}, "?")).save(str(tmp_path / "tokenizer.json"))
    tensors = {"responses": np.array([[1, 2]]), "response_mask": np.ones((1, 2), np.int64)}
    path = write_dataproto(tmp_path / "batch.dp", tensors, {"acc": [1]}, {})
    assert "--tokenizer" in cli("inspect", path).err
    assert "forty two" in cli("inspect", path, "--tokenizer", tmp_path).out


def test_every_format_is_inspected_without_a_heavy_library(tmp_path):
    dumps = sample_dumps(tmp_path)
    done = subprocess.run([sys.executable, "-c", IMPORTED, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f": {name}, " in done.stdout for name in dumps)
    imported = set(done.stdout.splitlines()[-1].split())
    assert "numpy" in imported
    assert not imported & {"pandas", "duckdb", "scipy", "pyarrow", "streamlit", "torch", "tokenizers"}


def test_successes_match_the_live_environments(cli, corpus):
    truths = json.loads((corpus / "ragen" / "truth.json").read_text())
    assert len(truths) > 10
    for name, truth in truths.items():
        outcome = cli("inspect", corpus / "ragen" / name, "--success_only", "--n", 999, "--max_len", 1)
        assert f"({sum(truth['success'])} of {truth['episodes']})" in outcome.out, name
        assert printed_episodes(outcome) == [row for row, won in enumerate(truth["success"]) if won], name


def test_the_summary_alone_is_the_one_above_the_episodes(cli, ragen):
    assert cli("inspect", ragen).out.startswith(cli("inspect", ragen, "--summary").out)
