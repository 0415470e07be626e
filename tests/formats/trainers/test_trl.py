import json

import pyarrow as pa
import pyarrow.parquet as pq

from rollout_core.catalog import episodes as fetching
from rollout_core.catalog.catalog import open_catalog
from rollout_core.episode import Message
from rollout_core.runs.plan import Choices
from tests.support import trainer_files as files
from tests.support.dumps import write_lines
from tests.support.loaded import TOOL_TURNS, remarks, values
from tests.support.trainer_files import question, write_parquet


def write_trl(folder, totals, **columns):
    """Two groups of four, whose advantages follow `totals`."""
    gained = files.advantages(totals[:4]) + files.advantages(totals[4:])
    rows = [
        files.trl_row(row // 4, gained[row], **{name: column[row] for name, column in columns.items()})
        for row in range(8)
    ]
    return write_parquet(folder / "completions/completions_00005.parquet", rows)


RIGHT = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
TIDY = [0.5, 0.5, 0.0, float("nan"), 0.5, None, 0.0, 0.5]
TOTALS = [1.5, 0.5, 0.0, 1.0, 0.5, 0.0, 0.0, 1.5]


def test_trl_sums_its_rewards_and_says_so(results):
    write_trl(results, TOTALS, accuracy=RIGHT, tidy=TIDY, answer=["7"] * 8, words=[3.0] * 8)
    assert values(results, "run", "step", "reward") == [("results", 5, total) for total in TOTALS]
    assert "our sum of accuracy, tidy, each" in remarks(results)
    assert "do not follow" not in remarks(results)


def test_trl_tells_a_logged_number_from_a_reward_by_the_advantages(results, monkeypatch):
    write_trl(results, TOTALS, accuracy=RIGHT, tidy=TIDY, seconds=[3.0, 9.5, 2.0, 4.0, 1.0, 8.0, 5.0, 5.0])
    assert values(results, "reward") == TOTALS
    assert "do not follow it: seconds" in remarks(results)
    monkeypatch.setattr(fetching, "_SMALL_FILE", 0)
    assert fetching.fetch_episode(open_catalog([results], Choices()), 1).reward == 0.5


def test_trl_says_when_the_trainer_had_other_weights(results):
    weighted = [right + 3 * (total - right) for right, total in zip(RIGHT, TOTALS, strict=True)]
    write_trl(results, weighted, accuracy_reward=RIGHT, format_reward=TIDY)
    assert values(results, "reward") == TOTALS
    assert "weighed the columns in another way" in remarks(results)


def test_trl_has_no_reward_where_every_function_abstains(results):
    rows = [files.trl_row(0, 0.0, accuracy_reward=None), files.trl_row(1, 0.0, accuracy_reward=1.0)]
    assert values(write_parquet(results / "completions_00001.parquet", rows), "reward") == [None, 1]


def test_trl_does_not_take_prompts_without_their_images_for_one_problem(results):
    prompt = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "How many?"}]}]
    gained = files.advantages(RIGHT[4:]) * 2
    rows = [
        files.trl_row(0, gained[row], accuracy=RIGHT[4 + row % 4]) | {"prompt": prompt} for row in range(8)
    ]
    write_parquet(results / "completions_00001.parquet", rows)
    assert values(results, "group", "problem") == [(0, None)] * 4 + [(1, None)] * 4


def test_trl_stores_messages_with_unlike_keys_as_json(results):
    def as_json(messages):
        texts = pa.array(map(json.dumps, messages), pa.json_())
        return pa.ListArray.from_arrays([0, len(messages)], texts)

    messages = files.tool_chat(0)
    columns = {
        "step": [1],
        "prompt": as_json(messages[:1]),
        "completion": as_json(messages[1:]),
        "advantage": [0.0],
    }
    results.mkdir()
    pq.write_table(pa.table(columns), results / "completions_00001.parquet")
    assert values(results, "messages", "turns") == [([Message("user", question(0)), *TOOL_TURNS], 2)]


def test_a_table_with_its_own_total_is_not_summed(results):
    write_lines(results / "mine.jsonl", [files.trl_row(0, 0.0, reward=0.5, format_reward=0.25)])
    assert values(results, "reward") == [0.5]


def test_trl_adds_no_expected_answer_to_the_reward(results):
    write_trl(results, TOTALS, accuracy=RIGHT, tidy=TIDY, ground_truth=[72.0] * 4 + [5.0] * 4)
    assert values(results, "reward") == TOTALS


def test_trl_in_a_csv_with_decimal_commas(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("step;prompt;completion;accuracy;tidy;advantage\n1;Q;A;1;0,5;0,75\n1;Q;B;0;0;-0,75\n")
    assert values(path, "reward") == [1.5, 0]
