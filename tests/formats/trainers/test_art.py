import json

import rollout_core
from rollout_core.episode import TokenValues
from tests.support import trainer_files as files
from tests.support.dumps import chat, write_lines
from tests.support.loaded import TOOL_TURNS, read, remarks, values
from tests.support.trainer_files import ANSWER, question, write_parquet


def write_art(folder, *trajectories, split="train", group_json="{}"):
    rows = [files.art_table_row(0, number, item, group_json) for number, item in enumerate(trajectories)]
    return write_parquet(folder / f".art/sums/models/agent/trajectories/{split}/0012.parquet", rows)


def test_art_runs_lie_in_a_hidden_folder(results):
    write_art(results, files.art_trajectory(0, 0.7, metrics={"correct": True}))
    write_art(
        results, files.art_trajectory(0, 0), split="val", group_json=json.dumps({"exceptions": [{}, {}]})
    )
    assert values(results, "run", "step", "reward", "success") == [
        ("sums/agent/train", 12, 0.7, True),
        ("sums/agent/val", 12, 0, False),
    ]
    assert "2 rollouts that raised an exception" in remarks(results)


def test_art_counts_a_migrated_file_once_and_warns_of_yaml(results):
    path = write_art(results, files.art_trajectory(0, 1))
    write_lines(path.with_suffix(".jsonl"), [{"trajectories": [files.art_trajectory(0, 1)]}])
    path.with_name("0001.yaml").write_text("- trajectories: []\n")
    dump = rollout_core.load(results)
    assert len(dump.episodes) == 1
    assert ["0001.yaml: ART's YAML is not read" in warning for warning in dump.warnings] == [True]


def test_art_counts_choices_as_turns_in_every_history(results):
    logprobs = {"content": [{"token": "An", "logprob": -0.5}]}
    first = [*chat("An example?", "So.", question(0)), files.choice(ANSWER, logprobs=logprobs)]
    more = [{"messages_and_choices": [*chat("Sum up."), files.choice("In sh", "length")]}]
    write_art(results, files.art_trajectory(0, 1, messages_and_choices=first, additional_histories=more))
    (episode,) = read(results)
    assert (episode.turns, episode.truncated, episode.messages[-1].content) == (2, True, "In sh")
    assert episode.tokens == TokenValues({"logprobs": [-0.5]}, texts=["An"])


def test_art_exchanges_and_the_first_table_layout(results):
    whole = files.tool_chat(0)
    calls = [
        {
            "start_time": at,
            "request": {"messages": whole[:at]},
            "response": {"choices": [{"message": whole[at]}]},
        }
        for at in (3, 1)
    ]
    write_art(results, {"reward": 1, "exchanges": {"chat_completions": calls}})
    flat = [message | {"tool_calls": json.dumps(message.get("tool_calls", []))} for message in whole]
    old = {"group_index": 0, "reward": 1.0, "metrics": "{}", "metadata": None, "tools": None, "logs": None}
    write_parquet(results / "trajectories/train/0001.parquet", [old | {"messages": flat}])
    assert [(episode.messages[1:], episode.turns) for episode in read(results)] == [(TOOL_TURNS, 2)] * 2
