"""The traps in what SWE-agent, mini-swe-agent and OpenHands write."""

import io
import tarfile

import pytest

import rollout_core
from rollout_core.episode import ToolCall
from tests.formats.test_harnesses import episodes_of, remarks, said
from tests.support.harness_files import (
    chat,
    mini_trajectory,
    openhands_row,
    swe_trajectory,
    write_json,
    write_lines,
)


def write_run(folder, trajectories, ending=".traj", own_folders=True):
    for number, trajectory in enumerate(trajectories):
        name = f"demo__repo-{number}"
        write_json(folder / (name if own_folders else "") / f"{name}{ending}", trajectory)


def test_limits_and_errors_are_told_from_the_exit_status(tmp_path):
    endings = {
        "submitted": (None, False),
        "exit_format": (None, False),
        "submitted (exit_cost)": (None, True),
        "LimitsExceeded": (None, True),
        "submitted (exit_error)": ("exit_error", None),
        "RateLimitError": ("RateLimitError", None),
        "": (None, None),
    }
    write_run(tmp_path, [swe_trajectory(0, status) for status in endings])
    assert [(e.error, e.truncated) for e in episodes_of(tmp_path)] == list(endings.values())


@pytest.mark.parametrize("own_folders", [True, False])
def test_to_submit_is_not_to_solve_until_a_report_says_so(tmp_path, own_folders):
    write_run(tmp_path / "run", map(swe_trajectory, range(4)), own_folders=own_folders)
    write_lines(tmp_path / "run/all_preds.jsonl", [{"instance_id": "demo__repo-0", "model_patch": "a b"}] * 2)
    before = episodes_of(tmp_path)
    assert [(episode.run, episode.success) for episode in before] == [("run", None)] * 4
    assert "copy SWE-bench's report" in remarks(tmp_path)
    lists = {
        "resolved_ids": ["demo__repo-0"],
        "unresolved_ids": ["demo__repo-1"],
        "error_ids": ["demo__repo-2"],
    }
    write_json(tmp_path / "run/results.json", lists)
    after = episodes_of(tmp_path)
    assert [(e.success, bool(e.error)) for e in after] == [
        (True, False),
        (False, False),
        (False, True),
        (None, False),
    ]
    assert [episode.key for episode in after] == [episode.key for episode in before]


def test_a_demonstration_is_no_turn_of_the_model(tmp_path):
    demonstration = [message | {"is_demo": True} for message in chat("shown")]
    reply = {
        "role": "assistant",
        "content": [{"type": "text", "text": "Mine."}],
        "thinking_blocks": [{"thinking": "Hm."}],
    }
    write_run(tmp_path, [swe_trajectory(0, history=[*demonstration, reply]), swe_trajectory(1, history=None)])
    whole, stripped = episodes_of(tmp_path)
    assert said(whole)[1:] == [("user", "[Demonstration: assistant]\nDone."), ("assistant", "Mine.")]
    assert (whole.turns, whole.messages[-1].reasoning) == (1, "Hm.")
    assert said(stripped) == [("assistant", "Done."), ("tool", "Sent.")]


def test_every_layout_of_mini_swe_agent(tmp_path):
    call = {"type": "function_call", "name": "bash", "arguments": "{}", "call_id": "c"}
    items = [
        {"object": "response", "output": [call]},
        {"type": "function_call_output", "call_id": "c", "output": "ok"},
    ]
    write_run(tmp_path, [mini_trajectory(0), chat(1), mini_trajectory(2, messages=items)], ".traj.json")
    newest, oldest, responses = episodes_of(tmp_path)
    assert said(newest) == [("user", "Question 0?"), ("assistant", "Done.")]
    assert newest.final_state.content == "Submitted:\ndiff"
    assert (oldest.turns, oldest.fields["instance_id"]) == (1, "demo__repo-1")
    assert said(responses) == [("assistant", ""), ("tool", "ok")]
    assert responses.messages[0].tool_calls == (ToolCall("bash", "{}"),)


def test_runs_of_different_agents_pair_but_interactive_runs_do_not(tmp_path):
    write_run(tmp_path / "a", [swe_trajectory(0)])
    write_run(tmp_path / "b", [mini_trajectory(0)], ".traj.json")
    write_lines(tmp_path / "c/output.jsonl", [openhands_row(0)])
    for number, name in enumerate("de"):
        write_json(tmp_path / name / "last_mini_run.traj.json", mini_trajectory(number))
    problems = {episode.run: episode.problem for episode in episodes_of(tmp_path)}
    assert problems["a"] == problems["b"] == problems["c"]
    assert len({problems[run] for run in "cde"}) == 3


def test_a_data_set_is_named_by_the_end_of_its_path_and_keeps_its_numbered_instances_apart(tmp_path):
    paths = ["__home__me__sums.jsonl-test", "lab/words"]
    rows = [openhands_row(0, instance_id=0, metadata={"dataset": path}) for path in paths]
    write_lines(tmp_path / "output.jsonl", rows)
    first, second = episodes_of(tmp_path)
    assert (first.env, second.env) == ("sums.jsonl-test", "words")
    assert first.problem != second.problem


