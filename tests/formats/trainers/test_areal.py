from rollout_core.episode import Message
from tests.support import trainer_files as files
from tests.support.dumps import write_lines
from tests.support.loaded import TOOL_TURNS, values
from tests.support.trainer_files import ANSWER, question, templated


def test_areal_steps_are_folders_and_not_task_numbers(results):
    for folder, task, version in (("rollout", 100, 0), ("rollout", 101, 1), ("eval-rollout", 7, 1)):
        row = files.areal_row(task, 0, 1.0, version, prompt=templated(0))
        path = write_lines(results / f"trial/{folder}/{version}/{task}.jsonl", [row])
    assert values(results, "run", "step") == [("trial/eval", 1), ("trial/train", 0), ("trial/train", 1)]
    assert len(set(values(results, "problem"))) == 1
    assert values(path, "step") == [1]


def test_areal_mends_the_cut_between_prompt_and_completion(results):
    whole = templated(0) + files.WRITTEN_CALL + f"{ANSWER}<|im_end|>"
    cuts = [len(templated(0)) + 5, whole.index("<tool_response>"), whole.rindex("assistant")]
    rows = [files.areal_row(n, 0, 1.0, prompt=whole[:at], completion=whole[at:]) for n, at in enumerate(cuts)]
    write_lines(results / "rollout/3/0.jsonl", rows)
    assert values(results, "messages", "turns") == [([Message("user", question(0)), *TOOL_TURNS], 2)] * 3
