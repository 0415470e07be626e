"""Inspect's logs: its grades and scorers, unfinished logs, and one that Inspect itself writes."""

import base64
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

import rollout_core
from rollout_core.catalog.catalog import open_catalog
from rollout_core.episode import Image, ToolCall
from rollout_core.runs.plan import Choices
from tests.support.harness_files import PIXEL, inspect_header, inspect_sample, write_inspect_log, write_zip


def load(folder, samples, header=None, name="log.eval", **choices):
    write_inspect_log(folder / name, samples, header)
    return rollout_core.load(folder, **choices)


def remarks(folder):
    return " ".join(
        remark for dump in open_catalog([folder], Choices()).dumps for remark in dump.info.remarks
    )


@pytest.mark.parametrize(
    ("values", "rewards", "successes"),
    [
        (["C", "P", "I", "N"], [1, 0.5, 0, 0], [True, False, False, False]),
        ([True, False, "yes", "No"], [1, 0, 1, 0], [True, False, True, False]),
        (["C", 0, 1.0], [1, 0, 1], [True, False, True]),
        ([1, 0.25, 0], [1, 0.25, 0], [None] * 3),
        ([{"why": "text", "right": "C"}, {"why": "text", "right": "I"}], [1, 0], [True, False]),
    ],
)
def test_every_kind_of_score_is_a_number(tmp_path, values, rewards, successes):
    dump = load(tmp_path, [inspect_sample(number, value=value) for number, value in enumerate(values)])
    assert [episode.reward for episode in dump.episodes] == rewards
    assert [episode.success for episode in dump.episodes] == successes
    assert dump.warnings == []


def test_the_headline_scorer_is_used_and_named_and_the_others_can_judge(tmp_path):
    scores = {"style": {"value": "I"}, "rubric": {"value": {"tone": 0.5, "facts": "C"}}}
    samples = [inspect_sample(1, scores=scores), inspect_sample(2, scores={"style": {"value": "C"}})]
    header = inspect_header(samples, results={"headline": {"scorer": "rubric", "score": "facts"}})
    assert [episode.reward for episode in load(tmp_path, samples, header).episodes] == [1, None]
    assert "scorer rubric.facts. Others are fields: scorer.style, scorer.rubric.tone" in remarks(tmp_path)
    assert [e.success for e in rollout_core.load(tmp_path, success="scorer.style").episodes] == [False, True]


def test_an_error_is_no_failure_and_a_limit_is_no_error(tmp_path):
    cut = {"choices": [{"message": {"role": "assistant", "content": "So"}, "stop_reason": "max_tokens"}]}
    samples = [
        inspect_sample(1, scores=None, messages=[], output={}, error={"message": "sandbox died"}),
        inspect_sample(2, value="I", limit={"type": "message", "limit": 4}),
        inspect_sample(3, value="I", output=cut),
        inspect_sample(4),
    ]
    episodes = load(tmp_path, samples).episodes
    assert [(e.success, e.error, e.truncated) for e in episodes] == [
        (None, "sandbox died", None),
        (False, None, True),
        (False, None, True),
        (True, None, False),
    ]
    assert [message.content for message in episodes[0].messages] == ["Question 1?"]


def test_the_transcript_has_reasoning_calls_failures_images_and_tokens(tmp_path):
    picture = [{"type": "image", "image": "attachment://a1"}, {"type": "audio", "audio": "attachment://a1"}]
    thought = [{"type": "reasoning", "reasoning": "Add them."}, {"type": "text", "text": "attachment://b2"}]
    call = {"id": "c", "function": "add", "arguments": {"x": 2}}
    messages = [
        {"role": "user", "content": picture},
        {"role": "assistant", "content": thought, "tool_calls": [call]},
        {"role": "tool", "content": "", "function": "add", "error": {"type": "timeout", "message": "slow"}},
    ]
    stored = {"a1": f"data:image/png;base64,{PIXEL}", "b2": "A long text."}
    output = {"choices": [{"logprobs": {"content": [{"token": "A", "logprob": -0.5}]}}]}
    (episode,) = load(
        tmp_path, [inspect_sample(1, messages=messages, attachments=stored, output=output)]
    ).episodes
    asked, reply, result = episode.messages
    assert (asked.content, asked.images) == ("[audio]", (Image(base64.b64decode(PIXEL)),))
    assert (reply.reasoning, reply.content) == ("Add them.", "A long text.")
    assert reply.tool_calls == (ToolCall("add", '{"x": 2}'),)
    assert result.content == "Error (timeout): slow"
    assert (episode.tokens.texts, episode.tokens.values) == (["A"], {"logprobs": [-0.5]})
    assert "grader" not in repr(episode)


