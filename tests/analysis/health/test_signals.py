import math
from random import Random

import numpy as np
import pytest

from rollout_core.analysis.health import diagnose, signal_episodes
from rollout_core.analysis.health.absences import absences
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.errors import UsageError
from tests.support.dataproto_files import write_dataproto
from tests.support.health_runs import catalog_of, diagnosis_of, groups_of, levels, write_run, write_step


@pytest.fixture
def mixed(tmp_path):
    groups = {
        "all fail": [(0, False)] * 4,  # episodes 0 to 3
        "all pass": [(1, True), (1 + 1e-7, True)],  # 4, 5
        "blind score": [(0.5, True), (0.5, False)],  # 6, 7
        "shaped failures": [(0, False), (2, False)],  # 8, 9
        "inverted": [(1, True), (3, False), (-1, False)],  # 10 to 12
        "alone": [(0, False)],
    }
    rows = [{"input": name, "score": s, "acc": acc} for name, group in groups.items() for s, acc in group]
    return write_run(tmp_path, rows)


def behind(path, key, scope=EVERYTHING):
    values = signal_episodes(catalog_of(path), key, scope)[1]
    return {int(position): values[position] for position in np.flatnonzero(~np.isnan(values))}


def replies(*texts, prompt="q"):
    return [{"input": f"{prompt} {number}", "output": text} for number, text in enumerate(texts)]


def test_groups_count_alike_whatever_their_size_and_a_lone_rollout_is_no_group(mixed):
    found = levels(diagnosis_of(mixed))
    assert [found[f"dead_{key}"] for key in ("groups", "all_fail", "all_pass", "other")] == [
        [0.6],
        [0.2],
        [0.2],
        [0.2],
    ]
    assert found["unsolved_groups"] == [0.4]
    assert found["reward_spread"] == pytest.approx([(math.sqrt(2) + 2) / 5])
    assert found["outscoring_failures"] == pytest.approx([1 / 3])


def test_a_point_counts_only_the_episodes_that_its_signal_covers(mixed):
    points = {signal.key: curve.points[0] for signal, curve in diagnosis_of(mixed).curves}
    assert (points["dead_groups"].episodes, points["dead_groups"].estimate.clusters) == (13, 5)
    assert (points["length_of_successes"].episodes, points["length_of_successes"].unknown) == (4, 0)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("dead_all_fail", dict.fromkeys(range(4), 1)),
        ("dead_other", {6: 1, 7: 1}),
        ("unsolved_groups", dict.fromkeys([0, 1, 2, 3, 8, 9], 1)),
        ("outscoring_failures", {11: 2}),
    ],
)
def test_the_episodes_behind_a_signal(mixed, key, expected):
    assert behind(mixed, key) == expected


def test_an_unknown_key_is_a_usage_error(mixed):
    with pytest.raises(UsageError, match="part:nothing"):
        behind(mixed, "part:nothing")


def test_episodes_outside_the_scope_are_not_behind_a_signal(tmp_path):
    for run in "ab":
        write_run(tmp_path / run, groups_of([0, 1], 2))
    assert behind(tmp_path, "dead_groups", Scope(runs=("b",))) == {4: 1, 5: 1}


def test_a_group_never_spans_two_dumps(tmp_path):
    for shard, wins in (("x", [0, 0]), ("y", [2, 2])):
        write_step(tmp_path / shard, 0, groups_of(wins, 2))
    found = levels(diagnosis_of(tmp_path, layout=r"(?P<step>\d+)\.(?P<run>jsonl)"))
    assert (found["dead_all_fail"], found["dead_all_pass"]) == ([0.5], [0.5])


def test_what_a_dump_cannot_give_is_absent(tmp_path):
    diagnosis = diagnosis_of(write_run(tmp_path, groups_of([0, 1, 1], 1)))
    assert set(levels(diagnosis)) == {
        "success",
        "length_of_episodes",
        "length_of_successes",
        "length_of_failures",
    }
    assert "dead groups" in absences(diagnosis.curves)["Dead groups"]


def test_without_success_groups_are_not_split_and_lengths_are_of_all(tmp_path):
    rows = [{"input": q, "score": s} for q, s in zip("aabb", [0.3, 0.3, 0.2, 0.7], strict=True)]
    found = levels(diagnosis_of(write_run(tmp_path, rows)))
    assert set(found) == {"reward", "reward_spread", "dead_groups", "length_of_episodes"}


def test_lengths_keep_successes_apart_from_failures(tmp_path):
    rows = [
        {"output": "ab", "score": 1},
        {"input": "user\nq\nassistant\n", "output": "abc\nuser\nagain\nassistant\ndefg"},
    ]
    found = levels(diagnosis_of(write_run(tmp_path, rows)))
    assert [found[f"{key}_of_successes"] + found[f"{key}_of_failures"] for key in ("turns", "length")] == [
        [1, 2],
        [2, 7],
    ]


