import math

import pytest

import rollout_core
from tests.support import trainer_logs as logs
from tests.support.trainer_logs import write, write_dumps


@pytest.fixture
def results(tmp_path):
    write_dumps(tmp_path / "results", "a/rollouts a/val b/val")
    rows = [(1, {"actor/entropy": 0.5, "actor/lr": 1}), (2, {"actor/entropy": math.nan})]
    write(tmp_path / "results/a/train.log", logs.verl_console(rows))
    write(tmp_path / "results/project/stray.jsonl", logs.verl_file([(7, {"x/\x1b[2J": 3})]))
    write(tmp_path / "far/b.log", logs.slime_console([0], 2))
    return tmp_path / "results"


def test_json_has_an_item_for_each_run_and_key(cli, results):
    outcome = cli("logs", results, "--json")
    assert [(item["run"], item["key"]) for item in outcome.json] == [
        *((run, key) for run in ("a/rollouts", "a/val") for key in ("actor/entropy", "actor/lr")),
        (None, "x/\x1b[2J"),
    ]
    assert outcome.json[0] == {
        "run": "a/rollouts",
        "key": "actor/entropy",
        "quantity": "entropy",
        "files": ["a/train.log"],
        "steps": [1, 2],
        "dump_steps": None,
        "values": [0.5, None],
    }
    assert "project/stray.jsonl is given by itself" in outcome.err


def test_python_gives_what_the_command_prints(cli, results):
    printed = cli("logs", results, "--logs", results.parent / "far", "--key", "entropy", "--json").json
    with pytest.warns(UserWarning, match="stray.jsonl|optimiser steps"):
        assert rollout_core.logs(results, logs=results.parent / "far", key="entropy") == printed
    assert [item["run"] for item in printed] == ["a/rollouts", "a/val", "b/val"]
    assert (printed[-1]["steps"], printed[-1]["dump_steps"]) == ([0, 1], [0, 0.5])


def test_the_table_names_runs_and_files_and_obeys_no_key(cli, results):
    printed = cli("logs", results).out
    assert "a/rollouts, a/val: from a/train.log" in printed
    assert "No run: from project/stray.jsonl" in printed
    assert "\x1b" not in printed
    assert "entropy" not in cli("logs", results, "--key", "*/lr").out


def test_what_is_not_there_is_named(cli, results):
    misspelt, without, missing = (
        cli("logs", results, "--key", "entorpy"),
        cli("logs", results / "b"),
        cli("logs", results, "--logs", results / "nowhere"),
    )
    assert (misspelt.status, without.status, missing.status) == (2, 1, 2)
    assert "did you mean entropy" in misspelt.err
    assert "no metrics of a trainer" in without.err
    assert "nowhere" in missing.err
    assert "b: no metrics of a trainer" in cli("logs", results, "--logs", results / "b").err


def test_logs_are_not_complained_of_as_dumps(cli, results):
    write(results / "a/checkpoint-1/trainer_state.json", logs.trainer_state([(1, {"reward": 1})]))
    outcome = cli("summary", results, "--json")
    assert [row["run"] for row in outcome.json] == ["a/rollouts", "a/val", "b/val"]
    assert "stray" not in outcome.err
    assert "trainer_state" not in outcome.err
