import json

import pytest

from rollout_core.dump import episode_record
from rollout_core.episode import Episode, Message, ToolCall, Turn
from rollout_core.export.chats import chat_of
from rollout_core.formats.dialects.atif_steps import step_messages
from rollout_core.formats.dialects.chat import as_messages
from rollout_core.formats.dialects.responses import response_messages
from rollout_core.measures.text_measures import played_turns
from rollout_core.measures.tool_calls import UNREADABLE, ToolUse, tool_uses
from rollout_core.measures.tool_failures import failure_in
from rollout_core.transcript.entries import entries_of


def uses_in(*messages, records=()):
    episode = Episode(messages=[Message("user", "go"), *messages], turn_records=records)
    return tool_uses(episode, played_turns(episode))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('<tool_call>\n{"name": "calc", "arguments": {"name": "x"}}\n</tool_call>', ["calc"]),
        ('<tool_call>[{"name": "a"}, {"name": "b"}]</tool_call>', ["a", "b"]),
        ("<tool_call>{'name': 'calc', 'arguments': {}}</tool_call>", ["calc"]),
        ('<tool_call>{"name": "calc", "argum', ["calc"]),
        ("<tool_call>\n<function=run>\n<parameter=x>1</parameter>\n</function>\n</tool_call>", ["run"]),
        ("<tool_call>run\n<arg_key>x</arg_key><arg_value>1</arg_value></tool_call>", ["run"]),
        ("<search>who wrote it</search>", ["search"]),
        ("<tool_call>let me think</tool_call>", [UNREADABLE]),
        ("So I check.\n<tool_call> the the 1 of", [UNREADABLE]),
        ("I could use a <tool_call> or a <search> here.", []),
    ],
)
def test_calls_written_as_text(text, names):
    assert [use.name for use in uses_in(Message("assistant", text))] == names


def test_results_belong_to_calls_in_order_and_a_call_without_one_is_not_judged():
    first, second = ToolCall("a", "1"), ToolCall("b", "1")
    assert uses_in(
        Message("assistant", "", (first, second)),
        Message("tool", "fine"),
        Message("tool", "Error: no such id"),
        Message("assistant", "", (second,)),
    ) == [ToolUse("a", 1, 0, 1, 0), ToolUse("b", 2, 1, 1, 1, "Error: no such id")]


def test_results_written_as_text():
    reply = Message("assistant", '<tool_call>{"name": "a"}</tool_call>')
    [use] = uses_in(reply, Message("user", "<tool_response>\nInvalid id\n</tool_response>"), reply)
    assert use == ToolUse("a", 2, 1, 1, 1, "Invalid id")


def test_actions_are_named_by_their_verb_and_free_text_is_none():
    records = [Turn(actions=["search[red]", "search[red]", 3, 3, "(1 + 2) * 4"])]
    assert uses_in(Message("assistant", "x"), records=records) == [
        ToolUse("search", 2, 1),
        ToolUse("action 3", 2, 0),
    ]


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Error: gift card balance is not enough", True),
        ('{"error": "no such order"}', True),
        ('{"ok": false, "why": "late"}', True),
        ("ValueError: bad", True),
        ("out\nTraceback (most recent call last):\n  File x\nKeyError: 1", True),
        ("<returncode>2</returncode>", True),
        ("bash: foo: command not found", True),
        ('{"error": null, "value": 3}', False),
        ('{"error": "", "value": 3}', False),
        ("<returncode>0</returncode>", False),
        ("The standard error is 3.", False),
        ("Terrorism is the use of violence", False),
        ("Errors: 0", False),
        ("[]", False),
        ("cat: a.py: No such file or directory", True),
        ("bash: ./run.sh: Permission denied", True),
        ('  File "a.py", line 1\n    def\n       ^\nSyntaxError: invalid syntax', True),
        ("try:\n    x()\nexcept ValueError: pass", False),
        ("The log says: No such file or directory", False),
        ("cd: can't cd to x\n[The command completed with exit code 2.]", True),
        ("1 failed\n[Command finished with exit code 1]\n[Current working directory: /w]", True),
        ("out\n" * 500 + "Exit code: 1", True),
        ("Exit code 127\n" + "out\n" * 500, True),
        (json.dumps({"stdout": "out " * 500, "exit_code": 1}), True),
        (json.dumps({"returncode": -9, "stdout": "out " * 500}), True),
        (json.dumps({"stdout": "Traceback (most recent call last)", "exit_code": 0}), False),
        ("ValueError: in an old log\n[The command completed with exit code 0.]", False),
        ("The script gives exit code 1 if it fails.", False),
        ("Error handling is described in the manual.", False),
        ("<returncode>0</returncode>\n<output>\nExit code: 1\n</output>", False),
        ("<returncode>1</returncode>\n<output>\nExit code: 0\n</output>", True),
        ('{"return_code": 200, "msg": "ok"}', False),
        ('{"order": "W1", "return_status": 2}', False),
        ("Title: HTTP 404 page not found", False),
        ("Title: How to mend a syntax error", False),
        ('{"stdout": "1 failed", "return_code": 1}', True),
        ("Rscript: foo.R: No such file or directory", True),
        ("pytest: file not found", True),
        ("sh: 1: foo: not found", True),
    ],
)
def test_what_reads_as_a_failure(result, failed):
    assert (failure_in(result) is not None) == failed


