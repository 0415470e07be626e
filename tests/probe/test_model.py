import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from itertools import count

import pytest

from rollout_core.envs.registry import load_registry
from rollout_core.formats.reading import DumpReader
from rollout_core.models.client import as_chat
from rollout_core.models.server import ModelServer
from rollout_core.probe.batch import run_probe, run_probes
from rollout_core.probe.plan import Probe
from rollout_core.probe.replay import saved_rows
from rollout_core.probe.rows import to_row
from tests.support.chat_server import REFUSED, STYLES, Hang, chat_server, completion, overflow, reasoned
from tests.support.toy_envs import SOURCE, Sound, spec_of
from tests.support.workers import without_workers  # noqa: F401

pytestmark = pytest.mark.usefixtures("without_workers")
KEY = "sk-made-up-for-this-test"
THOUGHT = "Let me think."


@pytest.fixture(autouse=True)
def made_up_key(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ROLLOUT_LENS_DATA", str(tmp_path_factory.mktemp("data")))


def total(body):
    return sum(map(int, re.findall(r"\d+", body["messages"][-1]["content"])))


def right(body, headers=None):
    return completion(str(total(body)))


def command(endpoint, *more):
    model = ["--policy", "model", "--endpoint", endpoint, "--model", "tiny"]
    return ["probe", "--envs", SOURCE, "--env", "Sound", *model, "--json", *map(str, more)]


def oracle_stand_in(probes, reply):
    """Says what the oracle said on the same turn of the same problem, without its <think> tags."""
    scripts = {
        json.dumps(as_chat(record.opening)): record.actions
        for probe in probes
        for record in run_probe(probe._replace(policy="oracle"))
    }

    def answer(body, headers):
        turn = sum(message["role"] == "assistant" for message in body["messages"])
        return reply(scripts[json.dumps(body["messages"][:2])][turn].rpartition("</think>")[2])

    return chat_server(answer)


@pytest.mark.parametrize("style", STYLES)
def test_a_perfect_reasoning_model_wins_everywhere_however_its_reasoning_comes(style):
    probes = [Probe(spec, 3, "model", 2, 42) for spec in load_registry().specs.values()]
    with oracle_stand_in(probes, lambda text: reasoned(text, style, THOUGHT)) as endpoint:
        records = list(run_probes(probes, ModelServer(endpoint, "tiny")))
    assert [record.success for record in records] == [True] * 18
    for record in records:
        turn = to_row(record)["turns"][0]
        in_action = turn["action"].startswith(f"<think>{THOUGHT}</think>")
        expected = (True, None) if record.problem.env == "Sokoban" else (False, THOUGHT)
        assert (in_action, turn["reply"]["reasoning"]) == expected


def test_native_tool_calls_are_played():
    def natively(text):
        action = json.loads(text)
        calls = [
            {"function": {"name": call["name"], "arguments": json.dumps(call["args"])}}
            for call in action.pop("tool_calls", [])
        ]
        return completion(json.dumps(action) if "answer" in action else None, tool_calls=calls)

    probes = [Probe(spec, 3, "model", 2, 42) for spec in load_registry().select("PD,CART,RETURN")]
    with oracle_stand_in(probes, natively) as endpoint:
        assert [x.success for x in run_probes(probes, ModelServer(endpoint, "tiny"))] == [True] * 6
    call = {"function": {"name": "add", "arguments": '{"a": 1}'}}
    with chat_server(lambda *request: completion(None, tool_calls=[call])) as endpoint:
        (record,) = run_probes([Probe(spec_of(Sound), 0, "model", 1, 0)], ModelServer(endpoint, "tiny"))
    assert record.actions == ['<tool_call>\n{"name": "add", "arguments": {"a": 1}}\n</tool_call>']


def test_reasoning_is_saved_shown_and_replayed(cli, tmp_path):
    with chat_server(lambda body, _: reasoned(str(total(body)), "inline", THOUGHT)) as endpoint:
        cli(*command(endpoint, "--out", tmp_path))
        shown = cli("episode", *command(endpoint)[1:-1]).out
    assert f"reasoning: {THOUGHT}" in shown
    assert next(DumpReader(next(tmp_path.iterdir())).episodes()).messages[-1].reasoning == THOUGHT
    assert cli("probe", "--envs", SOURCE, "--replay", tmp_path).status == 0


def test_sampling_and_rollouts_reach_the_server_and_cut_replies_are_counted(cli, tmp_path):
    asked, seen, lock = [], Counter(), threading.Lock()

    def answer(body, headers):
        with lock:
            asked.append(body)
            seen[total(body)] += 1
            cut = seen[total(body)] == 1 and len(seen) <= 2
        return completion(None, "length", reasoning="Hmm") if cut else right(body)

    sampling = ("--temperature", 0.7, "--max-tokens", 64, "--rollouts", 3, "--episodes", 4)
    with chat_server(answer) as endpoint:
        outcome = cli(*command(endpoint, *sampling, "--out", tmp_path))
    assert {(body["temperature"], body["max_tokens"]) for body in asked} == {(0.7, 64)}
    assert len({body["seed"] for body in asked}) == 12
    figures = [outcome.json[key] for key in ("n_episodes", "n_cut", "n_groups", "gradient_share")]
    assert figures == [12, 2, 4, 0.5]
    assert "2 episodes had a reply cut at the length limit" in outcome.err
    assert sum(episode.truncated for episode in DumpReader(next(tmp_path.iterdir())).episodes()) == 2


@pytest.mark.parametrize(("context", "dropped"), [(10**6, 0), (4096, 2)])
def test_a_server_that_drops_context_is_noticed(context, dropped):
    probes = [Probe(load_registry().one("BUNDLE"), 0, "model", 2, 42)]
    with oracle_stand_in(probes, completion) as oracle:
        answers = {x.problem.seed: x for x in run_probes(probes, ModelServer(oracle, "tiny"))}
    scripts = {x.opening[1].content: x.actions for x in answers.values()}

    def answer(body, headers):
        tokens = min(sum(len(message["content"]) for message in body["messages"]) // 4, context)
        return completion(
            scripts[body["messages"][1]["content"]][len(body["messages"]) // 2 - 1], usage=(tokens, 9)
        )

    with chat_server(answer) as endpoint:
        assert sum(x.dropped_context for x in run_probes(probes, ModelServer(endpoint, "tiny"))) == dropped


def test_requests_overlap_and_the_file_is_in_seed_order(cli, tmp_path):
    together = threading.Barrier(4, timeout=60)
    with chat_server(lambda body, _: together.wait() * 0 or right(body)) as endpoint:
        cli(*command(endpoint, "--episodes", 8, "--concurrency", 4, "--out", tmp_path))
    assert [(row["seed"], row["success"]) for row in saved_rows(tmp_path)] == [
        (n, True) for n in range(42, 50)
    ]


def test_a_failed_request_is_an_error_that_may_bias_the_rate_and_is_resumed(cli):
    with chat_server(lambda body, _: overflow(5000, 4096) if total(body) % 2 else right(body)) as endpoint:
        outcome = cli(*command(endpoint))
    errors = outcome.json["n_errors"]
    assert 0 < errors == outcome.json["rewards"].count(None) < 10
    assert (outcome.json["success_rate"], outcome.status) == (1, 0)
    assert "does not fit the model's context" in outcome.err
    assert f"lies between {100 - 10 * errors}.0% and 100.0%" in outcome.err
    asked = count()
    with chat_server(lambda body, _: next(asked) * 0 or right(body)) as endpoint:
        assert cli(*command(endpoint, "--resume", "--temperature", 1)).status == 2
        assert cli(*command(endpoint, "--resume")).json["rewards"] == [1] * 10
    assert next(asked) == errors


def test_a_silent_server_times_out():
    with chat_server(lambda *request: Hang()) as endpoint:
        (record,) = run_probes(
            [Probe(spec_of(Sound), 0, "model", 1, 0)], ModelServer(endpoint, "tiny", 1, 0.05)
        )
    assert ("timed out" in record.error, record.success) == (True, None)


def test_a_refused_key_stops_the_probe_and_is_never_shown_or_saved(cli, tmp_path):
    asked = count()

    def answer(body, headers):
        return (
            right(body) if next(asked) < 3 else (REFUSED[0], {"error": f"refused {headers['Authorization']}"})
        )

    with chat_server(answer) as endpoint:
        outcome = cli(*command(endpoint, "--episodes", 500, "--concurrency", 1, "--out", tmp_path))
    (saved,) = tmp_path.iterdir()
    assert (outcome.status, next(asked), outcome.json["n_missing"]) == (1, 4, 496)
    assert "the probe stopped, since the server refused the key" in outcome.err
    assert "refused Bearer [key]" in saved.read_text()
    assert KEY not in outcome.out + outcome.err + saved.read_text()


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_however_it_is_stopped_every_finished_episode_is_kept(cli, tmp_path, number, status):
    asked, hang = count(), Hang()
    # With two at once, the last request is sent only when all the answered ones are saved.
    with chat_server(lambda body, _: hang if next(asked) in (1, 11) else right(body)) as endpoint:
        words = command(endpoint, "--episodes", 12, "--concurrency", 2, "--out", tmp_path)
        with subprocess.Popen(
            [sys.executable, "-m", "rollout_core", *words], stderr=subprocess.PIPE, text=True
        ) as probe:
            assert all(hang.waiting.acquire(timeout=120) for _ in range(2))
            os.kill(probe.pid, number)
            said = probe.communicate(timeout=60)[1]
        (saved,) = tmp_path.iterdir()
        assert (probe.returncode, len(list(saved_rows(saved)))) == (status, 10)
        if number == signal.SIGKILL:
            saved.write_bytes(saved.read_bytes() + b'{"rollout_lens_probe":2,"env":"So')
        else:
            assert "Saved 10 of 12 episodes" in said
            assert "between 83.3% and 100.0%" in said
        reader = DumpReader(saved)
        list(reader.episodes())
        assert any("10 of its 12 episodes" in fault.cause for fault in reader.notes.faults)

        assert cli(*words, "--resume").json["rewards"] == [1] * 12
    assert next(asked) == 14
    assert [row["seed"] for row in saved_rows(tmp_path)] == list(range(42, 54))


@pytest.mark.parametrize(
    ("reply", "errors"),
    [
        ((200, {"choices": []}), 10),
        (completion("The sum is", "abort"), 10),
        (completion(None, "content_filter"), 10),
        (completion(None), 0),
    ],
)
def test_a_reply_without_a_completion_is_an_error_but_an_empty_one_is_an_answer(cli, reply, errors):
    with chat_server(lambda *request: reply) as endpoint:
        assert cli(*command(endpoint)).json["n_errors"] == errors