def test_a_tool_that_the_provider_ran_has_its_result(tmp_path):
    search = {"type": "tool_use", "name": "search", "arguments": "sums", "result": "Found."}
    (episode,) = load(
        tmp_path, [inspect_sample(1, messages=[{"role": "assistant", "content": [search]}])]
    ).episodes
    assert episode.messages[0].tool_calls == (ToolCall("search", "sums"),)
    assert episode.messages[1][:2] == ("tool", "Found.")


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
@pytest.mark.parametrize(("status", "words"), [("started", "still running"), ("cancelled", "was cancelled")])
def test_an_unfinished_log_opens_with_a_warning_and_keeps_its_keys(tmp_path, name, status, words):
    samples = [inspect_sample(problem) for problem in (10, 2, 1)]
    early = load(tmp_path, samples[:2], inspect_header(samples, status=status), name)
    (warning,) = early.warnings
    assert words in warning
    assert "2 of 3 samples" in warning
    keys = {episode.fields["id"]: episode.key for episode in early.episodes}
    rescored = [sample | {"scores": {"other": {"value": "I"}}} for sample in samples]
    assert (
        keys.items() < {e.fields["id"]: e.key for e in load(tmp_path, rescored, name=name).episodes}.items()
    )


def test_samples_in_a_layout_that_is_not_read_are_reported(tmp_path):
    members = {"header.json": inspect_header([]), "samples/1_epoch_1.json": inspect_sample(1)}
    write_zip(tmp_path / "log.eval", members | {"samples/2_epoch_1/sample.json": {}}, 8)
    assert "skipped 1 sample stored in chunks" in rollout_core.load(tmp_path).warnings[0]


def test_a_run_is_a_task_and_a_model_and_a_rerun_stays_apart(tmp_path):
    samples = [inspect_sample(1)]
    logs = {"a": ("sums", "big"), "b": ("sums", "small"), "c": ("sums", "small"), "d": ("words", "big")}
    for name, (task, model) in logs.items():
        write_inspect_log(tmp_path / f"{name}.eval", samples, inspect_header(samples, task, model))
    write_inspect_log(tmp_path / "a.shards/0/worker.eval", samples)
    problems = {episode.run: episode.problem for episode in rollout_core.load(tmp_path).episodes}
    assert set(problems) == {"sums/big", "sums/small/b", "sums/small/c", "words/big"}
    assert problems["sums/big"] == problems["sums/small/b"] != problems["words/big"]


@pytest.mark.skipif(not importlib.util.find_spec("inspect_ai"), reason="inspect-ai is not installed")
def test_a_log_that_inspect_itself_writes(tmp_path):
    script = Path(__file__).parents[1] / "support/inspect_evaluation.py"
    own_folders = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    subprocess.run([sys.executable, "-P", script], cwd=tmp_path, env=os.environ | own_folders, check=True)
    dump = rollout_core.load(tmp_path / "logs")
    assert dump.warnings == []
    assert [(e.fields["id"], e.fields["epoch"], e.success, e.expected) for e in dump.episodes] == [
        ("broken", 1, None, "0"),
        ("right", 1, True, "5"),
        ("wrong", 1, False, "9"),
        ("broken", 2, True, "0"),
        ("right", 2, True, "5"),
        ("wrong", 2, False, "9"),
    ]
    broken, right = dump.episodes[:2]
    assert "the sandbox is gone" in broken.error
    assert (right.run, right.step, right.turns) == ("sums/mockllm/model", None, 2)
    assert [message.role for message in right.messages] == ["user", "assistant", "tool", "assistant"]
    assert right.messages[0].images == (Image(base64.b64decode(PIXEL)),)
    assert right.messages[1].reasoning == "The tool can add."
    assert right.messages[1].tool_calls == (ToolCall("add", '{"x": 2, "y": 3}'),)
    assert right.fields["scorer"] == {"match": 1, "includes": 1}
    assert "own figure for match is 0.667" in remarks(tmp_path / "logs")
    assert "0.600" in remarks(tmp_path / "logs")
    running = rollout_core.load(tmp_path / "running")
    assert set() < {e.key for e in running.episodes} < {e.key for e in dump.episodes}
    (warning,) = running.warnings
    assert f"still running, or was killed: it holds {len(running.episodes)} of 6 samples" in warning
    as_json = rollout_core.load(tmp_path / "converted")
    assert {e.key: (e.messages, e.reward) for e in as_json.episodes} == {
        e.key: (e.messages, e.reward) for e in dump.episodes
    }
    assert len(open_catalog([tmp_path / "logs", tmp_path / "converted"], Choices())) == 6