def test_a_failure_in_json_is_quoted_whole():
    assert failure_in('{"exit_code": 1, "msg": "no"}') == '{"exit_code": 1, "msg": "no"}'


def test_a_numbered_action_belongs_to_its_environment():
    messages = [Message("user", "go"), Message("assistant", "x")]
    episode = Episode(env="Sokoban", messages=messages, turn_records=[Turn(actions=[4])])
    assert [use.name for use in tool_uses(episode, played_turns(episode))] == ["action 4 of Sokoban"]


def answered_backwards():
    """The second of two calls fails, and its result comes first."""
    names, results = {"1": "a", "2": "b"}, {"2": "Error: locked", "1": "fine"}
    calls = [{"id": at, "function": {"name": name, "arguments": "{}"}} for at, name in names.items()]
    yield as_messages(
        [
            {"role": "assistant", "tool_calls": calls},
            *({"role": "tool", "tool_call_id": at, "content": text} for at, text in results.items()),
        ]
    )
    uses = [{"type": "tool_use", "id": at, "name": name} for at, name in names.items()]
    blocks = [{"type": "tool_result", "tool_use_id": at, "content": text} for at, text in results.items()]
    yield as_messages([{"role": "assistant", "content": uses}, {"role": "user", "content": blocks}])
    yield response_messages(
        [{"type": "function_call", "call_id": at, "name": name} for at, name in names.items()]
        + [{"type": "function_call_output", "call_id": at, "output": text} for at, text in results.items()]
    )
    step = {
        "source": "agent",
        "tool_calls": [{"tool_call_id": at, "function_name": name} for at, name in names.items()],
        "observation": {"results": [{"source_call_id": at, "content": text} for at, text in results.items()]},
    }
    yield step_messages(step, {})


@pytest.mark.parametrize("messages", list(answered_backwards()))
def test_results_that_come_out_of_order_go_by_their_ids(messages):
    assert uses_in(*messages) == [ToolUse("a", 1, 0, 1, 0), ToolUse("b", 1, 0, 1, 1, "Error: locked")]
    assert [entry.answering for entry in entries_of(Episode(messages=messages))] == [
        "",
        "b, call 2",
        "a, call 1",
    ]
    assert [message["content"] for message in chat_of(messages)] == ["", "fine", "Error: locked"]
    exported = episode_record(Episode(messages=messages))["messages"]
    assert [message["content"] for message in exported] == ["", "fine", "Error: locked"]
    assert messages[1] == Message("tool", "Error: locked")


def test_a_result_that_is_flagged_as_an_error_has_failed():
    use = {"type": "tool_use", "id": "1", "name": "a"}
    flagged = {"type": "tool_result", "tool_use_id": "1", "content": "No such file", "is_error": True}
    messages = as_messages([{"role": "assistant", "content": [use]}, {"role": "user", "content": [flagged]}])
    assert uses_in(*messages) == [ToolUse("a", 1, 0, 1, 1, "Error: No such file")]
