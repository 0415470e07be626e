import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import sample_dumps, verl_row, write_json, write_lines, write_ragen

WITHOUT_TORCH = """
import contextlib, io, json, sys

sys.modules.update(torch=None, tensordict=None, verl=None)
from rollout_core.cli.main import main

records = []
for path in sys.argv[1:]:
    for flags in ([], ["--json", "--verify"]):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            assert main(["structure", path, *flags]) == 0, path
    records.append(json.loads(output.getvalue()))
print(json.dumps(records))
"""


def test_every_dataproto_matches_what_was_saved_without_torch(corpus):
    truths = json.loads((corpus / "dataproto" / "truth.json").read_text())
    command = [sys.executable, "-c", WITHOUT_TORCH, *(corpus / "dataproto" / name for name in truths)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (name, truth), record in zip(truths.items(), json.loads(done.stdout), strict=True):
        part = truth.get("items", [truth])[0]
        assert record["rows"] == truth["rows"], name
        assert set(record["fields"]) - {"note"} == set(part["non_tensor_keys"]), name
        assert record["tensors"].keys() == part["tensors"].keys(), name
        if truth["top_level"] != "dict":
            assert list(record["parts"][0]["meta"]) == part["meta_info_keys"], name
        if truth["top_level"] == "DataProto":
            assert list(record["meta"]) == truth["meta_info_keys"], name
        for key, expected in part["tensors"].items():
            tensor = record["tensors"][key]
            assert (tensor["dtype"], tensor["jagged"]) == (expected["dtype"], "nested" in expected), name
            if not tensor["jagged"]:
                assert tensor["shape"] == [truth["rows"], *expected["shape"][1:]], name


def test_every_format_has_rows_fields_and_a_first_row(cli, tmp_path):

    for name, path in sample_dumps(tmp_path).items():
        record, text = cli("structure", path, "--json").json, cli("structure", path).out
        assert (record["format"], record["rows"]) == (name, 3)
        assert f"  {record['fields'][0]}:" in text.partition("First row:")[2]


def test_json_fields_count_the_rows_that_have_them(cli, tmp_path):
    rows = [verl_row(0, 1, history=[{"state": "a"}]), verl_row(1, None, history=[]), verl_row(2, 0.5)]
    path = write_lines(tmp_path / "1.jsonl", rows)
    path.write_text(path.read_text() + "{broken\n")
    outcome = cli("structure", path, "--json")
    assert outcome.json["field_types"]["history"] == {"dtype": "list", "shape": [2]}
    assert outcome.json["field_types"]["score"] == {"dtype": "number or null", "shape": [3]}
    assert (outcome.json["rows"], outcome.json["histories"], outcome.json["rows_skipped"]) == (3, 1, 1)
    assert "line 4" in outcome.err
    assert "Rows with a history: 1 of 3." in cli("structure", path).out


def test_metadata_beside_the_rows_is_shown(cli, tmp_path):
    write_json(tmp_path / "metadata.json", {"model": "tiny", "env_id": "quiz"})
    path = write_lines(tmp_path / "results.jsonl", [{"example_id": 0, "prompt": "Q", "completion": "A"}])
    assert cli("structure", path, "--json").json["meta"] == {"model": "tiny", "env_id": "quiz"}


def test_histories_of_episodes_are_not_passed_off_as_those_of_rows(cli, tmp_path):
    columns = {"messages_list": [[], [], []], "episode_ids": [0, 0, 1], "history": [[{"state": "a"}], []]}
    text = cli("structure", write_ragen(tmp_path / "turns.pkl", columns, [1, 1, 0])).out
    assert "3 rows" in text
    assert "Entries with a history: 1 of 2" in text


def test_verify_finds_one_flipped_bit_that_reading_does_not(cli, tmp_path):
    values = np.full((2, 8), 0x0123456789ABCDEF, np.int64)
    path = write_dataproto(tmp_path / "dump.pkl", {"values": values}, {}, {})
    assert cli("structure", path, "--verify", "--json").json["damaged"] == []
    data = bytearray(path.read_bytes())
    data[data.index(values.tobytes()) + 9] ^= 1
    path.write_bytes(data)
    assert cli("structure", path).status == 0
    outcome = cli("structure", path, "--verify", "--json")
    assert (outcome.status, len(outcome.json["damaged"])) == (1, 1)
    assert "dump.pkl: damaged" in outcome.err
    assert "is right" not in cli("structure", path, "--verify").out


def test_a_file_without_checksums_is_not_called_sound(cli, tmp_path):
    path = write_lines(tmp_path / "1.jsonl", [verl_row(0, 1)])
    outcome = cli("structure", path, "--verify")
    assert (outcome.status, "not verified" in outcome.err, "is right" in outcome.out) == (0, True, False)
    assert cli("structure", path, "--verify", "--json").json["damaged"] is None


def test_escape_codes_stay_text_and_cycles_end(cli, tmp_path):
    loop = {"\x1b[2J": "\x9b31m"}
    loop["again"] = loop
    path = write_dataproto(tmp_path / "\x1b[1m.pkl", {"\x1b]0;t": np.zeros((1, 2))}, {"\x07": [loop]}, loop)
    text = cli("structure", path).out
    assert not {"\x1b", "\x9b", "\x07"} & set(text)
    assert "\\x1b]0;t" in text
    assert "<cycle>" in text


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [("", 2, "give one of them"), ("gone", 2, "no such file"), ("a.jsonl", 1, "a.jsonl: the file is empty")],
)
def test_what_is_not_one_dump_is_refused(cli, tmp_path, name, status, cause):
    (tmp_path / "a.jsonl").touch()
    (tmp_path / "b.jsonl").touch()
    outcome = cli("structure", tmp_path / name)
    assert (outcome.status, cause in outcome.err, outcome.out) == (status, True, "")
