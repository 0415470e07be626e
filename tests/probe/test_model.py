import json
import re
import threading
from collections import Counter
from random import Random

import pytest

from rollout_core.episode import Message
from rollout_core.probe.batch import Probe, run_probe
from rollout_core.probe.model import ModelPolicy, Server
from tests.support.chat_server import chat_server, completion
from tests.support.toy_envs import SOURCE, Sound, spec_of

KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def made_up_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def total(body):
    return sum(map(int, re.findall(r"\d+", body["messages"][-1]["content"])))


def probe_model(cli, endpoint, *more):
    model = ["--policy", "model", "--endpoint", endpoint, "--model", "tiny"]
    return cli("probe", "--envs", SOURCE, "--env", "Sound", *model, "--json", *more)


def test_requests_overlap_and_episodes_come_back_in_seed_order():
    together = threading.Barrier(4, timeout=30)

    def answer(body, headers):
        together.wait()
        return completion(str(total(body)))

    with chat_server(answer) as endpoint:
        records = list(run_probe(Probe(spec_of(Sound), 0, "model", 8, 5), Server(endpoint, "tiny", 4)))
    assert [(record.problem.seed, record.success) for record in records] == [(n, True) for n in range(5, 13)]


def test_a_failed_request_is_an_error_and_does_not_lower_the_rate(cli):
    with chat_server(lambda body, _: (500, {}) if total(body) % 2 else completion(str(total(body)))) as url:
        outcome = probe_model(cli, url)
    summary = outcome.json
    assert 0 < summary["n_errors"] == summary["rewards"].count(None) < 10
    assert (summary["success_rate"], summary["mean_reward"], outcome.status) == (1, 1, 0)
    assert "ended in an error" in outcome.err


def test_a_request_is_tried_again(cli):
    tries = Counter()

    def answer(body, headers):
        tries[total(body)] += 1
        return (429, {}) if tries[total(body)] < 3 else completion(str(total(body)))

    with chat_server(answer) as endpoint:
        summary = probe_model(cli, endpoint).json
    assert (summary["n_errors"], summary["success_rate"]) == (0, 1)


def test_a_silent_server_times_out():
    done = threading.Event()
    with chat_server(lambda *request: done.wait(30) and completion("late")) as endpoint:
        (record,) = run_probe(Probe(spec_of(Sound), 0, "model", 1, 0), Server(endpoint, "tiny", timeout=0.05))
        done.set()
    assert "timed out" in record.error
    assert record.success is None


def test_the_key_is_sent_but_never_shown_or_saved(cli, tmp_path):
    with chat_server(lambda body, headers: (401, {"error": f"refused {headers['Authorization']}"})) as url:
        outcome = probe_model(cli, url, "--out", tmp_path)
    (saved,) = tmp_path.iterdir()
    assert (outcome.status, outcome.json["success_rate"]) == (1, None)
    assert "refused Bearer [key]" in json.loads(saved.read_text().splitlines()[0])["error"]
    assert KEY not in outcome.out + outcome.err + saved.read_text()


@pytest.mark.parametrize(
    ("reply", "errors"), [((200, {"choices": []}), 10), ((200, "hi"), 10), (completion(None), 0)]
)
def test_a_reply_without_a_completion_is_an_error_but_an_empty_one_is_an_answer(cli, reply, errors):
    with chat_server(lambda *request: reply) as endpoint:
        assert probe_model(cli, endpoint).json["n_errors"] == errors


def test_tool_results_are_sent_as_user_text_in_alternating_roles():
    roles = [("system", "s"), ("user", "u"), ("assistant", "a"), ("tool", "t"), ("user", "v")]
    with chat_server(lambda body, _: completion(json.dumps(body["messages"][2:]))) as endpoint:
        sent = ModelPolicy(Server(endpoint, "tiny"))([Message(*pair) for pair in roles], Random(0))
    assert json.loads(sent) == [
        {"role": "assistant", "content": "a"},
        {"role": "user", "content": "Tool result: t\n\nv"},
    ]


def test_a_short_key_is_blanked_in_errors_and_left_in_answers(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "fuse")
    with chat_server(lambda body, headers: (401, {"error": f"refused {headers['Authorization']}"})) as url:
        assert "refused Bearer [key]" in probe_model(cli, url).json["errors"][0]["error"]
    with chat_server(lambda *request: completion("a fuse")) as url:
        assert ModelPolicy(Server(url, "tiny"))([Message("user", "?")], Random(0)) == "a fuse"


@pytest.mark.parametrize(("finish_reason", "errors"), [("abort", 10), ("error", 10), ("length", 0)])
def test_a_reply_that_the_server_broke_off_is_an_error(cli, finish_reason, errors):
    status, body = completion("The sum is")
    body["choices"][0]["finish_reason"] = finish_reason
    with chat_server(lambda *request: (status, body)) as endpoint:
        assert probe_model(cli, endpoint).json["n_errors"] == errors


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"choices": [{"mess', "is not valid JSON"),
        ({"choices": [{"message": None}]}, "holds no text"),
        (completion([{"type": "text"}])[1], "holds no text"),
    ],
)
def test_a_malformed_reply_is_an_error_that_says_so(cli, body, cause):
    with chat_server(lambda *request: (200, body)) as endpoint:
        errors = [item["error"] for item in probe_model(cli, endpoint).json["errors"]]
    assert errors == [f"policy: the request failed: the server's reply {cause}"] * 10