def test_one_reply_with_two_calls_is_one_turn(tmp_path):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("ls", "cat")]
    response = {
        "id": "r",
        "choices": [{"message": {"role": "assistant", "content": "Both.", "tool_calls": calls}}],
    }
    history = [{"source": "user", "action": "recall", "args": {}}]
    for name in ("ls", "cat", "ls", "cat"):  # a provider may give each reply the same ids
        about = {"source": "agent", "tool_call_metadata": {"tool_call_id": name, "model_response": response}}
        ran = {"observation": "run", "content": name, "extras": {"metadata": {"suffix": " [exit 0]"}}}
        history += [about | {"action": "run", "args": {"command": name}}, about | ran]
    history.append({"source": "agent", "action": "finish", "args": {"thought": "Bye.", "outputs": {}}})
    write_lines(tmp_path / "output.jsonl", [openhands_row(0, history)])
    (episode,) = episodes_of(tmp_path)
    turn = [("assistant", "Both."), ("tool", "ls [exit 0]"), ("tool", "cat [exit 0]")]
    assert said(episode) == [*turn, *turn, ("assistant", "Bye.")]
    assert [len(message.tool_calls) for message in episode.messages] == [2, 0, 0, 2, 0, 0, 1]


def test_the_typed_events_of_the_sdk(tmp_path):
    def text(words):
        return [{"type": "text", "text": words}]

    action = {"kind": "ActionEvent", "llm_response_id": "r", "tool_call": {"name": "ls", "arguments": "{}"}}
    history = [
        {"kind": "SystemPromptEvent", "system_prompt": text("Help.")[0]},
        {
            "kind": "MessageEvent",
            "source": "user",
            "llm_message": {"role": "user", "content": text("Fix it.")},
        },
        {"kind": "ConversationStateUpdateEvent", "key": "status"},
        action | {"thought": text("Both."), "reasoning_content": "Hm."},
        action | {"thought": []},
        {"kind": "ObservationEvent", "observation": {"content": text("a.py"), "is_error": False}},
        {"kind": "AgentErrorEvent", "error": "no such tool"},
        {"kind": "ConversationErrorEvent", "code": "MaxIterationsReached", "detail": "500"},
    ]
    write_lines(tmp_path / "output.jsonl", [openhands_row(0, history, attempt=1)])
    (episode,) = episodes_of(tmp_path)
    assert said(episode) == [
        ("system", "Help."),
        ("user", "Fix it."),
        ("assistant", "Both."),
        ("tool", "a.py"),
        ("tool", "Error: no such tool"),
    ]
    assert (episode.messages[2].reasoning, len(episode.messages[2].tool_calls)) == ("Hm.", 2)
    assert (episode.truncated, episode.error) == (True, None)


def test_the_iteration_limit_is_the_models_failure_and_grading_keeps_the_keys(tmp_path):
    limit = "RuntimeError: Agent reached maximum iteration in headless mode."
    rows = [
        openhands_row(0),
        openhands_row(1, error=limit),
        openhands_row(2, error="No box") | {"history": None},
    ]
    write_lines(tmp_path / "output.jsonl", rows)
    before = episodes_of(tmp_path)
    assert [(e.success, e.truncated, e.error) for e in before] == [
        (None, False, None),
        (None, True, None),
        (None, None, "No box"),
    ]
    graded = [row | {"report": {"resolved": number == 0}} for number, row in enumerate(rows)]
    write_lines(tmp_path / "output.jsonl", graded)
    after = episodes_of(tmp_path)
    assert [(e.key, e.success) for e in after] == [(e.key, e.index == 0) for e in before]


def test_attempts_and_logged_completions_are_not_counted(tmp_path):
    for name, problems in {"output": [0], "output.critic_attempt_1": [0, 1], "output_errors": [1]}.items():
        write_lines(tmp_path / f"{name}.jsonl", map(openhands_row, problems))
    for call in range(2):
        write_json(tmp_path / f"llm_completions/demo__repo-0/small-{call}.json", {"messages": chat(0)})
    (tmp_path / "conversations").mkdir()
    with tarfile.open(tmp_path / "conversations/demo__repo-0.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("events"), io.BytesIO())
    assert [episode.run for episode in episodes_of(tmp_path)] == [tmp_path.name]
    assert "output_errors.jsonl has 1 instance that failed" in remarks(tmp_path)


def test_a_bad_byte_in_a_file_beside_the_dump_is_warned_of(tmp_path):
    (tmp_path / "a.traj").write_text('{"history": [{"role": "assistant", "content": "Done."}]}')
    (tmp_path / "report.json").write_bytes(b'{"resolved_ids": ["a", "caf\xe9"]}')
    (warning,) = rollout_core.load(tmp_path / "a.traj").warnings
    assert "report.json: bytes that are not UTF-8" in warning
