import os

import pytest

import rollout_core
from rollout_core.catalog.catalog import open_catalog
from rollout_core.errors import UsageError
from rollout_core.runs.plan import Choices
from tests.support.dumps import write_scores


def checkpoints(folder, names, opened=".", **options):
    for age, name in enumerate(names):
        os.utime(write_scores(folder / "results" / name, [1, 0]), (2e9 - age, 2e9 - age))
    return [
        (row["run"], row["step"]) for row in rollout_core.summarize(folder / "results" / opened, **options)
    ]


@pytest.mark.parametrize(
    ("name", "run", "step"),
    [
        ("ppo/global_step_20/val_20260411_120000.jsonl", "ppo", 20),
        ("ppo/step_3/val/a.jsonl", "ppo/val", 3),
        ("ppo/step7.jsonl", "ppo", 7),
        ("ppo/checkpoint-500/a.jsonl", "ppo", 500),
        ("ppo_ckpt_010_eval/a.jsonl", "ppo_eval", 10),
        ("40.jsonl", "results", 40),
        ("global_step_9/0.jsonl", "results", 9),
        ("max_step_10/global_step_2/a.jsonl", "max_step_10", 2),
        ("max_step_10/30.jsonl", "max_step_10", 30),
        ("timestep_5/a.jsonl", "timestep_5", None),
        ("20260411.jsonl", "20260411", None),
        ("1775908800.jsonl", "1775908800", None),
        ("step_20260411_120000.jsonl", "step_20260411_120000", None),
        ("qwen2.5-3b.jsonl", "qwen2.5-3b", None),
    ],
)
def test_run_and_step_from_a_path(tmp_path, name, run, step):
    assert checkpoints(tmp_path, [name]) == [(run, step)]


def test_steps_and_runs_sort_as_numbers(tmp_path):
    names = ["seed10/1.jsonl", "seed2/100.jsonl", "seed2/20.jsonl"]
    assert checkpoints(tmp_path, names) == [("seed2", 20), ("seed2", 100), ("seed10", 1)]


def test_dumps_without_steps_stand_alone_in_order_of_time(tmp_path):
    assert checkpoints(tmp_path, ["a.jsonl", "b.jsonl"]) == [("b", None), ("a", None)]


def test_a_time_in_the_name_outranks_that_of_copying(tmp_path):
    names = ["val_20260101_000000.jsonl", "val_20260102_000000.jsonl"]
    assert [run for run, _ in checkpoints(tmp_path, names)] == [name[:-6] for name in names]


def test_a_dump_without_a_step_never_joins_the_run_of_its_folder(tmp_path):
    assert checkpoints(tmp_path, ["ppo/5.jsonl", "ppo/final.jsonl"]) == [
        ("ppo", 5),
        ("ppo/final.jsonl", None),
    ]


def test_two_series_in_one_folder_stay_apart_and_shards_do_not(tmp_path):
    names = ["train_step_1.jsonl", "val_rank0_step_1.jsonl", "val_rank1_step_1.jsonl"]
    assert checkpoints(tmp_path, names) == [("train", 1), ("val", 1)]


@pytest.mark.parametrize("opened", ["ppo/global_step_20", "ppo/global_step_20/a.jsonl"])
def test_a_checkpoint_opened_by_itself_keeps_its_step(tmp_path, opened):
    assert checkpoints(tmp_path, ["ppo/global_step_20/a.jsonl"], opened) == [("ppo", 20)]


def test_the_rows_step_outranks_the_paths_and_the_users_layout_outranks_both(tmp_path):
    write_scores(tmp_path / "lr3-it4" / "1.jsonl", [1], step=2)
    assert rollout_core.summarize(tmp_path)[0]["step"] == 2
    [row] = rollout_core.summarize(tmp_path, layout=r"(?P<run>\w+)-it(?P<step>\d+)")
    assert (row["run"], row["step"]) == ("lr3", 4)


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("(", "not a regular expression"),
        (r"\d+", "needs a group"),
        ("(?P<step>zzz)", "matches no"),
        ("(?P<step>a)", "whole number"),
        ("(?P<run>(a+)+b)", "matches no"),
    ],
)
def test_a_bad_layout_is_explained(tmp_path, layout, cause):
    with pytest.raises(UsageError, match=cause):
        checkpoints(tmp_path, ["a" * 200 + ".jsonl"], layout=layout)


