"""The traps in what Harbor, tau2-bench and lm-evaluation-harness write."""

import base64
import gzip
import json

import pytest

import rollout_core
from rollout_core.catalog.catalog import open_catalog
from rollout_core.catalog.episodes import fetch_episode
from rollout_core.containers import json_document
from rollout_core.episode import ToolCall
from rollout_core.runs.plan import Choices
from tests.support.harness_files import (
    PIXEL,
    atif,
    lm_eval_row,
    simulation,
    tau2_results,
    write_job_totals,
    write_json,
    write_lines,
    write_trial,
)

MONDAY, TUESDAY = "2026-01-05T10-00-00.000001", "2026-01-06T10-00-00.000001"


def episodes_of(folder, **choices):
    dump = rollout_core.load(folder, **choices)
    assert dump.warnings == []
    return dump.episodes


def remarks(folder):
    return " ".join(
        remark for dump in open_catalog([folder], Choices()).dumps for remark in dump.info.remarks
    )


def said(episode):
    return [(message.role, message.content) for message in episode.messages]


def test_a_trial_may_have_an_exception_with_or_without_a_reward(tmp_path):
    job = tmp_path / "run__example"  # named like a trial
    write_trial(job, "shortened-a", 0, 1, exception_info={"exception_type": "AgentTimeoutError"})
    write_trial(
        job, "shortened-b", 1, None, exception_info={"exception_type": "E", "exception_message": "no box"}
    )
    write_trial(job, "shortened-b", 2, 0, atif(0), verifier_result={"rewards": {"speed": 3, "reward": 0}})
    write_job_totals(job, 3)
    first, second, third = episodes = episodes_of(tmp_path)
    assert [(e.run, e.success, e.error, e.truncated, e.turns) for e in episodes] == [
        ("run__example", True, "AgentTimeoutError", True, None),
        ("run__example", None, "E: no box", None, None),
        ("run__example", False, None, False, 1),
    ]
    assert first.problem != second.problem == third.problem
    assert third.fields["rewards"]["speed"] == 3
    assert "Harbor's own mean counts such a trial as 0" in remarks(tmp_path)
    assert "The score is rewards.reward" in remarks(tmp_path)


def test_a_trajectory_has_its_results_images_tokens_and_continuation(tmp_path):
    picture = {"type": "image", "source": {"media_type": "image/png", "path": "images/1.png"}}
    step = {
        "source": "agent",
        "message": [{"type": "text", "text": "Looking."}],
        "reasoning_content": "Hm.",
        "tool_calls": [{"tool_call_id": "c", "function_name": "look", "arguments": {"at": 1}}],
        "observation": {"results": [{"source_call_id": "c", "content": [picture]}]},
        "metrics": {"completion_token_ids": [7, 8], "logprobs": [-1.0, -2.0]},
    }
    trial = write_trial(
        tmp_path, "a", 0, 1, atif(0, steps=[step], continued_trajectory_ref="trajectory.cont-1.json")
    )
    rest = [step | {"is_copied_context": True}, {"source": "agent", "message": "Seen."}]
    write_json(trial / "agent/trajectory.cont-1.json", atif(0, steps=rest))
    write_json(trial / "agent/trajectory.summarization-1-summary.json", atif(0))
    (trial / "agent/images").mkdir()
    (trial / "agent/images/1.png").write_bytes(base64.b64decode(PIXEL))
    for opened in (tmp_path, trial, trial / "result.json", trial / "agent/trajectory.json"):
        (episode,) = episodes_of(opened)
        assert said(episode) == [
            ("assistant", "Looking."),
            ("tool", "[image: images/1.png]"),
            ("assistant", "Seen."),
        ]
        assert (episode.messages[0].reasoning, episode.messages[0].tool_calls) == (
            "Hm.",
            (ToolCall("look", '{"at": 1}'),),
        )
        assert episode.messages[1].images[0].data == base64.b64decode(PIXEL)
        assert (episode.tokens.ids, episode.tokens.values) == ([7, 8], {"logprobs": [-1, -2]})


@pytest.mark.parametrize(
    "name", ["../../../private.json", "{private}", "link/private.json", "trajectory.json"]
)
def test_a_trajectory_cannot_lead_out_of_its_folder_or_in_a_circle(tmp_path, name):
    private = write_json(tmp_path / "private.json", atif(0, "Private."))
    name = name.format(private=private)
    trajectory = atif(0, [{"type": "image", "source": {"path": name}}], continued_trajectory_ref=name)
    trial = write_trial(tmp_path / "job", "a", 0, 1, trajectory)
    (trial / "agent/link").symlink_to(tmp_path)
    dump = rollout_core.load(tmp_path / "job")
    assert "Private." not in repr(dump.episodes[0])
    assert dump.episodes[0].turns == 1
    assert "its continuation" in dump.warnings[0]