def test_the_prompts_format_is_demanded_even_of_a_model_that_ignores_it(tmp_path):
    rows = replies(
        "#### 4", "four", "#### Conclusion\nfour", "\\boxed{4}", prompt="Answer as `#### <answer>`."
    )
    diagnosis = diagnosis_of(write_run(tmp_path / "r", rows))
    assert levels(diagnosis)["format_failures"] == [0.75]
    assert diagnosis.formats == [
        "Answer format assumed for r: an answer after #### in every turn, as the prompts ask."
    ]


def test_a_format_that_was_once_usual_still_counts_when_it_is_lost(tmp_path):
    good = "<move>a</move>"
    diagnosis = diagnosis_of(write_run(tmp_path, replies(good, good, good, "<move>"), replies(*"abcd")))
    assert levels(diagnosis)["format_failures"] == [0.25, 1]
    assert "<move>…</move> in every turn, as most turns have" in diagnosis.formats[0]


def test_an_optional_tag_a_tool_call_and_a_turn_before_the_answer_are_no_failures(tmp_path):
    prompt = "user\nUse <search></search> if you like, then <answer></answer>."
    search = "<search>x</search>\nuser\nfound\nassistant\n"
    texts = [search + "<answer>1</answer>", "<answer>2</answer>", search + "3", "<tool_call>x</tool_call>"]
    rows = [row | {"input": row["input"] + "\nassistant\n"} for row in replies(*texts, prompt=prompt)]
    diagnosis = diagnosis_of(write_run(tmp_path, rows))
    assert levels(diagnosis)["format_failures"] == pytest.approx([1 / 3])
    assert "<answer>…</answer> in the last turn" in diagnosis.formats[0]
    assert behind(tmp_path, "format_failures") == {2: 1}


def test_turns_that_the_environment_refused_are_a_share_of_turns_not_of_episodes(tmp_path):
    probe = {"rollout_lens_probe": 1, "env": "e", "opening": [{"role": "user", "content": "go"}]}
    played = ([False], [True, True, True])
    rows = [
        probe | {"seed": seed, "turns": [{"action": "x", "valid": valid} for valid in turns]}
        for seed, turns in enumerate(played)
    ]
    assert levels(diagnosis_of(write_run(tmp_path, rows)))["format_failures"] == [0.25]


def test_sameness_across_problems_and_within_them(tmp_path):
    # Two 3-grams each. The pairs within a problem share 2 and 0 of them; those across share 1, 1, 0 and 0.
    texts = [("p", "a b c d"), ("p", "a b c d"), ("q", "a b c e"), ("q", "w x y z")]
    rows = [{"input": q, "output": f"<think>{text}</think> the same tail always"} for q, text in texts]
    diagnosis = diagnosis_of(write_run(tmp_path, rows))
    assert (levels(diagnosis)["sameness_across"], levels(diagnosis)["sameness_within"]) == ([0.25], [0.5])
    assert behind(tmp_path, "sameness_across") == {0: 0.25, 1: 0.25, 2: 0.5, 3: 0}


def test_the_error_of_sameness_across_allows_for_each_pair_having_two_problems(tmp_path):
    # Each episode's mean similarity is 1/2, 1/2 and 0, whose plain standard error is 1/6.
    curves = diagnosis_of(write_run(tmp_path, replies("a b c", "a b c", "x y z"))).curves
    [estimate] = [curve.points[0].estimate for signal, curve in curves if signal.key == "sameness_across"]
    assert (estimate.value, estimate.stderr, estimate.low, estimate.high) == pytest.approx(
        (1 / 3, 1 / 3, 0, 1)
    )


def test_sameness_follows_the_users_grouping(tmp_path):
    rows = [row | {"task": task} for row, task in zip(replies("a b c", "a b c", "x y z"), "ppq", strict=True)]
    assert "sameness_within" not in levels(diagnosis_of(write_run(tmp_path, rows)))
    found = levels(diagnosis_of(tmp_path, group_by="task"))
    assert (found["sameness_across"], found["sameness_within"]) == ([0], [1])


def test_reward_parts_and_logged_entropy_come_from_fields(tmp_path):
    fields = {"format": 0.5, "actor_entropy": 2.0, "kl_coef": 0.1, "gts": 7, "task_id": 3, "reward": 1}
    found = levels(diagnosis_of(write_run(tmp_path, [fields, fields | {"format": 0.1}])))
    assert {key: value for key, value in found.items() if ":" in key} == {
        "part:format": [0.3],
        "field:actor_entropy": [2],
    }


def test_token_signals_leave_out_padding_and_tool_output(tmp_path):
    junk = 99.0
    tensors = {
        "prompts": np.array([[1], [2]]),
        "responses": np.array([[5, 5, 5, 5, 9, 5], [1, 2, 3, 0, 0, 0]]),
        "attention_mask": np.array([[1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0]]),
        "response_mask": np.array([[1, 1, 1, 1, 0, 1], [1, 1, 1, 0, 0, 0]]),
        "entropys": np.array([[1, 1, 1, 1, junk, 1], [3, 3, 3, junk, junk, junk]]),
        "old_log_probs": np.array([[-1, -1, -1, -1, junk, -1], [-2, -2, -2, junk, junk, junk]]),
        "ref_log_prob": np.full((2, 6), -2.0),
    }
    meta = {"global_steps": 1, "metrics": {"actor/entropy": 1.5, "actor/lr": 0.1}}
    write_dataproto(tmp_path / "1.pkl", tensors, {"acc": [False, True]}, meta)
    diagnosis = diagnosis_of(tmp_path)
    found = levels(diagnosis)
    assert (found["entropy"], found["kl"], found["repetition"]) == ([14 / 8], [5 / 8], [0.25])
    assert (found["tokens_of_failures"], found["tokens_of_successes"]) == ([5], [3])
    assert (found["at_token_limit"], behind(tmp_path, "at_token_limit")) == ([0.5], {0: 1})
    [recorded] = [curve.points[0].estimate for signal, curve in diagnosis.curves if signal.kind == "recorded"]
    assert (recorded.value, recorded.low) == (1.5, None)


