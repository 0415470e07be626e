"""Dumps on which the first release gave a wrong number, or lost episodes without a word."""

import csv
import io
import json
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
import torch
from tensordict import NonTensorStack, TensorDict

import rollout_core
from rollout_core.containers import json_lines
from rollout_core.errors import UsageError
from tests.support.dataproto_files import saved, write_dataproto
from tests.support.dumps import chat, verl_row, write_json, write_lines, write_scores

SCORES = {"token_level_scores": np.array([[1], [0]], np.float32)}


def loaded(path, *names):
    return [tuple(getattr(episode, name) for name in names) for episode in rollout_core.load(path).episodes]


def write_with(folder, kind, extras):
    """Two episodes with one prompt, each with its own of `extras`."""
    if kind == "verl-pickle":
        columns = {name: [extra.get(name) for extra in extras] for name in {*extras[0], *extras[1]}}
        return write_dataproto(folder / "a.pkl", SCORES, {"raw_prompt": [chat("Q")] * 2, **columns}, {})
    row = {
        "verl-jsonl": verl_row(0, 0),
        "json": {"messages": chat("Q", "A"), "reward": 0},
        "verifiers": {"example_id": 0, "prompt": chat("Q"), "completion": "A", "reward": 0},
        "tau-bench": {"task_id": 0, "traj": chat("Q", "A"), "reward": 0},
        "ragen-jsonl": {"messages": chat("Q", "A"), "metadata": {"Box/success": 0}},
        "shoprlve-trace": {"conversation": chat("Q", "A"), "reward_breakdown": {}, "reward": 0},
    }[kind]
    return write_lines(folder / "a.jsonl", [row | extra for extra in extras])


@pytest.mark.parametrize(
    ("kind", "extra_of"),
    [
        ("verl-jsonl", lambda answer: {"gts": answer}),
        ("verl-pickle", lambda answer: {"reward_model": {"ground_truth": answer}}),
        ("json", lambda answer: {"Ground Truth": answer}),
    ],
)
def test_one_prompt_with_two_expected_answers_is_two_problems(tmp_path, kind, extra_of):
    first, second = loaded(write_with(tmp_path, kind, [extra_of(7), extra_of("8")]), "expected", "problem")
    assert (first[0], second[0]) == ("7", "8")
    assert first[1] != second[1]
    first, second = loaded(write_with(tmp_path, kind, [extra_of(7.0), extra_of("7")]), "problem")
    assert first == second


@pytest.mark.parametrize(
    "kind", ["verl-jsonl", "verl-pickle", "json", "verifiers", "tau-bench", "ragen-jsonl", "shoprlve-trace"]
)
def test_errors_and_truncation_are_read_from_every_kind_of_row(tmp_path, kind):
    extras = [{"info": {"error": "timed out"}, "finish_reason": "stop"}, {"finish_reason": "length"}]
    assert loaded(write_with(tmp_path, kind, extras), "error", "truncated") == [
        ("timed out", False),
        (None, True),
    ]


@pytest.mark.parametrize("value", [None, "", "None", False, 0, 0.25, [], {}, "ok"])
def test_an_error_field_that_says_nothing_is_no_error(tmp_path, value):
    assert loaded(write_lines(tmp_path / "a.jsonl", [verl_row(0, 1, error=value)]), "error") == [(None,)]


def test_a_score_that_is_a_list_is_its_sum(tmp_path):
    lists = [[0, 0, 1], [0.1, 0.2, -0.3], []]
    write_lines(tmp_path / "verl.jsonl", [verl_row(n, score) for n, score in enumerate(lists)])
    with (tmp_path / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("prompt", "response", "reward"), *(("Q", "A", score) for score in lists)]
        )
    rows = [{"prompt": "Q", "response": "A", "reward": np.array(score)} for score in lists]
    (tmp_path / "rows.pkl").write_bytes(pickle.dumps(rows))
    for path in tmp_path.iterdir():
        assert loaded(path, "score") == [(1,), (0,), (None,)], path.name


def write_queue_batch(folder, step, keys, scores):
    extras = NonTensorStack(*[{"reward_extra_info": {"acc": score > 1}} for score in scores])
    columns = {"rm_scores": torch.tensor(scores)[:, None], "extra_fields": extras}
    batch = {"tensordict": TensorDict(columns, [len(keys)]), "keys": keys, "tags": [{}] * len(keys)}
    path = write_json(folder / str(step) / "0" / "meta.json", {"global_steps": step}).with_name("tq_batch.pt")
    path.write_bytes(saved(batch))


def test_verls_rollout_skip_files_are_one_run_of_whole_episodes(tmp_path):
    for step in (1, 2):
        write_queue_batch(tmp_path / "new", step, ["p_0_1", "p_1_0", "p_0_0"], [1.5, 0.5, 0.0])
        for name in ("gen_batch.dp", "new_batch.dp"):
            write_dataproto(tmp_path / "old" / str(step) / name, SCORES, {"uid": ["p", "p"]}, {})
    assert loaded(tmp_path, "run", "step", "group", "success") == [
        (run, step, "p", success) for run in ("new", "old") for step in (1, 2) for success in (True, False)
    ]


