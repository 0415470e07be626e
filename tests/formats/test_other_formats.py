import pytest

import rollout_core
from rollout_core.episode import ToolCall
from rollout_core.formats.dialects.chat import as_messages
from tests.support.dumps import chat, write_json, write_lines

CALL = {"function": {"name": "look", "arguments": '{"at": 1}'}}


@pytest.mark.parametrize(
    "row",
    [
        {"whatever": chat("Q", "A"), "reward": 1},
        {"result": {"trajectory": chat("Q", "A"), "Score": "1"}},
        {"conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}], "score": 1},
        {"question": "Q", "response": "A", "metrics": {"reward": 1}},
        {"prompt": chat("Q"), "completion": chat("Q", "A")[1:], "reward": 1},
        {"prompt": chat("Q", "A"), "reward": 1},
        {
            "m": [
                {"role": "User", "content": [{"type": "text", "text": "Q"}]},
                {"Role": "Assistant:", "Content": "A"},
            ],
            "score": 1,
        },
    ],
)
def test_the_general_reader_finds_the_chat_and_the_score(tmp_path, row):
    [episode] = rollout_core.load(write_lines(tmp_path / "a.jsonl", [row])).episodes
    assert [message[:2] for message in episode.messages] == [("user", "Q"), ("assistant", "A")]
    assert (episode.score, episode.turns) == (1, 1)


@pytest.mark.parametrize(
    "row", [{"loss": 0.3, "step": 1}, {"prompt": "Q", "answer": "4"}, {"prompt": chat("Q")}]
)
def test_logs_and_prompt_sets_are_not_dumps(tmp_path, row):
    with pytest.raises(rollout_core.LensError, match="holds no chat"):
        rollout_core.load(write_lines(tmp_path / "a.jsonl", [row] * 2))


@pytest.mark.parametrize(
    "message",
    [
        {"content": None, "tool_calls": [CALL]},
        {"content": "", "tool_calls": ['{"function": {"name": "look", "arguments": "{\\"at\\": 1}"}}']},
        {"content": [{"type": "tool_use", "name": "look", "input": {"at": 1}}]},
    ],
)
def test_tool_calls_in_each_shape(message):
    [read] = as_messages([{"role": "assistant"} | message])
    assert (read.content, read.tool_calls) == ("", (ToolCall("look", '{"at": 1}'),))


def test_an_image_tells_problems_apart_and_an_address_is_left_as_text(tmp_path):
    def row(url):
        return {"m": chat([{"type": "image_url", "image_url": {"url": url}}], "A")}

    urls = ["data:image/png;base64,AAAA", "data:image/png;base64,BBBB", "file:///picture.png"]
    first, second, third = rollout_core.load(write_lines(tmp_path / "a.jsonl", map(row, urls))).episodes
    assert first.problem != second.problem
    assert (third.messages[0].images, urls[2] in third.messages[0].content) == ((), True)


def test_a_crashed_tau_trial_belongs_to_its_task(tmp_path):
    trials = [
        {"task_id": 0, "reward": 0, "traj": [], "info": {"error": "timeout"}},
        {"task_id": 0, "reward": 1, "traj": chat("Hi", "Hello"), "info": {"task": {"instruction": "Fly"}}},
    ]
    crashed, played = rollout_core.load(write_json(tmp_path / "a.json", trials)).episodes
    assert crashed.problem == played.problem


def test_verifiers_takes_its_environment_from_the_metadata_as_it_is_now(tmp_path):
    write_lines(
        tmp_path / "results.jsonl", [{"example_id": 0, "prompt": "Q", "completion": "A", "task": "default"}]
    )
    for env in ("wordle", "search"):
        write_json(tmp_path / "metadata.json", {"env_id": env})
        assert [row["env"] for row in rollout_core.summarize(tmp_path, by="env")] == [env]
