import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import rollout_core
from rollout_core.analysis.readable import readable_episodes
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from tests.support.dumps import chat, verl_row, write_lines
from tests.support.tokens import write_id_dump, write_tokenizer

# For each problem, its scores at steps 1 and 2: never solved, learned, always solved, and mixed.
SCORES = [([0, 0], [0, 0]), ([0, 0], [1, 1]), ([1, 1], [1, 1]), ([0, 1], [1, 0])]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    for split, step in (("train", 1), ("train", 2), ("val", 2)):
        rows = [
            verl_row(p, score, output=f"Try {n} at {p}.", gts=str(p), data_source="sums", extra={"level": p})
            for p, scores in enumerate(SCORES)
            for n, score in enumerate(scores[step - 1])
        ]
        write_lines(folder / "ppo" / split / f"{step}.jsonl", rows)
    return folder


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--run", "*/train", "--step", "1", "--outcome", "success"], [4, 5, 7]),
        (["--split", "val", "--env", "sums", "--search", r"TRY 1 at [12]", "--regex", "-i"], [3, 5]),
        (["--split", "val", "--where", "level >= 2", "--where", "reward > 0", "--sort=-level"], [6, 4, 5]),
        (["--split", "train", "--fate", "learned", "--where", "step >= 2"], [2, 3]),
    ],
)
def test_filters(cli, folder, flags, expected):
    assert [row["index"] for row in rows(cli("export", folder, *flags))] == expected


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--run", "ppo/trian"], "try ppo/train"),
        (["--step", "3"], "no checkpoint at step 3"),
        (["--where", "levle > 1"], "levle"),
        (["--split", "test"], "split test"),
        (["--regex"], "go with --search"),
    ],
)
def test_a_wrong_filter_writes_nothing(cli, folder, flags, cause):
    outcome = cli("export", folder, *flags)
    assert (outcome.status, outcome.out, cause in outcome.err) == (2, "", True)


def test_search_takes_a_split(cli, folder):
    found = cli("search", "at 3", folder, "--split", "val", "--json").json
    assert [(row["run"], row["matches"]) for row in found] == [("ppo/val", 2)]


def test_sft_has_only_messages_and_warns_of_validation_episodes(cli, folder):
    outcome = cli("export", folder, "--as", "sft", "--outcome", "success")
    assert rows(outcome)[0] == {"messages": chat("Question 2?", "Try 0 at 2.")}
    assert "5 episodes from validation or test runs (ppo/val)" in outcome.err
    assert "validation" not in cli("export", folder, "--as", "sft", "--split", "train").err
    assert "validation" not in cli("export", folder).err


def test_pairs_come_from_within_a_group(cli, folder):
    outcome = cli("export", folder, "--as", "pairs", "--split", "train")
    one, other = (chat("", f"Try {n} at 3.")[1:] for n in (0, 1))
    assert rows(outcome) == [
        {"prompt": chat("Question 3?"), "chosen": other, "rejected": one},
        {"prompt": chat("Question 3?"), "chosen": one, "rejected": other},
    ]
    assert "did better than another: 6" in outcome.err


def test_an_error_is_never_the_rejected_episode(cli, tmp_path):
    group = [verl_row(0, 1, output="Good."), verl_row(0, 0, output="", error="timeout")]
    outcome = cli("export", write_lines(tmp_path / "a.jsonl", group), "--as", "pairs")
    assert (rows(outcome), "no row is left" in outcome.err) == ([], True)


def test_only_the_first_of_several_chats_is_trained_on(cli, tmp_path):
    messages = [
        *chat("Go.", "Done."),
        {"role": "note", "content": "A new chat begins."},
        *chat("Again.", "No."),
    ]
    outcome = cli("export", write_lines(tmp_path / "a.jsonl", [{"messages": messages}]), "--as", "sft")
    assert (rows(outcome), "several chats" in outcome.err) == ([{"messages": messages[:2]}], True)


def test_prompts_are_one_row_for_each_problem_as_verl_takes_them(cli, folder, tmp_path):
    cli("export", folder, "--as", "prompts", "--split", "train", "-o", tmp_path / "train")
    table = pq.read_table(tmp_path / "train").to_pylist()
    assert [row["extra_info"]["index"] for row in table] == [0, 1, 2, 3]
    assert table[3] | {"extra_info": None} == {
        "data_source": "sums",
        "prompt": chat("Question 3?"),
        "reward_model": {"style": "rule", "ground_truth": "3"},
        "extra_info": None,
    }


def test_tool_calls_and_reasoning_reach_the_training_data(cli, tmp_path):
    call = {"type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    messages = [
        *chat("Add."),
        {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "content": "2"},
        {"role": "assistant", "content": "Two."},
    ]
    path = write_lines(tmp_path / "in" / "a.jsonl", [{"messages": messages}])
    assert rows(cli("export", path, "--as", "sft")) == [{"messages": messages}]
    cli("export", path, "--as", "sft", "-o", tmp_path / "sft.parquet")
    assert pq.read_table(tmp_path / "sft.parquet").to_pylist()[0]["messages"][1] == messages[1]


def test_responses_held_as_ids_are_decoded_or_left_out(cli, tmp_path):
    dump = write_id_dump(tmp_path / "a.pkl")
    outcome = cli("export", dump, "--as", "sft")
    assert (rows(outcome), "--tokenizer" in outcome.err) == ([], True)
    decoded = rows(cli("export", dump, "--as", "sft", "--tokenizer", write_tokenizer(tmp_path / "bytes")))
    assert decoded[1] == {"messages": chat("Hi?", "no")}


def test_episodes_come_in_the_order_asked_for(folder):
    catalog = open_catalog([folder], Choices())
    for ids in ([], [20, 3, 3, *range(8, 16), 1, 17], range(24)):
        found = [episode.key for episode, _ in readable_episodes(catalog, np.array(ids, dtype=np.int64))]
        assert found == catalog.keys_of(ids)


def test_a_frame_has_length_and_can_spread_fields(cli, folder):
    dump = rollout_core.load(folder / "ppo" / "val")
    frame = dump.to_pandas(fields=True)
    assert frame["length"].tolist() == [11] * 8
    assert frame["extra.level"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert "extra.level" not in dump.to_pandas()
    assert frame["key"].tolist() == [row["key"] for row in rows(cli("export", folder, "--split", "val"))]
    assert "Try 0 at 0." in dump.episodes[0]._repr_html_()


def test_a_search_says_when_it_misses_responses_held_as_ids(cli, tmp_path):
    dump = write_id_dump(tmp_path / "a.pkl", raw_prompt=[chat("Hi?")] * 2)
    assert "in 2 episodes only the prompt" in cli("search", "ok", dump).err
    assert "in 2 episodes only the prompt" in cli("export", dump, "--search", "ok").err
    outcome = cli("export", dump, "--search", "ok", "--tokenizer", write_tokenizer(tmp_path / "bytes"))
    assert ([row["index"] for row in rows(outcome)], outcome.err) == ([0], "")


def test_prompts_in_a_file_named_as_json_are_json(cli, folder, tmp_path):
    cli("export", folder, "--as", "prompts", "-o", tmp_path / "prompts.json")
    assert json.loads((tmp_path / "prompts.json").read_bytes().splitlines()[0])["data_source"] == "sums"
