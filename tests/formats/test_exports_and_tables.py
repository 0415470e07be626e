"""Our own exports read back, and tables of other people's making."""

import json
import pickle
import shutil

import numpy as np
import pytest

import rollout_core
from rollout_core.containers import json_document
from rollout_core.dataproto import Opaque
from rollout_core.dump import episode_record
from rollout_core.formats.secrets import without_secrets
from tests.formats.samples.released import write_ragen_pickle
from tests.formats.samples.tables import ROWS, write_csv, write_wandb_table
from tests.support.dumps import chat, verl_row, write_lines

ENDINGS = ["jsonl", "csv", "parquet"]
BY_NUMBER = {"0": 1, "1": 0, "2": 1}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "results"
    write_ragen_pickle(folder / "ragen" / "step_3")
    for step in (1, 2):
        rows = [verl_row(n // 2, n % 2, data_source="=sums", gts="-7") for n in range(4)]
        rows[0] |= {"error": "-9: killed", "finish_reason": "length", "output": f"two\nlines, é {step}"}
        write_lines(folder / "verl" / "val" / f"{step}.jsonl", rows)
    return folder


def records(path):
    dump = rollout_core.load(path)
    assert dump.warnings == []
    found = [
        episode_record(episode) | {"dump": None, "index": None, "success_source": None}
        for episode in dump.episodes
    ]
    return sorted(found, key=lambda record: (record["run"], record["step"], record["key"]))


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_export_gives_its_runs_back_and_is_not_counted_beside_them(results, tmp_path, cli, ending):
    export = tmp_path / "away" / f"all.{ending}"
    export.parent.mkdir()
    assert cli("export", results, "-o", export).status == 0
    assert records(export) == records(export.parent) == records(results)
    beside = shutil.copytree(results, tmp_path / "renamed")
    shutil.copy(export, beside / "verl" / "val")
    assert records(beside) == records(results)


def test_an_export_of_the_first_release_has_no_keys(results, tmp_path, cli):
    rows = [json.loads(line) for line in cli("export", results / "verl").out.splitlines()]
    export = write_lines(tmp_path / "old.jsonl", [dict(list(row.items())[:16]) for row in rows])
    assert [(e.run, e.step, e.error) for e in rollout_core.load(export).episodes if e.truncated] == [
        ("val", step, "-9: killed") for step in (1, 2)
    ]
    beside = shutil.copytree(results, tmp_path / "results")
    shutil.copy(export, beside / "verl" / "val")
    assert records(beside) == records(results)


def test_groups_of_a_checkpoints_shards_stay_apart_in_an_export(tmp_path, cli):
    for shard in range(2):
        write_lines(tmp_path / "run" / f"step_1/rank{shard}.jsonl", [verl_row(shard, 1, uid="g")] * 2)
    cli("export", tmp_path / "run", "-o", tmp_path / "a.csv")
    first, second, third, _ = (episode.group for episode in rollout_core.load(tmp_path / "a.csv").episodes)
    assert first == second != third


@pytest.mark.parametrize("ending", ENDINGS)
def test_pairs_and_prompts_are_no_episodes_and_may_be_written_again(tmp_path, cli, ending):
    write_lines(
        tmp_path / "1.jsonl", [verl_row(0, score) | {"output": f"It is {score}."} for score in (0, 1)]
    )
    for shape in ("pairs", "prompts") * 2:
        assert cli("export", tmp_path, "--as", shape, "-o", tmp_path / f"{shape}.{ending}").status == 0
    assert len(records(tmp_path)) == 2


def steps_and_successes(path):
    return [(e.run.rpartition("ab12cd34/")[2], e.step, e.success) for e in rollout_core.load(path).episodes]


def test_verls_growing_wandb_table_counts_each_step_once(tmp_path):
    cells = {"input_1": "user\nQ1\nassistant\n", "output_1": "A", "score_1": 1}
    cells |= {"input_2": "user\nQ2\nassistant\n", "output_2": "B", "score_2": 0}
    for count in (1, 2):
        rows = [{"step": 10 * n, **cells} for n in range(count)]
        write_wandb_table(tmp_path, f"val/generations_{count}_{count:020x}", rows)
    assert steps_and_successes(tmp_path) == [
        ("val/generations", step, success) for step in (0, 10) for success in (True, False)
    ]


def test_wandb_tables_without_steps_are_not_pooled_and_runs_are_not_copies(tmp_path):
    for counter in (8, 17):
        write_wandb_table(tmp_path / "a", f"t_{counter}_{counter:020x}", ROWS[:1])
    write_wandb_table(tmp_path / "a", f"loss_3_{3:020x}", [{"step": 1, "loss": 0.5}])
    assert sorted(steps_and_successes(tmp_path / "a")) == [("t_17", None, True), ("t_8", None, True)]
    for run in ("run-1", "run-2"):
        write_wandb_table(tmp_path / "b", f"t_0_{0:020x}", [ROWS[0] | {"step": 0}], run)
    assert [episode.run for episode in rollout_core.load(tmp_path / "b").episodes] == [
        "wandb/run-1/t",
        "wandb/run-2/t",
    ]


def test_a_large_wandb_table_is_streamed_to_the_same_episodes(tmp_path, monkeypatch):
    rows = [{f"c{n}": n for n in range(25)} | row for row in ROWS * 10]
    small = records(write_wandb_table(tmp_path / "small", "t", rows))
    monkeypatch.setattr(json_document, "LARGEST_PARSED_AT_ONCE", 100)
    monkeypatch.setattr(json_document, "BLOCK", 100)
    assert records(write_wandb_table(tmp_path / "large", "t", rows)) == small
    assert len(small) == 30


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_a_csv_with_chats_in_a_cell_and_a_title_above(tmp_path, separator, spell):
    rows = [{"": n, "Messages": spell(chat(f"Q{n}", "it's; so")), " Score": n} for n in range(2)]
    path = write_csv(tmp_path / "a.csv", rows, delimiter=separator)
    path.write_bytes(b"\xef\xbb\xbfResults of run 3\r\n\r\n" + path.read_bytes() + b"\r\n")
    assert [
        (r["success"], r["messages"][1]["content"]) for r in sorted(records(path), key=lambda r: r["score"])
    ] == [
        (False, "it's; so"),
        (True, "it's; so"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        'step,prompt,response,reward,acc\n"1,200","Q, then","A",0.25,1.0\n',
        'step, prompt, response, reward, acc\n1200, "Q, then", A, 0.25, 1\n',
        "step;prompt;response;reward;acc\n1\u202f200;Q, then;A;0,25;1,0\n",
    ],
)
def test_numbers_and_spaces_as_spreadsheets_and_people_write_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    (found,) = records(tmp_path)
    assert (found["step"], found["reward"], found["success"]) == (1200, 0.25, True)
    assert [message["content"] for message in found["messages"]] == ["Q, then", "A"]


def test_an_ambiguous_cell_is_reported(tmp_path):
    (tmp_path / "a.csv").write_text("step;prompt;response;reward\n1.200;Q;A;1,250\n")
    assert rollout_core.load(tmp_path).warnings == [
        "a.csv: step is unknown in 1 row: '1.200' is not a number",
        "a.csv: reward is unknown in 1 row: '1,250' is not a number",
    ]


def test_secrets_are_hidden_at_any_depth_and_nothing_else_is():
    kept = {
        "token": "the",
        "secret_word": "crane",
        "key": "k",
        "max_tokens": 5,
        "api_key": None,
        "url": "http://h/v1",
    }
    row = {
        "llm": [{"OPENAI_API_KEY": "sk-1", "headers": {"Authorization": "Bearer sk-2"}}],
        "env": {"HF_TOKEN": "sk-3", "aws_secret_access_key": "sk-4", "base_url": "https://me:sk-5@host/v1"},
        "metadata": json.dumps({"apiKey": 'sk-"6', "model": "m"}),
        "pickled": Opaque("Settings", (), {"api_key": "sk-7"}),
        "kept": kept,
    }
    row["again"] = [row["env"], row["env"]]
    shown = without_secrets(row)
    assert "sk-" not in repr(shown)
    assert (shown["kept"], json.loads(shown["metadata"])["model"]) == (kept, "m")
    assert row["env"]["HF_TOKEN"] == "sk-3"


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_an_sft_export_is_not_counted_beside_its_dumps(tmp_path, cli, ending):
    rows = [verl_row(n, n % 2, output=f"Let me think about this step by step. It is {n}.") for n in range(4)]
    dump, export = write_lines(tmp_path / "1.jsonl", rows), tmp_path / f"sft.{ending}"
    cli("export", dump, "--as", "sft", "--outcome", "success", "-o", export)
    loaded = rollout_core.load(tmp_path)
    assert (len(loaded.episodes), loaded.warnings) == (4, [])
    assert len(rollout_core.load(export).episodes) == 2


def test_bare_chats_that_agree_only_in_short_answers_are_episodes(tmp_path):
    write_lines(tmp_path / "1.jsonl", [verl_row(0, 1, output="B")])
    write_lines(tmp_path / "chats.jsonl", [{"messages": chat("Question 0?", "B")}])
    assert len(rollout_core.load(tmp_path).episodes) == 2


@pytest.mark.parametrize(
    "objects",
    [
        [{"input": ["Q", "Q", "R"], "output": ["A", "B", "C"], "score": [1, 0, 1]}],
        [{"messages": {"0": chat("Q", "A"), "1": chat("Q", "B"), "2": chat("R", "C")}, "reward": BY_NUMBER}],
        [{"prompt": {"0": "Q", "1": "Q", "2": "R"}, "response": dict(enumerate("ABC")), "reward": BY_NUMBER}],
        [
            {"prompt": "Q", "response": ["A", "B"], "reward": [1, 0], "step": 1},
            {"prompt": "R", "response": ["C"], "reward": [1], "step": 1},
        ],
    ],
    ids=["columns", "chats from pandas", "pandas", "a group on each line"],
)
def test_parallel_lists_are_episodes_and_no_sum(tmp_path, objects):
    episodes = rollout_core.load(write_lines(tmp_path / "a.json", objects)).episodes
    found = [(*(message.content for message in episode.messages), episode.reward) for episode in episodes]
    assert found == [("Q", "A", 1), ("Q", "B", 0), ("R", "C", 1)]


def test_a_chat_that_went_from_parquet_through_pandas_to_csv(tmp_path):
    cell = str(np.array(chat("A question that is long enough to wrap?", "An answer.")))
    (episode,) = rollout_core.load(write_csv(tmp_path / "a.csv", [{"messages": cell}])).episodes
    assert episode.messages[1].content == "An answer."


def test_a_pickled_section_may_have_numbers_for_keys(tmp_path):
    rows = [{"prompt": "Q", "response": "A", "info": {1: "first", "reward": 0.5}}]
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(rows))
    assert rollout_core.load(tmp_path).episodes[0].reward == 0.5