def test_a_job_compressed_file_by_file_keeps_its_transcripts(tmp_path):
    write_trial(tmp_path, "a", 0, 1, atif(0))
    write_job_totals(tmp_path, 1)
    for path in list(tmp_path.rglob("*.json")):
        path.with_suffix(".json.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert list(map(said, episodes_of(tmp_path))) == [[("user", "Question 0?"), ("assistant", "Done.")]]


def test_a_task_set_in_several_steps_is_one_episode(tmp_path):
    stages = [{"step_name": "plan"}, {"step_name": "act", "exception_info": {"exception_type": "Broken"}}]
    trial = write_trial(tmp_path, "a", 0, 0, step_results=stages)
    for name in ("plan", "act"):
        write_json(trial / f"steps/{name}/agent/trajectory.json", atif(0, name))
    (episode,) = episodes_of(tmp_path)
    assert (said(episode)[1::2], episode.error) == ([("assistant", "plan"), ("assistant", "act")], "Broken")


def test_a_running_job_says_so_and_its_unfinished_trials_add_nothing(tmp_path):
    write_trial(tmp_path, "a", 0, 1, atif(0))
    (write_trial(tmp_path, "a", 1, 1, atif(0)) / "result.json").unlink()
    write_job_totals(tmp_path, 4, finished_at=None)
    dump = rollout_core.load(tmp_path)
    (warning,) = dump.warnings
    assert len(dump.episodes) == 1
    assert "1 of 4 trials have a result" in warning


def test_a_job_with_two_models_is_two_runs(tmp_path):
    for attempt, model in enumerate(["big", "small", "big"]):
        write_trial(tmp_path / "job", "a", attempt, int(model == "big"), atif(0), model)
    expected = [("job/terminus-2/big", 1), ("job/terminus-2/big", 1), ("job/terminus-2/small", 0)]
    assert [(episode.run, episode.reward) for episode in episodes_of(tmp_path)] == expected
    catalog = open_catalog([tmp_path], Choices())
    assert [(e.run, e.reward) for e in (fetch_episode(catalog, number) for number in range(3))] == expected


def test_each_way_in_which_a_simulation_ends(tmp_path):
    ends = [
        (1 - 1e-9, "agent_stop"),
        (0.5, "user_stop"),
        (0, "timeout"),
        (0, "agent_error"),
        (0, "infrastructure_error"),
    ]
    write_json(tmp_path / "run.json", tau2_results([simulation(n, 0, *end) for n, end in enumerate(ends)]))
    assert [(e.success, e.truncated, e.error) for e in episodes_of(tmp_path)] == [
        (True, False, None),
        (False, False, None),
        (False, True, None),
        (False, None, "agent_error"),
        (None, None, "infrastructure_error"),
    ]


def test_a_simulation_has_its_policy_and_the_calls_of_both_sides(tmp_path):
    call = {"id": "c", "name": "restart", "arguments": {}}
    thought = {"choices": [{"message": {"reasoning_content": "Hm."}}]}
    messages = [
        {"role": "user", "content": None, "tool_calls": [call | {"requestor": "user"}]},
        {
            "role": "tool",
            "tool_messages": [{"content": "on", "error": False}, {"content": "no", "error": True}],
        },
        {"role": "assistant", "content": None, "tool_calls": [call], "raw_data": thought},
    ]
    write_json(tmp_path / "run.json", tau2_results([simulation(0, messages=messages)]))
    (episode,) = episodes_of(tmp_path)
    assert said(episode) == [
        ("system", "The airline policy."),
        ("user", ""),
        ("tool", "on"),
        ("tool", "Error: no"),
        ("assistant", ""),
    ]
    assert episode.messages[1].tool_calls == episode.messages[4].tool_calls == (ToolCall("restart", "{}"),)
    assert episode.messages[4].reasoning == "Hm."
    assert episode.fields["reward_breakdown"] == {"DB": 1}


def test_a_models_domains_are_one_run_and_their_tasks_stay_apart(tmp_path):
    runs = {
        "a": ("airline", "big"),
        "b": ("retail", "big"),
        "c": ("retail", "small"),
        "d": ("retail", "small"),
    }
    for name, (domain, model) in runs.items():
        write_json(tmp_path / name / "results.json", tau2_results([simulation(0)], domain, model))
    problems = {(episode.run, episode.env): episode.problem for episode in episodes_of(tmp_path)}
    assert set(problems) == {
        ("big", "airline"),
        ("big", "retail"),
        ("small/c", "retail"),
        ("small/d", "retail"),
    }
    assert problems["big", "airline"] != problems["big", "retail"] == problems["small/c", "retail"]


def test_simulations_saved_under_a_step_are_checkpoints(tmp_path):
    for step in (10, 20):
        write_json(tmp_path / f"ppo_step_{step}.json", tau2_results([simulation(0)]))
    episodes = episodes_of(tmp_path)
    assert [episode.step for episode in episodes] == [10, 20]
    assert episodes[0].run == episodes[1].run


@pytest.mark.parametrize("is_old", [False, True])
def test_a_document_is_one_episode_however_many_filters_score_it(tmp_path, is_old):
    rows = [lm_eval_row(0, 0), lm_eval_row(1, 1), lm_eval_row(0, 1, "loose"), lm_eval_row(1, 1, "loose")]
    for row in rows if is_old else ():
        del row["filter"], row["metrics"]
        row["arguments"] = [list(row["arguments"]["gen_args_0"].values())]
    write_lines(tmp_path / f"samples_two_words_{MONDAY}.jsonl", rows)
    episodes, other = episodes_of(tmp_path), f"filters.{'filter2' if is_old else 'loose'}.exact_match"
    assert [(e.env, e.success, e.expected) for e in episodes] == [
        ("two_words", False, "4"),
        ("two_words", True, "4"),
    ]
    assert said(episodes[0]) == [("user", "Question 0?"), ("assistant", " It is 4.")]
    assert episodes[0].fields["extracted_answer"] == "[invalid]"
    assert other in remarks(tmp_path)
    assert [episode.success for episode in episodes_of(tmp_path, success=other)] == [True, True]


def test_multiple_choice_has_no_reply_and_shows_the_likelihoods(tmp_path):
    arguments = {
        f"gen_args_{n}": {"arg_0": "Capital?", "arg_1": city} for n, city in enumerate([" Rome", " Oslo"])
    }
    scores = {"metrics": ["perplexity", "bleu", "acc"], "perplexity": -3.0, "bleu": ["a", "b"], "acc": 0.0}
    row = lm_eval_row(
        0, 1, arguments=arguments, resps=[[["-2.5", "False"]], [["-10", "False"]]], target="1", **scores
    )
    write_lines(tmp_path / f"samples_capitals_{MONDAY}.jsonl", [row])
    (episode,) = episodes_of(tmp_path)
    assert (said(episode), episode.turns, episode.reward, episode.expected) == (
        [("user", "Capital?")],
        0,
        0,
        "Oslo",
    )
    assert [line.split() for line in episode.final_state.content.splitlines()[1:]] == [
        ["−2.500", "Rome", "←", "likeliest"],
        ["−10.00", "Oslo"],
    ]


def test_a_prompt_for_a_chat_api_has_its_roles(tmp_path):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Sum?"}]
    row = lm_eval_row(0, 1, arguments={"gen_args_0": {"arg_0": [json.dumps(asked)], "arg_1": {}}})
    write_lines(tmp_path / f"samples_sums_{MONDAY}.jsonl", [row])
    assert said(episodes_of(tmp_path)[0]) == [
        ("system", "Be brief."),
        ("user", "Sum?"),
        ("assistant", " It is 4."),
    ]


def test_a_models_tasks_are_one_run_unless_one_was_evaluated_twice(tmp_path):
    files = [
        ("big", "sums", MONDAY),
        ("big", "words", TUESDAY),
        ("small", "sums", MONDAY),
        ("small", "sums", TUESDAY),
    ]
    for model, task, time in files:
        write_lines(tmp_path / model / f"samples_{task}_{time}.jsonl", [lm_eval_row(0, 1)])
    problems = {(episode.run, episode.env): episode.problem for episode in episodes_of(tmp_path)}
    assert set(problems) == {
        ("big", "sums"),
        ("big", "words"),
        (f"small/{MONDAY}", "sums"),
        (f"small/{TUESDAY}", "sums"),
    }
    assert problems["big", "words"] != problems["big", "sums"] == problems[f"small/{MONDAY}", "sums"]


def test_a_graded_task_has_no_successes_and_spoils_no_other(tmp_path):
    write_lines(tmp_path / f"samples_graded_{MONDAY}.jsonl", [lm_eval_row(0, 1.0), lm_eval_row(1, 0.4)])
    write_lines(tmp_path / f"samples_sums_{MONDAY}.jsonl", [lm_eval_row(0, 1), lm_eval_row(1, 0)])
    assert [episode.success for episode in rollout_core.load(tmp_path).episodes] == [None, None, True, False]


def test_a_file_too_large_to_hold_still_gives_each_simulation_its_task(tmp_path, monkeypatch):
    monkeypatch.setattr(json_document, "LARGEST_PARSED_AT_ONCE", 100)
    monkeypatch.setattr(json_document, "BLOCK", 100)
    write_json(tmp_path / "run.json", tau2_results([simulation(task) for task in range(25)]))
    assert [episode.fields["task"]["id"] for episode in episodes_of(tmp_path)] == list(map(str, range(25)))


def test_no_metric_stands_in_for_a_blank_one_and_the_spelling_of_a_row_does_not_matter(tmp_path):
    arguments = {"gen_args_0": {"arg_1": {}, "arg_0": "Sum?"}}
    more = {"metrics": ["exact_match", "f1"], "f1": 1, "arguments": arguments}
    write_lines(
        tmp_path / "samples_sums.jsonl", [lm_eval_row(0, None, **more), lm_eval_row(1, "0.0", **more)]
    )
    blank, wrong = episodes_of(tmp_path)
    assert (blank.reward, wrong.reward, wrong.success) == (None, 0, False)
    assert said(wrong) == [("user", "Sum?"), ("assistant", " It is 4.")]
