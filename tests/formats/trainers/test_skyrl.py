from tests.support import trainer_files as files
from tests.support.dumps import write_lines
from tests.support.loaded import TOOL_TURNS, read, values
from tests.support.trainer_files import templated


def test_skyrl_files_of_a_folder_are_one_checkpoint(results):
    for step in (0, 5):
        folder = results / f"run/dumped_evals/global_step_{step}_evals"
        write_lines(
            folder / "openai_gsm8k.jsonl", [files.skyrl_row(0, [0.25, 0.0, 0.5], stop_reason="length")]
        )
        write_lines(folder / "aime.jsonl", [files.skyrl_row(0, 1.0, data_source="aime")])
    assert values(results, "run", "step", "env", "score", "truncated") == [
        ("run/eval", step, *rest)
        for step in (0, 5)
        for rest in (("aime", 1, False), ("openai/gsm8k", 0.75, True))
    ]
    assert read(results)[1].tokens.values == {"score": [0.25, 0, 0.5]}
    assert values(folder / "aime.jsonl", "step", "expected") == [(5, "0")]


def test_skyrl_joins_step_wise_rows(results):
    first = files.skyrl_row(0, 0.0, output_response=files.WRITTEN_CALL.partition("<|im_end|>")[0])
    second = files.skyrl_row(0, 1.0, input_prompt=templated(0) + files.WRITTEN_CALL)
    write_lines(results / "eval_only/sums.jsonl", [first, second, first, second, files.skyrl_row(0, 0.0)])
    assert values(results, "score", "turns") == [(1, 2), (1, 2), (0, 1)]
    assert read(results)[0].messages[1:] == TOOL_TURNS
