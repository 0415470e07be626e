import json
import threading

import pytest

from rollout_core.episode import Message, ToolCall
from rollout_core.models.client import ChatClient, as_chat
from rollout_core.models.failures import (
    ContextOverflowError,
    KeyRefusedError,
    RequestCancelledError,
    RequestError,
    failure_of,
)
from rollout_core.models.reply import Reply, read_reply, split_reasoning
from rollout_core.models.server import ModelServer
from tests.support.chat_server import BUSY, REFUSED, STYLES, Hang, chat_server, completion, overflow, reasoned

HELLO = [Message("user", "Hello")]


def ask(*answers, schema=None, **settings):
    """The reply from a server that gives these answers in turn, and the requests that it saw."""
    seen = []

    def answer(body, headers):
        seen.append(body)
        return answers[min(len(seen), len(answers)) - 1]

    with chat_server(answer) as url, ChatClient(ModelServer(url, "tiny", **settings)) as client:
        return client.ask(HELLO, schema=schema), seen


@pytest.mark.parametrize("style", STYLES)
def test_reasoning_is_kept_apart_from_the_answer(style):
    reply = read_reply(reasoned("42", style, "Six sevens.")[1], "")
    assert (reply.text, reply.reasoning) == ("42", "Six sevens.")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<think>and so", ("and so", "")),
        ("<think>\n\n</think>\n\n42", (None, "42")),
        (" 42 ", (None, " 42 ")),
        ('{"reason": "it wrote </think> twice"}', (None, '{"reason": "it wrote </think> twice"}')),
        ("Use <think> and </think>.", (None, "Use <think> and </think>.")),
    ],
)
def test_only_real_reasoning_is_taken_out(content, expected):
    assert split_reasoning(content) == expected


def test_cut_replies_tool_calls_and_usage_are_read():
    calls = [{"function": {"name": "look", "arguments": {"at": 1}}}, {"function": None}]
    reply, _ = ask(completion(None, "length", (7, 3), tool_calls=calls, reasoning="hm"))
    assert reply == Reply("", "hm", (ToolCall("look", '{"at": 1}'),), True, (7, 3))


@pytest.mark.parametrize(("counted", "dropped"), [(2048, True), (6500, False), (0, False)])
def test_too_few_counted_tokens_mean_dropped_context(counted, dropped):
    assert (
        read_reply(completion("ok", usage=(counted, 1))[1], "some words " * 2500).dropped_context is dropped
    )


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Sure:\n```json\n{"a": {"b": 1}}\n```', [{"a": {"b": 1}}]),
        ('Like {"a": 0}, so {"a": 1}', [{"a": 0}, {"a": 1}]),
        ('{"a": "unfinished', []),
        ('{"a":' * 5000, []),
    ],
    ids=["fenced", "several", "cut", "deep"],
)
def test_the_json_objects_are_found(text, found):
    assert Reply(text).json_objects() == found


def test_settings_are_sent_only_when_given():
    assert set(ask(completion("x"))[1][0]) == {"model", "messages"}
    (request,) = ask(completion("x"), temperature=0.0, max_tokens=9, schema={"type": "object"})[1]
    assert (request["temperature"], request["max_tokens"]) == (0, 9)
    assert request["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_a_server_that_knows_other_parameters_is_asked_its_way():
    no_schema = 400, {"error": "response_format is not supported"}
    other_name = 400, {"error": "Use 'max_completion_tokens' instead"}
    _, seen = ask(no_schema, other_name, completion("x"), max_tokens=9, schema={"type": "object"})
    assert set(seen[-1]) == {"model", "messages", "max_completion_tokens"}


def test_a_busy_server_is_given_more_tries_than_a_broken_one():
    assert ask(*[BUSY] * 6, completion("x"))[0].text == "x"
    with pytest.raises(RequestError, match="status 500"):
        ask(*[(500, {})] * 3, completion("x"))


def test_an_overflow_is_its_own_error():
    with pytest.raises(ContextOverflowError) as raised:
        ask(overflow(5000, 4096), completion("not tried again"))
    assert raised.value.context_tokens == 4096


@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (400, "This model's maximum context length is 8192 tokens.", ContextOverflowError),
        (429, '{"code": "insufficient_quota"}', KeyRefusedError),
        (403, "Forbidden", KeyRefusedError),
        (403, "Your input was flagged", RequestError),
        (404, "no such model", RequestError),
    ],
)
def test_failures_are_told_apart(status, said, kind):
    assert type(failure_of(status, said)) is kind


def test_nothing_is_sent_after_a_refused_key():
    seen = []
    with (
        chat_server(lambda body, _: seen.append(body) or REFUSED) as url,
        ChatClient(ModelServer(url, "tiny", concurrency=2)) as client,
    ):
        replies = [client.submit(HELLO) for _ in range(20)]
        assert {type(reply.exception()) for reply in replies} == {KeyRefusedError}
    assert len(seen) <= 2


def test_stopping_hangs_up_on_a_silent_server():
    hang, stop = Hang(), threading.Event()
    with chat_server(lambda *request: hang) as url, ChatClient(ModelServer(url, "tiny", 1), stop) as client:
        sent, queued = client.submit(HELLO), client.submit(HELLO)
        assert hang.waiting.acquire(timeout=30)
        stop.set()
        for reply in (sent, queued, client.submit(HELLO)):
            assert isinstance(reply.exception(timeout=30), RequestCancelledError)
        assert hang.left.acquire(timeout=30)


def test_tool_results_are_sent_as_user_text_in_alternating_roles():
    roles = [("system", "s"), ("user", "u"), ("assistant", "a"), ("tool", "t"), ("user", "v\ud800")]
    chat = as_chat([Message(*pair) for pair in roles])
    assert json.dumps(chat[3:]) == '[{"role": "user", "content": "Tool result: t\\n\\nv\\ufffd"}]'


def test_a_key_is_blanked_where_the_server_escapes_its_slashes(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "abcd/efgh/ijkl")
    with pytest.raises(KeyRefusedError, match=r"bad \[key\]"):
        ask((401, rb'{"error": "bad abcd\/efgh\/ijkl"}'))