@pytest.mark.filterwarnings("ignore:.*identical")
def test_the_corpus_folders_that_readers_got_wrong(corpus):
    def summary(name, *keys):
        rows = rollout_core.summarize(corpus / "misleading" / name)
        assert len({row["run"] for row in rows}) == 1
        return [tuple(row[key] for key in keys) for row in rows]

    assert summary("token-reward-lists", "success_rate") == [(0.375,)]
    assert summary("token-reward-lists", "pass_at_k")[0][0]["2"] == 0.75
    assert summary("tq-multi", "episodes", "success_rate") == [(4, 0.5)]
    assert summary("tq-acc", "success_rate") == [(0.5,)]
    assert summary("tq-steps", "step") == summary("skip-steps", "step") == [(1,), (2,), (3,)]
    assert summary("errored-rollouts", "errors") == [(0,), (40,)]
    assert summary("crashed-trials", "errors", "success_rate") == [(3, 0.875)]


@pytest.mark.parametrize("name", ["backup.tar", "backup.tar.gz", "20.jsonl.bak", "backup.zip"])
def test_an_archive_in_a_run_is_named_as_one_and_not_counted(tmp_path, name):
    dump = write_scores(tmp_path / "20.jsonl", [1, 0])
    if name.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.write(dump, dump.name)
    else:
        with tarfile.open(tmp_path / name, "w:gz" if name.endswith(".gz") else "w") as archive:
            archive.add(dump, dump.name)
    found = rollout_core.load(tmp_path)
    assert len(found.episodes) == 2
    (warning,) = found.warnings
    assert warning.startswith(f"{name}: it is a ")
    assert "archive, and is not read; unpack it" in warning


def test_what_may_hold_episodes_gets_a_warning_with_its_keys_and_the_rest_none(tmp_path):
    write_scores(tmp_path / "1.jsonl", [1])
    write_lines(
        tmp_path / "theirs.jsonl", [{"asked": "What is 2 + 2?", "replied": "4 it is", "marks": 1}] * 2
    )
    write_json(tmp_path / "nested.json", {"runs": {"a": {"rollouts": [{"turns": chat("Q", "A")}]}}})
    (tmp_path / "2.jsonl.lz4").write_bytes(b"\x04\x22\x4d\x18" + bytes(20))
    write_lines(tmp_path / "metrics.jsonl", [{"step": step, "data": {"reward": 0.5}} for step in range(3)])
    write_lines(
        tmp_path / "prompts.jsonl", [{"question": "What is 2 + 2?", "answer": 4, "id": n} for n in range(3)]
    )
    write_json(tmp_path / "args.json", {"lr": 1e-6, "note": "a first try"})
    (tmp_path / "loss.csv").write_text("step,loss\n1,0.5\n2,0.4\n")
    warnings = dict(warning.split(": ", 1) for warning in rollout_core.load(tmp_path).warnings)
    assert set(warnings) == {"theirs.jsonl", "nested.json", "2.jsonl.lz4"}
    assert "asked, replied, marks" in warnings["theirs.jsonl"]
    assert "“Adding a format” in docs/formats.md" in warnings["theirs.jsonl"]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("a.json", lambda rows: json.dumps(rows, ensure_ascii=False, indent=1)),
        ("a.json", lambda rows: json.dumps({"results": rows}, ensure_ascii=False)),
        ("a.jsonl", lambda rows: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)),
        ("a.csv", as_csv),
    ],
)
def test_a_bad_byte_spoils_only_itself(tmp_path, name, spell):
    rows = [{"prompt": f"Où est {n} ÷ 2?", "response": f"café #{n}", "score": 1} for n in range(3)]
    (path := tmp_path / name).write_text(spell(rows), encoding="utf-8")
    problems = loaded(path, "problem")
    path.write_bytes(path.read_bytes().replace(b"#1", b"\xe91"))
    found = rollout_core.load(path)
    assert [episode.messages[-1].content for episode in found.episodes] == [
        "café #0",
        "café \ufffd1",
        "café #2",
    ]
    assert loaded(path, "problem") == problems
    assert ["not UTF-8" in warning for warning in found.warnings] == [True]


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize(
    ("junk", "cause"),
    [
        ('{"input": "' + "a" * 2**20 + '"}\n', "longer than 1 MiB"),
        ("INFO a line of log\n" * 10_001, "10,001 lines"),
    ],
    ids=["a long line", "a long log"],
)
def test_junk_does_not_discard_the_good_rows(tmp_path, monkeypatch, junk, cause, at):
    monkeypatch.setattr(json_lines, "LONGEST_LINE", 2**20)
    lines = [json.dumps(verl_row(n, n)) + "\n" for n in range(2)]
    (tmp_path / "1.jsonl").write_text("".join([*lines[:at], junk, *lines[at:]]))
    found = rollout_core.load(tmp_path)
    assert [episode.success for episode in found.episodes] == [False, True]
    assert [cause in warning for warning in found.warnings] == [True]


@pytest.mark.filterwarnings("ignore:.*first 2,000")
def test_a_refusal_at_a_limit_names_the_limit(tmp_path):
    path = write_lines(tmp_path / "1.jsonl", [verl_row(0, 0, **{f"f{n}": 1 for n in range(2100)})])
    assert rollout_core.summarize(path, success="f450")[0]["success_rate"] == 1
    with pytest.raises(UsageError, match="first 2,000 fields"):
        rollout_core.summarize(path, success="f2050")
    if np.lib.NumpyVersion(np.__version__) >= "2.0.0":
        write_dataproto(tmp_path / "2.pkl", SCORES, {"deep": np.zeros((2, *[1] * 32))}, {})
        assert any("more than 32 dimensions" in warning for warning in rollout_core.load(tmp_path).warnings)
