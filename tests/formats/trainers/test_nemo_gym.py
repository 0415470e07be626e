from rollout_core.episode import TokenValues
from tests.support import trainer_files as files
from tests.support.dumps import chat, write_lines
from tests.support.loaded import TOOL_TURNS, read, remarks, values
from tests.support.trainer_files import ANSWER, question


def test_nemo_gym_outcomes(results):
    cut = files.gym_row(1, 0, 0.0)
    cut["response"]["incomplete_details"] = {"reason": "max_output_tokens"}
    masked = files.gym_row(1, 1, 0.0, mask_sample=True, failure_reason="the judge is down")
    write_lines(results / "rollouts.jsonl", [files.gym_row(0, 0, 10.0, info={"success": True}), cut, masked])
    assert values(results, "env", "group", "success", "truncated", "error") == [
        ("sums_agent", 0, True, False, None),
        ("sums_agent", 1, None, True, None),
        ("sums_agent", 1, None, False, "the judge is down"),
    ]


def test_nemo_gym_takes_a_graders_complaint_for_no_error(results):
    row = files.gym_row(0, 0, 0.0, status="error", metadata={"error_message": "Wrong answer"})
    assert values(write_lines(results / "rollouts.jsonl", [row]), "error") == [None]


def test_nemo_gym_with_a_whole_chat_for_each_turn(results):
    call, result = (
        {"type": "function_call", **files.CALL["function"]},
        {"type": "function_call_output", "output": "6"},
    )
    rows = []
    for problem in (0, 1):
        first = [*chat(question(problem)), files.output_text("Let me see."), call, result]
        response = {"output": [first, [*first, files.output_text(ANSWER)]]}
        rows.append({"responses_create_params": {"input": []}, "response": response, "reward": 1.0})
    first, second = read(write_lines(results / "rollouts.jsonl", rows))
    assert (first.messages[1:], first.turns) == (TOOL_TURNS, 2)
    assert first.problem != second.problem


def test_nemo_gym_tells_of_rollouts_that_never_finished(results):
    write_lines(results / "rollouts.jsonl", [files.gym_row(0, 0, 1.0)])
    failed = [
        {name: value for name, value in files.gym_row(problem, 0, None).items() if name != "response"}
        | {"_ng_failure_class": "agent_run_error"}
        for problem in (0, 1)
    ]
    side = write_lines(results / "rollouts_failures.jsonl", failed)
    assert values(results, "reward") == [1]
    assert "1 rollout that never finished" in remarks(results)
    assert values(side, "error") == ["agent_run_error"] * 2


def test_nemo_gym_tokens_of_several_calls(results):
    output = [
        files.output_text("A")
        | {"prompt_token_ids": [1], "generation_token_ids": [2], "generation_log_probs": [-1]},
        *chat("R"),
        files.output_text("B")
        | {"prompt_token_ids": [1, 2, 3], "generation_token_ids": [4], "generation_log_probs": [-2]},
    ]
    write_lines(results / "rollouts.jsonl", [files.gym_row(0, 0, 1.0, output)])
    tokens = TokenValues(
        {"generation_log_probs": [None, -1, None, -2]}, [1, 2, 3, 4], None, 1, [False, True] * 2
    )
    assert values(results, "turns", "tokens") == [(2, tokens)]
