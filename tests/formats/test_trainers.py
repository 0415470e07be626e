"""The traps of each trainer's files. test_contract.py has what holds for them all."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rollout_core
from rollout_core.catalog import episodes as fetching
from rollout_core.catalog.catalog import open_catalog
from rollout_core.dump import episode_record
from rollout_core.episode import Message, TokenValues, ToolCall
from rollout_core.formats.reading import DumpReader
from rollout_core.runs.plan import Choices
from tests.support import trainer_files as files
from tests.support.dumps import chat, write_json, write_lines
from tests.support.trainer_files import ANSWER, question, templated, write_parquet, write_torch

CALC = ToolCall("calc", '{"expr": "2*3"}')
TOOL_TURNS = [
    Message("assistant", "Let me see.", (CALC,)),
    Message("tool", "6"),
    Message("assistant", ANSWER),
]


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


def read(path, **choices):
    dump = rollout_core.load(path, **choices)
    assert dump.warnings == []
    return dump.episodes


def values(path, *names):
    rows = [tuple(getattr(episode, name) for name in names) for episode in read(path)]
    return rows if len(names) > 1 else [row[0] for row in rows]


def remarks(path):
    return " ".join(remark for dump in open_catalog([path], Choices()).dumps for remark in dump.info.remarks)


def roles(episode):
    return [message.role for message in episode.messages]


def write_trl(folder, totals, **columns):
    """Two groups of four, whose advantages follow `totals`."""
    gained = files.advantages(totals[:4]) + files.advantages(totals[4:])
    rows = [
        files.trl_row(row // 4, gained[row], **{name: column[row] for name, column in columns.items()})
        for row in range(8)
    ]
    return write_parquet(folder / "completions/completions_00005.parquet", rows)


RIGHT = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
TIDY = [0.5, 0.5, 0.0, float("nan"), 0.5, None, 0.0, 0.5]
TOTALS = [1.5, 0.5, 0.0, 1.0, 0.5, 0.0, 0.0, 1.5]


def test_trl_sums_its_rewards_and_says_so(results):
    write_trl(results, TOTALS, accuracy=RIGHT, tidy=TIDY, answer=["7"] * 8, words=[3.0] * 8)
    assert values(results, "run", "step", "reward") == [("results", 5, total) for total in TOTALS]
    assert "our sum of accuracy, tidy, each" in remarks(results)
    assert "do not follow" not in remarks(results)


def test_trl_tells_a_logged_number_from_a_reward_by_the_advantages(results, monkeypatch):
    write_trl(results, TOTALS, accuracy=RIGHT, tidy=TIDY, seconds=[3.0, 9.5, 2.0, 4.0, 1.0, 8.0, 5.0, 5.0])
    assert values(results, "reward") == TOTALS
    assert "do not follow it: seconds" in remarks(results)
    monkeypatch.setattr(fetching, "_SMALL_FILE", 0)
    assert fetching.fetch_episode(open_catalog([results], Choices()), 1).reward == 0.5


def test_trl_says_when_the_trainer_had_other_weights(results):
    weighted = [right + 3 * (total - right) for right, total in zip(RIGHT, TOTALS, strict=True)]
    write_trl(results, weighted, accuracy_reward=RIGHT, format_reward=TIDY)
    assert values(results, "reward") == TOTALS
    assert "weighed the columns in another way" in remarks(results)


def test_trl_has_no_reward_where_every_function_abstains(results):
    rows = [files.trl_row(0, 0.0, accuracy_reward=None), files.trl_row(1, 0.0, accuracy_reward=1.0)]
    assert values(write_parquet(results / "completions_00001.parquet", rows), "reward") == [None, 1]


def test_trl_does_not_take_prompts_without_their_images_for_one_problem(results):
    prompt = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "How many?"}]}]
    gained = files.advantages(RIGHT[4:]) * 2
    rows = [
        files.trl_row(0, gained[row], accuracy=RIGHT[4 + row % 4]) | {"prompt": prompt} for row in range(8)
    ]
    write_parquet(results / "completions_00001.parquet", rows)
    assert values(results, "group", "problem") == [(0, None)] * 4 + [(1, None)] * 4


def test_trl_stores_messages_with_unlike_keys_as_json(results):
    def as_json(messages):
        texts = pa.array(map(json.dumps, messages), pa.json_())
        return pa.ListArray.from_arrays([0, len(messages)], texts)

    messages = files.tool_chat(0)
    columns = {
        "step": [1],
        "prompt": as_json(messages[:1]),
        "completion": as_json(messages[1:]),
        "advantage": [0.0],
    }
    results.mkdir()
    pq.write_table(pa.table(columns), results / "completions_00001.parquet")
    assert values(results, "messages", "turns") == [([Message("user", question(0)), *TOOL_TURNS], 2)]


def test_a_table_with_its_own_total_is_not_summed(results):
    write_lines(results / "mine.jsonl", [files.trl_row(0, 0.0, reward=0.5, format_reward=0.25)])
    assert values(results, "reward") == [0.5]


def write_slime(folder, samples, name="7.pt"):
    return write_torch(folder / "rollout_data" / name, {"rollout_id": 7, "samples": samples})


def test_slime_keeps_evaluation_apart_and_pairs_on_the_prompt(results):
    write_slime(results, [files.slime_sample(0, 0, 1, group_index=56)])
    write_slime(results, [files.slime_sample(0, 0, 0, group_index=None)], "eval_7.pt")
    assert sorted(values(results, "run", "step", "reward")) == [("eval", 7, 0), ("train", 7, 1)]
    assert len(set(values(results, "problem"))) == 1


def test_slime_statuses_and_rewards_with_parts(results):
    parts = {"score": -1.0, "acc": False, "pred": "7"}
    write_slime(
        results,
        [
            files.slime_sample(0, 0, parts, status="truncated"),
            files.slime_sample(1, 0, parts | {"score": 0.9, "acc": True}),
            files.slime_sample(2, 0, None, status="aborted"),
        ],
    )
    assert values(results, "score", "success", "truncated", "error") == [
        (-1, False, True, None),
        (0.9, True, False, None),
        (None, None, None, "status: aborted"),
    ]
    assert "reward.score is used" in remarks(results)


def test_slime_joins_the_pieces_of_an_episode(results):
    later = templated(0) + f"{ANSWER}<|im_end|>\n" + templated("again")
    write_slime(
        results,
        [
            files.slime_sample(0, 0, 0, rollout_id=0),
            files.slime_sample(1, 0, 0, rollout_id=1),
            files.slime_sample(0, 0, 1, rollout_id=0, prompt=later),
        ],
    )
    assert values(results, "reward", "turns") == [(1, 2), (0, 1)]
    assert roles(read(results)[0]) == ["user", "assistant", "user", "assistant"]


def test_slime_tokens_line_up_with_the_response_and_its_mask_counts_turns(results):
    logprobs = np.array([-0.5, 0, -1])
    write_slime(results, [files.slime_sample(0, 0, 1, loss_mask=[1, 0, 1], rollout_log_probs=logprobs)])
    (episode,) = read(results)
    assert episode.turns == 2
    assert episode.tokens.values["rollout_log_probs"] == [None, None, -0.5, 0, -1]
    assert (episode.tokens.prompt_length, episode.tokens.generated) == (2, [False, False, True, False, True])


def test_miles_takes_each_chat_from_beside_the_dump(results):
    write_slime(results, [files.slime_sample(index, index, 1) for index in (0, 1)])
    problems = values(results, "problem")
    chats = [
        {"sample_index": 0, "messages": chat(question(0), "The data set's own solution.")},
        {
            "sample_index": 1,
            "messages": [{"role": "system", "content": "You are an agent."}, *files.tool_chat(1)],
        },
    ]
    write_lines(results / "trajectory/7.jsonl", chats)
    first, second = read(results)
    assert (first.messages[1:], second.messages[2:]) == (TOOL_TURNS[-1:], TOOL_TURNS)
    assert second.messages[0] == Message("system", "You are an agent.")
    assert [first.problem, second.problem] == problems


def write_traces(folder, *rows):
    return write_lines(folder / "traces.jsonl", rows)


def test_verifiers_weighs_rewards_and_ok_is_no_success(results):
    rewards = {"judge": {"score": 0.5, "weight": 2.0}, "format": {"score": 1.0, "weight": 0.2}, "late": None}
    trace = files.verifiers_trace(0, 0, rewards=rewards, metrics={"words": 9.0})
    write_traces(results, files.verifiers_episode(0, 0, [trace]))
    assert values(results, "reward", "success") == [(1.2, None)]
    assert read(results, success="rewards.format")[0].success is True
    assert "our sum of score × weight" in remarks(results)


def test_verifiers_errors_and_limits(results):
    error = {"type": "SandboxError", "message": "it did not start"}
    cut = [{"finish_reason": "length"}, {"error": error}]
    write_traces(
        results,
        files.verifiers_episode(0, 0, [], ok=False, errors=[error]),
        files.verifiers_episode(1, 0, [files.verifiers_trace(0, 1)], errors=[error]),  # tried again
        files.verifiers_episode(2, 0, [files.verifiers_trace(0, 0, calls=cut)]),
        files.verifiers_episode(3, 0, [files.verifiers_trace(0, 0, stop_condition="max_turns")]),
    )
    assert values(results, "reward", "error", "truncated") == [
        (None, "SandboxError: it did not start", None),
        (1, None, False),
        (0, None, True),
        (0, None, True),
    ]
    assert len(set(values(results, "problem"))) == 1
    assert read(results)[0].messages == [Message("user", question(0))]


def test_verifiers_shows_every_branch_and_agent_and_measures_the_trained_one(results):
    nodes = files.verifiers_nodes(chat(question(0), "First try."))
    nodes.append({"parent": 0, "sampled": True, "message": {"role": "assistant", "content": "Second try."}})
    judge = files.verifiers_trace("of the judge", 0, agent={"name": "judge", "trainable": False}, rewards={})
    write_traces(results, files.verifiers_episode(0, 0, [judge, files.verifiers_trace(0, 1, nodes=nodes)]))
    (episode,) = read(results)
    assert (episode.reward, episode.turns) == (1, 2)
    assert roles(episode) == ["user", "assistant", "note", "assistant", "note", "user", "judge (not trained)"]


def test_verifiers_values_go_to_the_sampled_tokens(results):
    asked, said = files.verifiers_nodes(chat(question(0), ANSWER))
    asked |= {"token_ids": [1, 2], "mask": [False, False]}
    said |= {"token_ids": [3, 4, 5], "mask": [False, True, True], "logprobs": [-1.0, -2.0]}
    write_traces(results, files.verifiers_episode(0, 0, [files.verifiers_trace(0, 1, nodes=[asked, said])]))
    assert values(results, "tokens") == [
        TokenValues({"logprobs": [None] * 3 + [-1, -2]}, [1, 2, 3, 4, 5], None, 3, [False] * 3 + [True] * 2)
    ]


def test_prime_rl_takes_step_and_split_from_the_folders(results):
    row = files.verifiers_episode(0, 0, [files.verifiers_trace(0, 1)], run={"work": {"step": 2}})
    for folder in ("train/all", "train/effective", "eval/all"):
        write_traces(results / "run/rollouts/step_3" / folder, row)
    write_traces(results / "run/rollouts/step_4/train/effective", row)
    assert values(results, "run", "step") == [("run/eval", 3), ("run/train", 3), ("run/train", 4)]


def test_skyrl_files_of_a_folder_are_one_checkpoint(results):
    for step in (0, 5):
        folder = results / f"run/dumped_evals/global_step_{step}_evals"
        write_lines(
            folder / "openai_gsm8k.jsonl", [files.skyrl_row(0, [0.25, 0.0, 0.5], stop_reason="length")]
        )
        write_lines(folder / "aime.jsonl", [files.skyrl_row(0, 1.0, data_source="aime")])
    assert values(results, "run", "step", "env", "score", "truncated") == [
        ("run/eval", step, *rest)
        for step in (0, 5)
        for rest in (("aime", 1, False), ("openai/gsm8k", 0.75, True))
    ]
    assert read(results)[1].tokens.values == {"score": [0.25, 0, 0.5]}
    assert values(folder / "aime.jsonl", "step", "expected") == [(5, "0")]


def test_skyrl_joins_step_wise_rows(results):
    first = files.skyrl_row(0, 0.0, output_response=files.WRITTEN_CALL.partition("<|im_end|>")[0])
    second = files.skyrl_row(0, 1.0, input_prompt=templated(0) + files.WRITTEN_CALL)
    write_lines(results / "eval_only/sums.jsonl", [first, second, first, second, files.skyrl_row(0, 0.0)])
    assert values(results, "score", "turns") == [(1, 2), (1, 2), (0, 1)]
    assert read(results)[0].messages[1:] == TOOL_TURNS


def test_nemo_gym_outcomes(results):
    cut = files.gym_row(1, 0, 0.0)
    cut["response"]["incomplete_details"] = {"reason": "max_output_tokens"}
    masked = files.gym_row(1, 1, 0.0, mask_sample=True, failure_reason="the judge is down")
    write_lines(results / "rollouts.jsonl", [files.gym_row(0, 0, 10.0, info={"success": True}), cut, masked])
    assert values(results, "env", "group", "success", "truncated", "error") == [
        ("sums_agent", 0, True, False, None),
        ("sums_agent", 1, None, True, None),
        ("sums_agent", 1, None, False, "the judge is down"),
    ]


def test_nemo_gym_takes_a_graders_complaint_for_no_error(results):
    row = files.gym_row(0, 0, 0.0, status="error", metadata={"error_message": "Wrong answer"})
    assert values(write_lines(results / "rollouts.jsonl", [row]), "error") == [None]


def test_nemo_gym_with_a_whole_chat_for_each_turn(results):
    call, result = (
        {"type": "function_call", **files.CALL["function"]},
        {"type": "function_call_output", "output": "6"},
    )
    rows = []
    for problem in (0, 1):
        first = [*chat(question(problem)), files.output_text("Let me see."), call, result]
        response = {"output": [first, [*first, files.output_text(ANSWER)]]}
        rows.append({"responses_create_params": {"input": []}, "response": response, "reward": 1.0})
    first, second = read(write_lines(results / "rollouts.jsonl", rows))
    assert (first.messages[1:], first.turns) == (TOOL_TURNS, 2)
    assert first.problem != second.problem


def test_nemo_gym_tells_of_rollouts_that_never_finished(results):
    write_lines(results / "rollouts.jsonl", [files.gym_row(0, 0, 1.0)])
    failed = [
        {name: value for name, value in files.gym_row(problem, 0, None).items() if name != "response"}
        | {"_ng_failure_class": "agent_run_error"}
        for problem in (0, 1)
    ]
    side = write_lines(results / "rollouts_failures.jsonl", failed)
    assert values(results, "reward") == [1]
    assert "1 rollout that never finished" in remarks(results)
    assert values(side, "error") == ["agent_run_error"] * 2


def test_nemo_gym_tokens_of_several_calls(results):
    output = [
        files.output_text("A")
        | {"prompt_token_ids": [1], "generation_token_ids": [2], "generation_log_probs": [-1]},
        *chat("R"),
        files.output_text("B")
        | {"prompt_token_ids": [1, 2, 3], "generation_token_ids": [4], "generation_log_probs": [-2]},
    ]
    write_lines(results / "rollouts.jsonl", [files.gym_row(0, 0, 1.0, output)])
    tokens = TokenValues(
        {"generation_log_probs": [None, -1, None, -2]}, [1, 2, 3, 4], None, 1, [False, True] * 2
    )
    assert values(results, "turns", "tokens") == [(2, tokens)]


def test_nemo_rl_gives_roles_back_and_keeps_validation_apart(results):
    system = "<|im_start|>system\nBe brief.<|im_end|>\n"
    texts = [system, templated(0), "Left.<|im_end|>", "A wall.", "Right.", "Solved."]
    write_lines(results / "exp_001/train_data_step3.jsonl", [files.nemo_rl_row(0, texts, 1.0)])
    messages = [*chat(system + templated(0), "Left."), {"role": "environment", "content": "A wall."}]
    write_lines(results / "exp_001/val_data_step3.jsonl", [files.nemo_rl_row(0, messages, 0.0)])
    assert values(results, "run", "step", "turns") == [("exp_001/train", 3, 2), ("exp_001/val", 3, 1)]
    trained, validated = read(results)
    assert roles(trained) == ["system", "user", *["assistant", "environment"] * 2]
    assert trained.messages[:4] == validated.messages
    assert trained.problem == validated.problem


def test_nemo_rl_tokens_lose_their_padding(results):
    lists = {"token_ids": [1, 2, 3, 0], "token_loss_mask": [0, 1, 1, 0], "advantages": [0.5] * 4}
    write_lines(
        results / "train_data_step1.jsonl", [files.nemo_rl_row(0, ["Q", "A"], 1, input_lengths=3, **lists)]
    )
    (episode,) = read(results)
    assert (episode.tokens.ids, episode.tokens.prompt_length) == ([1, 2, 3], 1)
    assert episode.tokens.values["advantages"] == [0.5] * 3
    assert "advantages" not in episode.fields


def test_areal_steps_are_folders_and_not_task_numbers(results):
    for folder, task, version in (("rollout", 100, 0), ("rollout", 101, 1), ("eval-rollout", 7, 1)):
        row = files.areal_row(task, 0, 1.0, version, prompt=templated(0))
        path = write_lines(results / f"trial/{folder}/{version}/{task}.jsonl", [row])
    assert values(results, "run", "step") == [("trial/eval", 1), ("trial/train", 0), ("trial/train", 1)]
    assert len(set(values(results, "problem"))) == 1
    assert values(path, "step") == [1]


def test_areal_mends_the_cut_between_prompt_and_completion(results):
    whole = templated(0) + files.WRITTEN_CALL + f"{ANSWER}<|im_end|>"
    cuts = [len(templated(0)) + 5, whole.index("<tool_response>"), whole.rindex("assistant")]
    rows = [files.areal_row(n, 0, 1.0, prompt=whole[:at], completion=whole[at:]) for n, at in enumerate(cuts)]
    write_lines(results / "rollout/3/0.jsonl", rows)
    assert values(results, "messages", "turns") == [([Message("user", question(0)), *TOOL_TURNS], 2)] * 3


def write_rllm(folder, *episodes, mode="train"):
    for number, episode in enumerate(episodes):
        write_json(folder / f"episodes/{mode}_step_2_epoch_0/episode_hash00_id{number}.json", episode)


def test_rllm_shows_a_repeated_chat_once_and_keeps_validation_apart(results):
    steps = [files.rllm_step(files.tool_chat(0)[:2], 0.25), files.rllm_step(files.tool_chat(0), 0.75)]
    write_rllm(results / "run", files.rllm_episode(0, 0, 1.0, steps=steps))
    write_rllm(results / "run", files.rllm_episode(0, 0, 0.0), mode="val")
    assert values(results, "run", "step", "env") == [("run/train", 2, "sums"), ("run/val", 2, "sums")]
    episode = read(results)[0]
    assert episode.messages[1:] == TOOL_TURNS
    assert [turn.reward for turn in episode.turn_records] == [0.25, 0.75]


def test_rllm_without_chats_and_with_several_agents(results):
    steps = [files.rllm_step([], observation=seen, thought="Hm.") for seen in ("Q", "R")]
    episode = files.rllm_episode(0, 0, 1.0, steps=steps)
    episode["trajectories"].append(
        {"name": "judge", "reward": 0.0, "steps": [files.rllm_step(chat("J", "Yes."))]}
    )
    write_rllm(results, episode)
    (episode,) = read(results)
    assert roles(episode) == ["user", "assistant", "user", "assistant", "note", "user", "assistant"]
    assert (episode.turns, episode.reward, episode.messages[1].reasoning) == (3, 0.5, "Hm.")
    assert episode.fields["agents"] == {"solver": {"reward": 1}, "judge": {"reward": 0}}


def test_rllm_endings(results):
    crashed = {
        "termination_reason": "error",
        "trajectories": [],
        "metadata": {"error": {"message": "no GPU"}},
    }
    endings = [crashed, {"termination_reason": "timeout"}, {"termination_reason": "max_turns_exceeded"}]
    write_rllm(
        results, *(files.rllm_episode(0, number, 0.0, **ending) for number, ending in enumerate(endings))
    )
    assert values(results, "success", "error", "truncated") == [
        (None, "no GPU", None),
        (False, "timeout", None),
        (False, None, True),
    ]


def write_art(folder, *trajectories, split="train", group_json="{}"):
    rows = [files.art_table_row(0, number, item, group_json) for number, item in enumerate(trajectories)]
    return write_parquet(folder / f".art/sums/models/agent/trajectories/{split}/0012.parquet", rows)


def test_art_runs_lie_in_a_hidden_folder(results):
    write_art(results, files.art_trajectory(0, 0.7, metrics={"correct": True}))
    write_art(
        results, files.art_trajectory(0, 0), split="val", group_json=json.dumps({"exceptions": [{}, {}]})
    )
    assert values(results, "run", "step", "reward", "success") == [
        ("sums/agent/train", 12, 0.7, True),
        ("sums/agent/val", 12, 0, False),
    ]
    assert "2 rollouts that raised an exception" in remarks(results)


def test_art_counts_a_migrated_file_once_and_warns_of_yaml(results):
    path = write_art(results, files.art_trajectory(0, 1))
    write_lines(path.with_suffix(".jsonl"), [{"trajectories": [files.art_trajectory(0, 1)]}])
    path.with_name("0001.yaml").write_text("- trajectories: []\n")
    dump = rollout_core.load(results)
    assert len(dump.episodes) == 1
    assert ["0001.yaml: ART's YAML is not read" in warning for warning in dump.warnings] == [True]


def test_art_counts_choices_as_turns_in_every_history(results):
    logprobs = {"content": [{"token": "An", "logprob": -0.5}]}
    first = [*chat("An example?", "So.", question(0)), files.choice(ANSWER, logprobs=logprobs)]
    more = [{"messages_and_choices": [*chat("Sum up."), files.choice("In sh", "length")]}]
    write_art(results, files.art_trajectory(0, 1, messages_and_choices=first, additional_histories=more))
    (episode,) = read(results)
    assert (episode.turns, episode.truncated, episode.messages[-1].content) == (2, True, "In sh")
    assert episode.tokens == TokenValues({"logprobs": [-0.5]}, texts=["An"])


def test_art_exchanges_and_the_first_table_layout(results):
    whole = files.tool_chat(0)
    calls = [
        {
            "start_time": at,
            "request": {"messages": whole[:at]},
            "response": {"choices": [{"message": whole[at]}]},
        }
        for at in (3, 1)
    ]
    write_art(results, {"reward": 1, "exchanges": {"chat_completions": calls}})
    flat = [message | {"tool_calls": json.dumps(message.get("tool_calls", []))} for message in whole]
    old = {"group_index": 0, "reward": 1.0, "metrics": "{}", "metadata": None, "tools": None, "logs": None}
    write_parquet(results / "trajectories/train/0001.parquet", [old | {"messages": flat}])
    assert [(episode.messages[1:], episode.turns) for episode in read(results)] == [(TOOL_TURNS, 2)] * 2


def test_tinker_groups_name_no_problem_and_evaluations_stay_apart(results):
    for name in ("train", "eval_test", "eval_aime"):
        rows = [files.tinker_row(0, attempt, 0.9) for attempt in (0, 1)]
        write_lines(results / f"run/iteration_000004/{name}_rollout_summaries.jsonl", rows)
    assert sorted(set(values(results, "run", "step", "reward", "group", "problem"))) == [
        (run, 4, 0.9, 0, None) for run in ("run/aime/eval", "run/eval", "run/train")
    ]


def test_tinker_steps_are_turns(results):
    logs = {
        "assistant_content": "Let me see.",
        "tool_call_0": f"calc({CALC.arguments})",
        "tool_result_0": "6",
    }
    steps = [
        files.tinker_step({"correct": 0.0}, **logs),
        files.tinker_step({"correct": 1.0}, assistant_content=ANSWER),
    ]
    cut = [files.tinker_step({"max_tokens_reached": 1.0})]
    rows = [files.tinker_row(0, 0, 1.0, steps=steps), files.tinker_row(0, 1, -0.1, steps=cut)]
    write_lines(results / "train_rollout_summaries.jsonl", rows)
    assert values(results, "step", "turns", "success", "truncated", "messages") == [
        (4, 2, True, None, TOOL_TURNS),
        (4, 1, None, True, []),
    ]


def test_rlloggingboard_values_for_each_token(results):
    lists = {"logprobs": [-1, -2], "ref_logprobs": [-1, -3], "values": [0.1, 0.2], "token_rewards": [0, 1]}
    row = {
        "prompt": "Q",
        "response": "An answer",
        "reward": 1,
        "step": 0,
        "response_tokens": ["An", " answer"],
    }
    write_lines(results / "data.jsonl", [row | lists, row | {"values": [0.1]}])
    whole, short = values(results, "tokens")
    assert whole == TokenValues(lists, texts=["An", " answer"])
    assert short.values == {}
    assert "values has not one value for each token" in remarks(results)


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
