import numpy as np
import pytest
import torch

import rollout_core
from rollout_core.catalog import episodes as fetching
from rollout_core.catalog.catalog import open_catalog
from rollout_core.formats.dialects.stripped_chat import split_chat
from rollout_core.runs.plan import Choices
from tests.support.dataproto_files import write_dataproto
from tests.support.dumps import verl_row, write_lines


@pytest.mark.parametrize(
    ("prompt", "output", "expected"),
    [
        ("system\nS\nuser\nQ\nassistant\n", "A", "system:S user:Q assistant:A"),
        ("user\nQ\nassistant\n", "A\nuser\nR\nassistant\nB", "user:Q assistant:A user:R assistant:B"),
        ("user\nQ\nassistant\n", "ask the\nuser\nfirst", "user:Q assistant:ask the\nuser\nfirst"),
        ("user\nQ\nassistant\n<think>", "A", "user:Q assistant:<think>A"),
        ("system\n\nSuser\n\nQassistant\n\n", "A", "system:S user:Q assistant:A"),
        ("user\nQ\nmodel\n", "A", "user:Q assistant:A"),
        ("2 + 2 =", "4\nassistant\n", "user:2 + 2 = assistant:4\nassistant\n"),
    ],
)
def test_roles_are_recovered_from_stripped_text(prompt, output, expected):
    asked, replied = split_chat(prompt, output)
    assert " ".join(f"{message.role}:{message.content}" for message in asked + replied) == expected


def test_scattered_outputs_make_one_episode_and_padding_none(tmp_path):
    later = {"input": "user\nQuestion 0?\nassistant\nAn answer.\nuser\nSure?\nassistant\n", "output": "Yes."}
    rows = [
        verl_row(0, 1, uid="ab_0_1") | later,
        verl_row(0, 0, uid="ab_1_0"),
        verl_row(0, 0, uid=f"pad{'3e' * 16}_0_0"),
        verl_row(0, 1, uid="ab_0_0"),
    ]
    first, second = rollout_core.load(write_lines(tmp_path / "5.jsonl", rows)).episodes
    assert [message.content for message in first.messages] == ["Question 0?", "An answer.", "Sure?", "Yes."]
    assert (first.success, first.turns, second.success, second.turns) == (True, 2, False, 1)
    assert (first.group, first.problem) == (second.group, second.problem)


def test_few_shot_examples_belong_to_the_problem_and_are_no_turns(tmp_path):
    shots = "user\n1 + 1?\nassistant\n2\n"
    rows = [verl_row(problem, 1) for problem in range(2)]
    rows = [row | {"input": shots + row["input"]} for row in rows]
    first, second = rollout_core.load(write_lines(tmp_path / "5.jsonl", rows)).episodes
    assert first.turns == 1
    assert first.problem != second.problem


def test_a_trainers_batch_of_ids_alone(tmp_path):
    tensors = {
        "prompts": np.array([[0, 5, 6], [9, 5, 6], [0, 5, 7]]),
        "attention_mask": np.array([[0, 1, 1, 1, 1, 1, 1]] * 3),
        "response_mask": np.array([[1, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]]),
        "token_level_scores": np.array([[0, 0, 0, 0.7], [0, 0.1, 0, 0], [0, 0, 0, 0]], dtype=np.float32),
    }
    write_dataproto(
        tmp_path / "batch", tensors, {"uid": list("aab"), "data_source": ["gsm"] * 3}, {"global_steps": 9}
    )
    episodes = rollout_core.load(tmp_path, success="score >= 0.7").episodes
    assert [(e.step, e.env, e.turns, e.success) for e in episodes] == [
        (9, "gsm", 2, True),
        (9, "gsm", 1, False),
        (9, "gsm", 0, False),
    ]
    assert episodes[0].problem == episodes[1].problem != episodes[2].problem
    assert rollout_core.load(tmp_path).to_tensordict()["prompts"].tolist() == tensors["prompts"].tolist()


def test_uids_that_only_look_like_verls_name_groups(tmp_path, monkeypatch):
    rows = [verl_row(n, score, uid=f"aime_2024_{n}") for n, score in [(1, 1), (1, 0), (2, 1), (2, 1)]]
    path = write_lines(tmp_path / "5.jsonl", rows)
    episodes = rollout_core.load(path).episodes
    assert [(e.group, e.success) for e in episodes] == [(row["uid"], row["score"]) for row in rows]
    monkeypatch.setattr(fetching, "_SMALL_FILE", 0)
    assert fetching.fetch_episodes(open_catalog([path], Choices()), [0, 2]) == [episodes[0], episodes[2]]


def test_one_repeated_line_does_not_discredit_the_uids(tmp_path):
    rows = [verl_row(0, 1, uid=f"ab_{rollout}_0") for rollout in (0, 0, 1, 2, 3)]
    assert [e.group for e in rollout_core.load(write_lines(tmp_path / "5.jsonl", rows)).episodes] == [
        "ab"
    ] * 4


def test_an_instruction_beside_the_input_is_part_of_the_problem(tmp_path):
    rows = [{"instruction": verb, "input": "3, 4", "output": "7", "score": 1} for verb in ("Add", "Multiply")]
    first, second = rollout_core.load(write_lines(tmp_path / "a.jsonl", rows)).episodes
    assert first.problem != second.problem


@pytest.mark.parametrize(
    ("tensors", "columns"),
    [
        ({"acc": np.array([[True], [False]])}, {}),
        ({}, {"acc": [torch.tensor(1.0), np.array([0])]}),
        ({}, {"acc": np.array([b"True", b"False"])}),
    ],
)
def test_success_in_arrays_and_bytes(tmp_path, tensors, columns):
    tensors = {"token_level_scores": np.full((2, 1), 0.5), **tensors}
    path = write_dataproto(tmp_path / "a.pkl", tensors, {"data_source": [b"gsm"] * 2, **columns}, {})
    assert [(e.env, e.success) for e in rollout_core.load(path).episodes] == [("gsm", True), ("gsm", False)]


def test_an_id_is_the_same_as_a_number_and_as_text(tmp_path):
    rows = [verl_row(0, 1, uid=uid) for uid in (-7, "-7", 2**52, str(2**52), "007")]
    episodes = rollout_core.load(write_lines(tmp_path / "5.jsonl", rows)).episodes
    assert [episode.group for episode in episodes] == [-7, -7, 2**52, 2**52, "007"]
