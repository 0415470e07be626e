import gzip
import json
import math
import os

import numpy as np
import pytest

from rollout_core.trainer_logs import reading
from rollout_core.trainer_logs.library import LogLibrary, log_roots
from tests.support import trainer_logs as logs
from tests.support.trainer_logs import PREFIX, append, entropy_rows, write

EVENTS = "events.out.tfevents.1700000000.host.1.0"
WRITERS = {
    "train.log": logs.verl_console,
    "slurm-12.out": logs.verl_console,
    "train.txt": logs.verl_console,
    "project/experiment.jsonl": logs.verl_file,
    EVENTS: logs.events,
    "trainer_state.json": logs.trainer_state,
}


class Watched:
    def __init__(self, folder):
        self.library = LogLibrary(log_roots([folder]))

    def curves(self):
        self.library.refresh([])
        return self.library.curves(())

    def values(self):
        return {
            key: dict(zip(series.steps.tolist(), series.values.tolist(), strict=True))
            for training in self.curves().trainings
            for key, series in training.series.items()
        }

    def warnings(self):
        return " ".join(self.curves().warnings())


def values_in(path):
    return Watched(path).values()


def as_values(rows):
    values = {}
    for step, row in rows:
        for key, value in row.items():
            values.setdefault(key, {})[step] = value
    return values


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.fixture
def bytes_read(monkeypatch):
    """The size of each read from a file."""
    from rollout_core.storage.local import LocalStore

    sizes, plain_open = [], LocalStore.open

    def counting_open(store, path):
        stream = plain_open(store, path)
        plain_read = stream.read

        def read(size):
            sizes.append(len(data := plain_read(size)))
            return data

        stream.read = read
        return stream

    monkeypatch.setattr(LocalStore, "open", counting_open)
    return sizes


@pytest.mark.parametrize("sample", ["tfevents", "trainer-state", "verl-console", "verl-file"])
def test_real_logs_give_their_true_values(corpus, cli, sample):
    truth = json.loads((corpus / "logs" / sample / "truth.json").read_text())
    outcome = cli("logs", corpus / "logs" / sample, "--json")
    found = {item["key"]: dict(zip(item["steps"], item["values"], strict=True)) for item in outcome.json}
    assert outcome.err == ""
    assert len({step for values in found.values() for step in values}) == truth["steps"]
    assert [[key, step, found[key][step]] for key, step, _ in truth["values"]] == truth["values"]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("block", [61, 2**20])
def test_every_kind_gives_what_was_logged_wherever_a_block_ends(tmp_path, monkeypatch, name, block):
    monkeypatch.setattr(reading, "_BLOCK", block)
    rows = [(0, {"val-core/a/acc/mean@1": 0.25}), *entropy_rows(range(1, 200)), (199, {"critic/kl": -2.0})]
    write(tmp_path / name, WRITERS[name](rows))
    assert values_in(tmp_path) == as_values(rows)


@pytest.mark.parametrize("name", ["train.log", "experiment.jsonl", EVENTS])
def test_a_log_cut_at_any_byte_gives_no_wrong_value_and_is_taken_up_again(tmp_path, name):
    rows = [(step, {"actor/entropy": 0.515625, "actor/grad_norm": 123.5 + step}) for step in (9, 10)]
    content, truth = as_bytes(WRITERS.get(name, logs.verl_file)(rows)), as_values(rows)
    path, watched = write(tmp_path / name, b""), Watched(tmp_path)
    for position in range(len(content)):
        append(path, content[position : position + 1])
        assert all(values.items() <= truth[key].items() for key, values in watched.values().items())
    assert watched.values() == truth
    assert watched.warnings() == ""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a/b:np.float64(0.1) - c:np.int32(2) - d:True - e:np.False_", {"a/b": 0.1, "c": 2, "d": 1, "e": 0}),
        ("a/b:1e-06 - c:-2.5 - d:np.float32(-3.0)", {"a/b": 1e-6, "c": -2.5, "d": -3}),
        ("a/b:tensor(0.5, device='cuda:0') - c:array([2.])", {"a/b": 0.5, "c": 2}),
        ("a/b:hold - c/d:[1, 2] - e:None - f:3 - g:3way", {"f": 3}),
        (
            "val/hf:gsm8k/acc:0.5 - val/my set (v2)/acc:1 - val/x:y:2",
            {"val/hf:gsm8k/acc": 0.5, "val/my set (v2)/acc": 1, "val/x:y": 2},
        ),
        (
            "training/global_step:7 - timing_s/step:46 - a/b:1",
            {"training/global_step": 7, "timing_s/step": 46, "a/b": 1},
        ),
        ("a/b:1 - c:2.5\x1b[32m [repeated 3x across cluster]\x1b[0m", {"a/b": 1, "c": 2.5}),
        ("a/b:1 - c:2.5\rTraining Progress: 4%", {"a/b": 1, "c": 2.5}),
        ("a/b:1 - c:2.5Training Progress:   4%| 1/9 [00:46<14:08]", {"a/b": 1, "c": 2.5}),
        ("a/b:1 - c:2.52026-01-02 03:04:05 INFO", {"a/b": 1}),
        (f"a/b:1 - c:2.5{PREFIX}step:3 - d/e:4", {"a/b": 1, "c": 2.5, "d/e": 4}),
        ("a/b:1\r", {"a/b": 1}),
    ],
)
def test_values_as_verl_prints_them(tmp_path, line, expected):
    write(tmp_path / "train.log", f"Progress: 3%| 1.2s/it]step:3 - {line}\n")
    assert values_in(tmp_path) == {key: {3: value} for key, value in expected.items()}


