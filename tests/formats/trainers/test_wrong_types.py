import pytest

from rollout_core.dump import episode_record
from rollout_core.formats.reading import DumpReader
from tests.support import trainer_files as files
from tests.support.dumps import write_lines
from tests.support.trainer_files import ANSWER, templated, write_torch

ROWS = {
    "trl": files.trl_row(0, 0.0, accuracy_reward=1.0),
    "slime": {"rollout_id": 1, "samples": [files.slime_sample(0, 0, {"score": 1}, loss_mask=[1, 0, 1])]},
    "verifiers": files.verifiers_episode(
        0, 0, [files.verifiers_trace(0, 1)], ok=False, errors=[{"type": "E"}]
    ),
    "skyrl": files.skyrl_row(0, [0.0, 1.0]),
    "nemo-gym": files.gym_row(
        0, 0, 1.0, [{"type": "reasoning", "summary": [{"text": "Hm."}]}, files.output_text("A")]
    ),
    "nemo-rl": files.nemo_rl_row(
        0, [templated(0), ANSWER], 1.0, token_ids=[1], input_lengths=1, advantages=[1]
    ),
    "areal": files.areal_row(0, 0, 1.0),
    "rllm": files.rllm_episode(
        0, 0, 1.0, steps=[files.rllm_step(files.tool_chat(0), response_ids=[1], logprobs=[0])]
    ),
    "art": {
        "trajectories": [
            files.art_trajectory(0, 1, exchanges={"messages": [{"request": {}, "response": {}}]})
        ]
    },
    "tinker": files.tinker_row(0, 0, 1.0, steps=[files.tinker_step({"correct": 1}, tool_call_0="f()")]),
}


def with_one_value_replaced(value):
    yield from (None, -7, float("nan"), "text", [], [[None], 1], {"type": [], "role": {}})
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for replaced in with_one_value_replaced(value[key]):
            changed = value.copy()
            changed[key] = replaced
            yield changed


@pytest.mark.parametrize("name", ROWS)
def test_a_value_of_another_type_breaks_no_reader(results, name):
    row = ROWS[name]
    if name == "slime":
        samples = [*row["samples"] * 20, *with_one_value_replaced(row["samples"][0])]
        path, count = write_torch(results / "1.pt", row | {"samples": samples}), len(samples)
    else:
        rows = [*[row] * 20, *with_one_value_replaced(row)]
        path, count = write_lines(results / "rows.jsonl", rows), len(rows)
    reader = DumpReader(path)
    assert name in reader.format.name
    assert len([episode_record(episode) for episode in reader.episodes()]) > 0.7 * count
