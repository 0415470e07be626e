import orjson
import pytest

from rollout_core.formats.reading import DumpReader
from rollout_core.measures.dump_rows import measured_rows
from tests.support.behaviour_runs import call, result
from tests.support.health_runs import write_step

ROWS = [
    {"input": "user\nq\nassistant\n<think>", "output": "a b c a b c</think>", "finish_reason": "length"},
    {
        "input": "user\nq\nassistant\nlike so\nuser\nr\nassistant\n",
        "output": call("f") + result("Error") + "x y z",
    },
    {
        "input": "plain <answer></answer>",
        "output": "a b c d",
        "data_source": "e",
        "stop_reason": "max_tokens",
    },
]


@pytest.mark.parametrize("uids", [("a", "a", "b"), ("p_0_0", "p_0_1", "q_0_0")])
def test_a_formats_quick_chats_are_measured_as_its_whole_episodes_are(tmp_path, uids):
    write_step(tmp_path, 0, [row | {"uid": uid} for row, uid in zip(ROWS, uids, strict=True)])
    quick, whole = DumpReader(tmp_path / "0.jsonl"), DumpReader(tmp_path / "0.jsonl")
    assert quick.format.chats
    whole.format = whole.format._replace(chats=None)
    assert orjson.dumps(measured_rows(None, True, quick)) == orjson.dumps(measured_rows(None, True, whole))