def test_other_output_is_not_taken_for_metrics(tmp_path):
    other = [
        "[response] step:1 - add the apples:5",
        "step:2 - see the path a/b:7",
        "global_step:5 - a/b:9",
        "config: {'a/b': 1}",
        "\udcff\x00",
    ]
    noise = "\n".join([*other, ""]).encode(errors="surrogateescape")
    write(tmp_path / "train.log", noise + logs.verl_console(entropy_rows([1])).encode())
    assert values_in(tmp_path) == as_values(entropy_rows([1]))


def test_text_null_and_nan_in_verls_file(tmp_path):
    rows = [(1, {"mode": "hold", "a": None, "b": math.nan, "c": "0.5", "d": [1], "e": math.inf, "f": True})]
    write(
        tmp_path / "run.jsonl", logs.verl_file(rows) + "\n{broken\n" + logs.verl_file([(2, {"a": 3})]).strip()
    )
    watched = Watched(tmp_path)
    values = {item["key"]: item["values"] for item in watched.curves().records()}
    assert values == {"a": [None, 3], "b": [None], "c": [0.5], "e": [None], "f": [1]}
    assert "run.jsonl: left out: 1 damaged line" in watched.warnings()


@pytest.mark.parametrize("name", ["train.log", "project/experiment.jsonl", EVENTS])
def test_a_resumed_run_gives_its_later_values_and_says_so(tmp_path, name):
    first, second = entropy_rows(range(1, 11)), entropy_rows(range(6, 9), start=2)
    write(tmp_path / name, WRITERS[name](first + second))
    watched = Watched(tmp_path)
    assert watched.values() == as_values(first + second)
    assert "Steps from 6 to 8 were logged again" in watched.warnings()
    assert "after step 8 are from before the restart" in watched.warnings()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("steps", [3, 5, 9])
def test_an_overwritten_log_is_read_anew(tmp_path, name, steps):
    write(tmp_path / name, WRITERS[name](entropy_rows(range(5))))
    watched = Watched(tmp_path)
    watched.values()
    write(tmp_path / name, WRITERS[name](rows := entropy_rows(range(steps), start=2)))
    assert watched.values() == as_values(rows)


def test_only_what_was_appended_is_read_and_other_output_changes_nothing(tmp_path, bytes_read):
    path = write(tmp_path / "train.log", logs.verl_console(entropy_rows(range(5000))))
    watched = Watched(tmp_path)
    before = watched.curves()
    bytes_read.clear()
    assert watched.curves() is before
    assert not bytes_read
    append(path, "Saving a checkpoint\n")
    assert watched.curves() is before
    append(path, logs.verl_console(entropy_rows([5000])))
    assert len(watched.values()["actor/entropy"]) == 5001
    assert sum(bytes_read) < path.stat().st_size / 10
    path.unlink()
    assert watched.values() == {}


def test_a_large_log_is_remembered_until_it_changes(tmp_path, bytes_read):
    content = logs.verl_console(entropy_rows(range(20_000)), experiment_name="a")
    path = write(tmp_path / "train.log", content)
    first = values_in(tmp_path)
    bytes_read.clear()
    watched = Watched(tmp_path)
    assert watched.values() == first
    assert sum(bytes_read) < len(content) / 10
    write(path, content.replace("step:9000 - actor/entropy:-", "step:9000 - actor/entropy:+"))
    assert watched.values()["actor/entropy"][9000] == -first["actor/entropy"][9000]


def test_an_unrelated_log_is_only_sampled(tmp_path, bytes_read):
    path = write(tmp_path / "server.log", "GET /index.html 200 overlay pid=3 step: done\n" * 500_000)
    assert not Watched(tmp_path).curves().trainings
    assert 0 < sum(bytes_read) < path.stat().st_size / 50


@pytest.mark.parametrize(("start", "whole"), [(f"{PREFIX}starting\n", False), ("", True)])
def test_metrics_deep_in_other_output_are_found(tmp_path, start, whole):
    noise = "loading shard\n" * 20_000
    path = write(tmp_path / "job.log", start + noise + "step:1 - a/b:2\n" + noise)
    assert values_in(path if whole else tmp_path) == {"a/b": {1: 2}}


def test_a_compressed_console_log(tmp_path):
    write(tmp_path / "train.log.gz", gzip.compress(logs.verl_console(entropy_rows([1, 2])).encode()))
    assert values_in(tmp_path) == as_values(entropy_rows([1, 2]))


