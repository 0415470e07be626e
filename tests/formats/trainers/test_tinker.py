from tests.support import trainer_files as files
from tests.support.dumps import write_lines
from tests.support.loaded import CALC, TOOL_TURNS, values
from tests.support.trainer_files import ANSWER


def test_tinker_groups_name_no_problem_and_evaluations_stay_apart(results):
    for name in ("train", "eval_test", "eval_aime"):
        rows = [files.tinker_row(0, attempt, 0.9) for attempt in (0, 1)]
        write_lines(results / f"run/iteration_000004/{name}_rollout_summaries.jsonl", rows)
    assert sorted(set(values(results, "run", "step", "reward", "group", "problem"))) == [
        (run, 4, 0.9, 0, None) for run in ("run/aime/eval", "run/eval", "run/train")
    ]


def test_tinker_steps_are_turns(results):
    logs = {
        "assistant_content": "Let me see.",
        "tool_call_0": f"calc({CALC.arguments})",
        "tool_result_0": "6",
    }
    steps = [
        files.tinker_step({"correct": 0.0}, **logs),
        files.tinker_step({"correct": 1.0}, assistant_content=ANSWER),
    ]
    cut = [files.tinker_step({"max_tokens_reached": 1.0})]
    rows = [files.tinker_row(0, 0, 1.0, steps=steps), files.tinker_row(0, 1, -0.1, steps=cut)]
    write_lines(results / "train_rollout_summaries.jsonl", rows)
    assert values(results, "step", "turns", "success", "truncated", "messages") == [
        (4, 2, True, None, TOOL_TURNS),
        (4, 1, None, True, []),
    ]