def test_folders_of_one_name_are_different_runs(tmp_path):
    folders = [write_scores(tmp_path / run / "val" / "1.jsonl", [1]).parent for run in ("ppo", "grpo")]
    assert open_catalog(folders, Choices()).runs == ["grpo/val", "ppo/val"]


@pytest.mark.parametrize(
    "names",
    [
        ["ppo/global_step_1/train.jsonl", "ppo/global_step_1/validation.jsonl"],
        ["ppo/step_1_train.jsonl", "ppo/step_1_val.jsonl"],
    ],
)
def test_training_and_validation_at_one_step_stay_apart(tmp_path, names):
    assert checkpoints(tmp_path, names) == [("ppo/train", 1), ("ppo/val", 1)]


def test_numbers_in_a_name_make_series_only_where_those_meet_at_a_step(tmp_path):
    names = [
        "a/epoch1_step_10.jsonl",
        "a/epoch2_step_20.jsonl",
        "b/seed1_step_5.jsonl",
        "b/seed2_step_5.jsonl",
    ]
    assert checkpoints(tmp_path, names) == [("a", 10), ("a", 20), ("b/seed1", 5), ("b/seed2", 5)]


def test_pooling_unlike_files_is_said_and_pooling_shards_is_not(tmp_path):
    for name in ("a/base.jsonl", "a/tuned.jsonl", "b/rank0.jsonl", "b/rank1.jsonl"):
        write_scores(tmp_path / name, [1], step=0)
    [warning] = rollout_core.load(tmp_path).warnings
    assert warning.startswith("a/tuned.jsonl: pooled with a/base.jsonl as step 0 of a")
    assert not rollout_core.load(tmp_path, layout="(?P<run>[^/]+)/").warnings


@pytest.mark.parametrize("layout", [r"iter(?P<step>\d+)/", "(?P<run>b)/"])
def test_pooling_is_still_said_where_the_layout_does_not_name_the_run(tmp_path, layout):
    for name in ("a/iter5/base.jsonl", "a/iter5/tuned.jsonl", "b/iter5/all.jsonl"):
        write_scores(tmp_path / name, [1], step=5)
    [warning] = rollout_core.load(tmp_path, layout=layout).warnings
    assert warning.startswith("a/iter5/tuned.jsonl: pooled with a/iter5/base.jsonl as step 5 of a")


@pytest.mark.parametrize(
    ("name", "scores", "episodes"),
    [
        ("10.jsonl.bak", [0], 2),
        ("10.jsonl~", [1, 0], 2),
        ("10 (1).jsonl", [1, 0], 2),
        ("10 - Copy.jsonl", [1, 0], 2),
        ("10 (1).jsonl", [0, 1], 4),
        ("10(1).jsonl", [1, 0], 2),
        ("10 2.jsonl", [1, 0], 2),
        ("Copy of 10.jsonl", [1, 0], 2),
        ("10_rank0.jsonl", [1], 2),
        ("10_rank0.jsonl", [1, 1], 4),
    ],
)
def test_backups_and_copies_count_once(tmp_path, name, scores, episodes):
    write_scores(tmp_path / "10.jsonl", [1, 0], step=10)
    write_scores(tmp_path / name, scores, step=10)
    assert len(rollout_core.load(tmp_path).episodes) == episodes


def test_a_conversion_counts_once_and_a_selection_is_warned_of(tmp_path):
    write_scores(tmp_path / "10.jsonl", [1, 0])
    (tmp_path / "10.csv").write_text("input,output,score\nQ,A,0\nR,A,1\n")
    dump = rollout_core.load(tmp_path)
    assert ([episode.dump for episode in dump.episodes], dump.warnings) == (["10.jsonl"] * 2, [])
    (tmp_path / "10.csv").write_text("input,output,score\nR,A,1\n")
    assert "10.jsonl: pooled with 10.csv" in rollout_core.load(tmp_path).warnings[0]


def test_logs_that_begin_with_a_bracket_are_passed_over_in_silence(tmp_path):
    write_scores(tmp_path / "1.jsonl", [1])
    (tmp_path / "log.txt").write_text("[2026-01-01] started\n")
    (tmp_path / "stdout").write_text("{'lr': 1}\nstarted\n")
    assert not rollout_core.load(tmp_path).warnings