@pytest.mark.parametrize("form", ["simple", "float_val", "double_val", "tensor_content"])
def test_each_form_of_a_scalar_in_tensorboard(tmp_path, form):
    write(tmp_path / EVENTS, logs.events([(0, {"a": 0.0, "args/text": "words"}), (300, {"a": 1.5})], form))
    assert values_in(tmp_path) == {"a": {0: 0, 300: 1.5}}


def test_event_files_of_one_folder_are_one_log_in_the_order_of_their_names(tmp_path):
    first, second = entropy_rows(range(12_000)), entropy_rows(range(11_990, 12_010), start=2)
    later = write(tmp_path / "events.out.tfevents.1700000900.a.1.0", logs.events(second))
    write(tmp_path / "events.out.tfevents.1700000100.b.1.0", logs.events(first) + logs.record(b"torn")[:-3])
    os.utime(later, (0, 0))
    assert len(Watched(tmp_path).curves().trainings) == 1
    assert values_in(tmp_path) == as_values(first + second)


def test_damage_in_an_event_file_is_named_and_the_rest_kept(tmp_path):
    flipped = bytearray(logs.events(entropy_rows([2])))
    flipped[-5] ^= 1
    write(tmp_path / "a" / EVENTS, logs.events(entropy_rows([1])) + flipped + logs.events(entropy_rows([3])))
    write(tmp_path / "b" / EVENTS, logs.events([(1, {"b": 1})]) + bytes(40))
    watched = Watched(tmp_path)
    assert watched.values() == as_values(entropy_rows([1, 3])) | {"b": {1: 1}}
    assert "left out: 1 damaged record" in watched.warnings()
    assert "it is damaged at byte" in watched.warnings()


def test_only_the_newest_readable_trainer_state_is_used(tmp_path):
    write(tmp_path / "checkpoint-9/trainer_state.json", "never opened")
    write(tmp_path / "checkpoint-10/trainer_state.json", logs.trainer_state(entropy_rows(range(11))))
    write(tmp_path / "checkpoint-20/trainer_state.json", logs.trainer_state(entropy_rows(range(21)))[:-9])
    watched = Watched(tmp_path)
    assert watched.values() == as_values(entropy_rows(range(11)))
    assert [fault.split("/")[1] for fault in watched.curves().faults] == ["checkpoint-20"]


@pytest.mark.parametrize("per_rollout", [1, 2, 16])
@pytest.mark.parametrize("rollouts", [range(1), range(3), range(40, 44)])
def test_slimes_optimiser_steps_are_placed_at_their_rollouts(tmp_path, per_rollout, rollouts):
    evaluation = "eval 2: {'eval/aime': np.float64(0.25), 'eval/name': 'x', 'eval/last': nan}\n"
    write(tmp_path / "run.log", logs.slime_console(rollouts, per_rollout) + evaluation)
    (training,) = Watched(tmp_path).curves().trainings
    entropy = training.get("entropy")
    assert entropy.steps.tolist() == list(range(rollouts.start * per_rollout, rollouts.stop * per_rollout))
    assert np.floor(entropy.positions).tolist() == np.repeat(rollouts, per_rollout).tolist()
    assert entropy.values.tolist() == (1 - entropy.steps / 128).tolist()
    assert training.get("train_reward").positions.tolist() == list(rollouts)
    assert training.get("response_length").values.tolist() == [100 + rollout for rollout in rollouts]
    assert training.get("eval/aime").values.tolist() == [0.25]
    assert training.get("eval/name") is None


@pytest.mark.parametrize(
    ("name", "keys", "taken"),
    [
        ("entropy", ["actor/entropy_loss", "actor/entropy"], "actor/entropy"),
        ("kl", ["actor/ppo_kl", "rollout_corr/kl"], None),
        ("kl", ["eval/kl", "train/kl"], "train/kl"),
        ("grad_norm", ["critic/grad_norm"], None),
        ("clip_fraction", ["response_length/clip_ratio", "completions/clipped_ratio"], None),
        ("truncated_share", ["train/completions/clipped_ratio"], "train/completions/clipped_ratio"),
        ("train_reward", ["critic/rewards/mean", "critic/score/mean"], "critic/score/mean"),
    ],
)
def test_common_names(tmp_path, name, keys, taken):
    write(tmp_path / EVENTS, logs.events([(1, dict.fromkeys(keys, 1.0))]))
    series = Watched(tmp_path).curves().trainings[0].get(name)
    assert (series and series.key) == taken


def test_a_loss_that_is_switched_off_does_not_hide_the_penalty(tmp_path):
    rows = [(1, {"actor/kl_loss": 0.0, "actor/reward_kl_penalty": 0.25, "actor/entropy": 0.0})]
    write(tmp_path / "train.log", logs.verl_console(rows))
    (training,) = Watched(tmp_path).curves().trainings
    assert [training.get(name).values.tolist() for name in ("kl", "entropy")] == [[0.25], [0]]
