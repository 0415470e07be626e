import json
import shutil

import pytest

import rollout_core
from tests.support.dumps import write_lines, write_scores


@pytest.fixture
def folder(tmp_path):
    return write_scores(tmp_path / "results" / "ppo" / "1.jsonl", [[0, 0], [1, 0]]).parents[1]


@pytest.fixture
def keys(folder):
    return [episode.key for episode in rollout_core.load(folder).episodes]


@pytest.fixture
def imported(cli, folder, tmp_path):
    def run(*rows, flags=()):
        return cli("labels", folder, "--import", write_lines(tmp_path / "in.jsonl", rows), "--json", *flags)

    return run


def values(cli, folder):
    return [(row["index"], row["name"], row["value"]) for row in cli("labels", folder, "--json").json]


def test_labels_outlast_a_move_and_a_cleared_cache_and_become_a_column(
    cli, folder, keys, imported, tmp_path, monkeypatch
):
    imported({"key": keys[1], "name": "rude", "value": "yes"}, {"key": keys[2], "name": "Rude", "value": 0})
    monkeypatch.setenv("ROLLOUT_LENS_CACHE", str(tmp_path / "another cache"))
    moved = shutil.move(folder / "ppo", tmp_path / "renamed")
    assert values(cli, moved) == [(1, "rude", True), (2, "rude", False)]
    assert [json.loads(line)["label.rude"] for line in cli("export", moved).out.splitlines()] == [
        None,
        1,
        0,
        None,
    ]
    assert json.loads(cli("export", moved, "--where", "label.rude == 0").out)["index"] == 2
    assert rollout_core.load(moved).to_pandas()["label.rude"].sum() == 1


def test_an_import_says_what_it_leaves_out_and_can_be_undone(cli, folder, keys, imported):
    imported({"key": keys[0], "name": "rude", "value": True})
    other = {"key": keys[0], "name": "rude", "value": False}
    outcome = imported(other, other | {"key": "0" * 32}, other | {"value": "maybe"}, other | {"key": keys[3]})
    assert [outcome.json[name] for name in ("added", "conflicts", "unplaced", "unreadable")] == [1, 1, 1, 1]
    assert all(words in outcome.err for words in ("line 2: no episode", "line 3 is left out", "--overwrite"))
    assert values(cli, folder) == [(0, "rude", True), (3, "rude", False)]
    assert imported(other, flags=["--overwrite"]).json["replaced"] == 1
    assert values(cli, folder)[0] == (0, "rude", False)
    cli("labels", folder, "--undo")
    assert values(cli, folder)[0] == (0, "rude", True)
    assert imported(other | {"key": "0" * 32}).status == 1


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_a_file_of_labels_gives_the_same_in_another_store(
    cli, folder, keys, imported, tmp_path, monkeypatch, name
):
    imported(
        {"key": keys[0], "name": "rude", "value": 1, "note": '=1+1, "é"\nmore', "author": "-me"},
        {"key": keys[1], "note": "See this.", "message": 2},
    )
    before = cli("labels", folder, "--json").json
    cli("labels", folder, "-o", tmp_path / name)
    monkeypatch.setenv("ROLLOUT_LENS_DATA", str(tmp_path / "another store"))
    assert cli("labels", folder, "--import", tmp_path / name).out == "2 added.\n"
    assert cli("labels", folder, "--json").json == before


def test_an_import_names_every_line_and_column_that_it_does_not_use(cli, folder, keys, imported):
    imported({"key": keys[0], "name": "rude", "value": 1, "author": "Ann"})
    strangers = [{"key": f"{n:032x}", "note": "x"} for n in range(40)]
    outcome = imported(
        {"key": keys[0], "name": "rude", "note": "Very.", "verdict": "no", "spare": ""},
        {"key": keys[1], "note": "Here.", "message": 3},
        {"key": keys[1], "note": "And here.", "message": 2},
        *strangers,
    )
    assert "not read: verdict;" in outcome.err
    assert "line 2 is taken, though its episode has no message 3" in outcome.err
    assert (outcome.err.count("no message"), outcome.err.count("no episode here")) == (1, 40)
    assert cli("labels", folder, "--json").json[0]["author"] == "Ann"
