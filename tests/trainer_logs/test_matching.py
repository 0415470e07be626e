"""Each layout gives folders of dumps, and logs with the runs that they must get."""

import os

import pytest

from tests.support import trainer_logs as logs
from tests.support.trainer_logs import entropy_rows, write, write_dumps

EVENTS = "events.out.tfevents.1700000000.host.1.0"


def write_log(path, rows, **settings):
    if "tfevents" in path.name:
        return write(path, logs.events(rows))
    if path.suffix in (".json", ".jsonl"):
        return write(path, (logs.trainer_state if path.suffix == ".json" else logs.verl_file)(rows))
    return write(path, logs.verl_console(rows, **settings))


def runs_by_file(curves):
    return {file: " ".join(sorted(training.runs)) for training in curves.trainings for file in training.files}


LAYOUTS = {
    "in its folder": ("a b", {"a/train.log": "a", "b/anything_at_all.out": "b"}),
    "beside two splits": (
        "a/rollouts a/val b/val",
        {"a/train.log": "a/rollouts a/val", "b/logs/x.log": "b/val"},
    ),
    "the run itself is opened": ("rollouts val", {"slurm-123.out": "rollouts val"}),
    "dumps at the top": (".", {"train.log": "results"}),
    "splits first": ("val/a rollouts/a val/b", {"logs/a.log": "rollouts/a val/a", "val/b/x.log": "val/b"}),
    "splits in names": ("a_train a_val b_val", {"logs/a.log": "a_train a_val", "b_train.log": "b_val"}),
    "above two runs": ("a/val b/val", {"train.log": "", "logs/slurm-7.out": "", f"tb/{EVENTS}": ""}),
    "above the only run": ("a/odd_name", {"a/train.log": "a/odd_name"}),
    "named for another": ("grpo/val", {"ppo.log": "", "logs/grpo_kl0.log": "", "logs/dr_grpo.log": ""}),
    "a sibling without dumps": (
        "grpo/val",
        {"ppo/train.log": "", "old/grpo/train.log": "", f"sft/{EVENTS}": ""},
    ),
    "a sibling of the splits": ("val", {"sft/checkpoint-5/trainer_state.json": "", "other/train.log": ""}),
    "the same name a level up": ("3b/grpo/val", {"7b/grpo/train.log": "", "grpo/train.log": ""}),
    "names with times and jobs": (
        "grpo ppo dapo",
        {"logs/grpo_20260322_231829.log": "grpo", "slurm-81-ppo.out": "ppo", "logs/DAPO-4412345.out": "dapo"},
    ),
    "names that differ in numbers": (
        "lr1e-6 lr5e-6 kl0.1 kl0.01",
        {"lr5e-6.log": "lr5e-6", "kl0.01.log": "kl0.01", "kl0.001.log": ""},
    ),
    "seeds": (
        "grpo/seed1/val grpo/seed2/val grpo/seed10/val ppo/seed1/val",
        {
            "grpo/seed1/train.log": "grpo/seed1/val",
            "logs/grpo-s2.log": "grpo/seed2/val",
            "grpo/logs/seed_10.log": "grpo/seed10/val",
            "grpo/train.log": "",
            "logs/grpo.log": "",
            "logs/seed2.log": "",
            "ppo/seed2/train.log": "",
            "ppo/seed1/copy_of_seed3.log": "",
        },
    ),
    "verl's folders": (
        "a/val b/val",
        {
            f"tensorboard_log/project/a/{EVENTS}": "a/val",
            "project/b.jsonl": "b/val",
            f"tensorboard_log/project/c/{EVENTS}": "",
            f"tensorboard_log/a/c/{EVENTS}": "",
        },
    ),
    "two projects": (
        "p/a/val q/a/val q/b/val",
        {
            f"tensorboard_log/p/a/{EVENTS}": "p/a/val",
            "logs/q/a.jsonl": "q/a/val",
            f"tensorboard_log/p/b/{EVENTS}": "",
            "logs/a.log": "",
        },
    ),
    "one name in two projects": ("a b", {f"tensorboard_log/{project}/a/{EVENTS}": "" for project in "pq"}),
    "verl's folder in the run's": ("a/val b/val", {f"a/tensorboard_log/project/x/{EVENTS}": "a/val"}),
    "two experiments in the run's": (
        "val",
        {f"tensorboard_log/project/{name}/{EVENTS}": "" for name in "xy"},
    ),
    "one of two is named": ("a/val", {"a/logs/a.log": "a/val", "a/logs/b.log": ""}),
    "transformers": (
        "a/completions b/completions",
        {
            "a/checkpoint-5/trainer_state.json": "a/completions",
            f"b/runs/Mar02_10-11-12_node7/{EVENTS}": "b/completions",
        },
    ),
    "weights and biases": ("a/val b/val", {"a/wandb/run-20260102_030405-x1y2/files/output.log": "a/val"}),
    "series in one folder": ("ppo_step_1.jsonl grpo_step_1.jsonl", {"ppo.log": "ppo", "train.log": ""}),
    "folders of steps": ("a/global_step_1 a/global_step_2 b/step_1", {"a/x.log": "a"}),
    "two runs with the same words": (
        "outputs/a/val runs/a/val",
        {"outputs/a/x.log": "outputs/a/val", "a.log": ""},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_log_goes_to_its_run_or_to_none(tmp_path, curves_in, layout):
    folders, expected = LAYOUTS[layout]
    write_dumps(tmp_path / "results", folders)
    for number, name in enumerate(expected):
        write_log(tmp_path / "results" / name, entropy_rows([1, 2], start=number))
    curves = curves_in(tmp_path / "results")
    assert runs_by_file(curves) == expected
    assert all(training.why_unmatched for training in curves.unmatched())


@pytest.mark.parametrize(
    ("name", "settings", "runs"),
    [
        ("slurm-1.out", {"validation_data_dir": "/moved/from/grpo/seed1/val"}, "grpo/seed1/val"),
        ("slurm-1.out", {"validation_data_dir": "/moved/from/dapo/seed1/val"}, ""),
        ("slurm-1.out", {"validation_data_dir": "./val", "rollout_data_dir": None}, ""),
        ("slurm-1.out", {"project_name": "p", "experiment_name": "grpo_seed2"}, "grpo/seed2/val"),
        ("slurm-1.out", {"project_name": "grpo", "experiment_name": "seed2"}, "grpo/seed2/val"),
        ("slurm-1.out", {"project_name": "p", "experiment_name": "seed2"}, ""),
        ("slurm-1.out", {"experiment_name": "grpo"}, ""),
        ("ppo_old/x.log", {"validation_data_dir": "/was/ppo/val", "experiment_name": "ppo"}, "ppo_old/val"),
    ],
)
def test_the_printed_configuration_names_the_run(tmp_path, curves_in, name, settings, runs):
    write_dumps(tmp_path, "grpo/seed1/val grpo/seed2/val ppo/val ppo_old/val")
    write_log(tmp_path / name, entropy_rows([1]), **settings)
    assert runs_by_file(curves_in(tmp_path)) == {name: runs}


def test_experiments_that_follow_one_another_in_one_file_are_kept_apart(tmp_path, curves_in):
    write_dumps(tmp_path, "a b")
    parts = [
        logs.verl_console(entropy_rows([0], start), experiment_name=name) for start, name in enumerate("abc")
    ]
    write(tmp_path / "a/sweep.log", "".join(parts))
    found = {each.name: each.get("entropy").values.tolist() for each in curves_in(tmp_path).trainings}
    assert found == {"a": [0], "b": [1], "a/sweep.log (c)": [2]}


@pytest.mark.parametrize(
    ("name", "opened", "runs"),
    [
        ("far/away/grpo_seed1.log", "far", "grpo/seed1/val"),
        ("far/away/grpo_seed1.log", "far/away/grpo_seed1.log", "grpo/seed1/val"),
        ("far/grpo/seed1/train.log", "far/grpo/seed1", "grpo/seed1/val"),
        (f"far/tensorboard_log/project/ppo/{EVENTS}", "far", "ppo/val"),
        ("far/project/ppo.jsonl", "far/project", "ppo/val"),
        ("far/dapo/seed1/train.log", "far/dapo/seed1", ""),
        ("far/train.log", "far/train.log", ""),
        ("results/ppo/train.log", "results/ppo", "ppo/val"),
    ],
)
def test_logs_from_elsewhere(tmp_path, curves_in, name, opened, runs):
    write_dumps(tmp_path / "results", "grpo/seed1/val ppo/val")
    write_log(tmp_path / name, entropy_rows([1]))
    curves = curves_in(tmp_path / "results", tmp_path / opened)
    assert list(runs_by_file(curves).values()) == [runs]
    assert not curves.faults


def test_a_layout_names_the_run_and_pooled_seeds_get_no_log(tmp_path, curves_in):
    write_dumps(tmp_path, "a/seed1 a/seed2 b/seed1")
    for start, folder in enumerate(["a/seed1", "a/seed2", "b/seed1"]):
        write_log(tmp_path / folder / "train.log", entropy_rows([1], start))
    assert list(runs_by_file(curves_in(tmp_path, layout="(?P<run>[ab])/")).values()) == ["b", "", ""]


def test_one_trainings_logs_are_joined_and_the_exact_value_wins(tmp_path, curves_in):
    write_dumps(tmp_path, "a b")
    write_log(tmp_path / "a/train.log", [(step, {"actor/lr": "0.000", "x/y": 1}) for step in (1, 2, 3)])
    write_log(tmp_path / "project/a.jsonl", [(step, {"actor/lr": 1e-6}) for step in (1, 2)])
    training = curves_in(tmp_path).of_run("a")
    assert training.get("actor/lr").values.tolist() == [1e-6, 1e-6, 0]
    assert len(training.get("x/y").values) == 3
    assert not training.notes


@pytest.mark.parametrize("copied", [True, False])
def test_a_resumed_job_continues_the_one_before(tmp_path, curves_in, copied):
    write_dumps(tmp_path, "a b")
    write_log(tmp_path / "a/slurm-10.out", [(step, {"x/y": 2}) for step in (3, 4, 5)])
    earlier = write_log(tmp_path / "a/slurm-9.out", [(step, {"x/y": 1}) for step in (1, 2, 3, 4)])
    if not copied:
        os.utime(earlier, (0, 0))
    training = curves_in(tmp_path).of_run("a")
    assert training.get("x/y").values.tolist() == [1, 1, 2, 2, 2]
    assert "from 3 to 4 were logged again" in training.notes[0]