def test_a_chat_padded_to_the_longest_says_nothing_of_the_limit(tmp_path):
    tensors = {"responses": np.ones((2, 4), int), "attention_mask": np.ones((2, 5), int)}
    write_dataproto(tmp_path / "1.pkl", tensors, {"acc": [False, True]}, {})
    assert set(levels(diagnosis_of(tmp_path))) == {"success"}


def test_a_finish_reason_tells_the_limit_without_tensors(tmp_path):
    rows = [{"finish_reason": reason} for reason in ("length", "stop", "stop", "stop", None)]
    assert levels(diagnosis_of(write_run(tmp_path, rows)))["at_token_limit"] == [0.25]


def test_only_new_dumps_are_read_and_a_changed_one_is_a_fault(tmp_path):
    def read(catalog):
        calls = []
        return diagnose(catalog, EVERYTHING, lambda *call: calls.append(call)), calls[-1:]

    write_run(tmp_path, replies("a b c"), replies("a b c"))
    assert read(catalog_of(tmp_path))[1] == [(2, 2)]
    assert read(catalog_of(tmp_path))[1] == []
    write_step(tmp_path, 20, replies("a a a a"))
    diagnosis, calls = read(catalog_of(tmp_path))
    assert (levels(diagnosis)["repetition"], calls) == ([0, 0, 0.5], [(1, 1)])
    write_step(tmp_path, 30, replies("a b c"))
    catalog = catalog_of(tmp_path)
    write_step(tmp_path, 30, replies("a b c", "d e f"))
    diagnosis = read(catalog)[0]
    assert len(levels(diagnosis)["repetition"]) == 3
    assert diagnosis.faults == [
        "30.jsonl: its text and tokens are not measured: it has changed since it was indexed"
    ]


@pytest.mark.parametrize(
    ("call", "result"), [("search", "information"), ("search", "result"), ("code", "interpreter")]
)
def test_a_result_written_into_the_reply_is_neither_the_models_text_nor_its_format(tmp_path, call, result):
    asked = f"Use <think></think> and <answer></answer>. <{call}></{call}> gives <{result}></{result}>."
    thought, called, answer = "<think>a b c</think>", f"<{call}>q</{call}>\n", "<answer>1</answer>"
    found = f"<{result}>{'the same words <b> ' * 50}</{result}>"
    outputs = (thought + called + found + answer, thought + answer)
    write_run(tmp_path, *([{"input": asked, "output": output}] * 4 for output in outputs))
    measured = levels(diagnosis_of(tmp_path))
    assert measured["length_of_episodes"] == [len(thought + called + answer), len(thought + answer)]
    assert measured["format_failures"] == measured["repetition"] == [0, 0]


@pytest.mark.parametrize("tag", ["result", "information", "search"])
def test_a_tag_that_answers_no_call_is_the_models_own(tmp_path, tag):
    outputs = (f"So <{tag}>12</{tag}>", "So 12")
    write_run(tmp_path, *([{"output": output}] for output in outputs))
    measured = levels(diagnosis_of(tmp_path))
    assert (measured["length_of_episodes"], measured["format_failures"]) == ([*map(len, outputs)], [0, 1])


def test_a_finding_about_the_format_says_which_was_assumed(tmp_path):
    steps = ([{"input": f"q{n}", "output": text} for n in range(60)] for text in ("<sum>1</sum>", "1"))
    findings = diagnosis_of(write_run(tmp_path, *steps)).findings
    (finding,) = (found for found in findings if found.signal == "format_failures")
    assert finding.text.endswith("The format assumed: <sum>…</sum> in every turn, as most turns have.")


@pytest.mark.parametrize(("loops", "severity"), [(False, "note"), (True, "warning")])
def test_repetition_that_comes_with_length_is_a_warning_only_with_loops(tmp_path, loops, severity):
    random = Random(0)

    def reply(words, looping):
        return " ".join(random.choices("abcdefghij", k=words)) + " round and round" * 200 * looping

    short = [{"input": f"q{n}", "output": reply(50, False)} for n in range(60)]
    long = [{"input": f"q{n}", "output": reply(400, loops and n % 4 == 0)} for n in range(60)]
    findings = diagnosis_of(write_run(tmp_path, short, long)).findings
    (finding,) = (found for found in findings if found.signal == "repetition")
    assert (finding.severity, "last good" in finding.text) == (severity, loops)
