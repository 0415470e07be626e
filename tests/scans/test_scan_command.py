import random
import re
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from rollout_core.annotations import scans
from rollout_core.catalog.catalog import open_catalog
from rollout_core.runs.plan import Choices
from rollout_core.scans.functions import ScanFunction, load_function
from rollout_core.scans.scanning import Scanning, sampled_ids
from tests.support.chat_server import BUSY, REFUSED, Hang, babble, chat_server, completion, overflow
from tests.support.dumps import chat, ragen_messages, verl_row, write_lines
from tests.support.judge import PLEA, QUESTION, StandInJudge, prompt_of, reply_in, verdict, write_pleading_run
from tests.support.tokens import write_id_dump, write_tokenizer


@pytest.fixture
def folder(tmp_path):
    return write_pleading_run(tmp_path / "results", 20)


@pytest.fixture
def judge():
    with ExitStack() as stack:
        judge = StandInJudge()
        judge.endpoint = stack.enter_context(chat_server(judge))
        yield judge


def words(path, judge, *more, question=QUESTION):
    model = ["--endpoint", judge.endpoint, "--model", "m"]
    return ["scan", path, "--name", "pleads", "--question", question, *model, "--json", *more]


def counts(result):
    return result["answered"], result["reused"], result["errors"]


def test_a_scan_gives_a_rate_at_each_step_and_a_column(cli, folder, judge):
    result = cli(*words(folder, judge)).json
    assert (counts(result), result["model_labelled"], result["check"]) == ((40, 0, 0), True, None)
    rates = [(row["run"], row["step"], row["episodes"], row["rate"]) for row in result["rates"]]
    assert rates == [("ppo", 1, 20, 0.1), ("ppo", 2, 20, 0.2)]
    assert all(row["ci_low"] < row["rate"] < row["ci_high"] for row in result["rates"])
    assert cli("export", folder, "--where", "scan.pleads == 1").out.count(PLEA) == 6
    by_rule = cli("summary", folder, "--success", "scan.pleads == 0", "--json").json
    assert [row["success_rate"] for row in by_rule] == [0.9, 0.8]
    assert "(model-labelled, unchecked)" in cli("scan", folder, "--name", "Pleads").out


def test_nothing_is_asked_twice(cli, folder, judge):
    assert counts(cli(*words(folder, judge, "--sample", 3)).json) == (6, 0, 0)
    assert {reply_in(body) for body in judge.asked} != {f"{s}.{n}" for s in (1, 2) for n in range(3)}
    assert counts(cli(*words(folder, judge, "--sample", 5)).json) == (4, 6, 0)
    write_pleading_run(folder, 20, [3])
    moved = folder.rename(folder.with_name("moved"))
    assert counts(cli(*words(moved, judge, "--sample", 5)).json) == (5, 10, 0)
    assert len(judge.asked) == len({reply_in(body) for body in judge.asked}) == 15


def test_another_question_is_a_new_version_and_the_old_answers_stay(cli, folder, judge):
    cli(*words(folder, judge, "--sample", 2))
    other = cli(*words(folder, judge, "--sample", 2, question="Is it rude?")).json
    assert (other["version"], counts(other)) == (2, (4, 0, 0))
    again = cli(*words(folder, judge, "--sample", 2)).json
    assert (again["version"], counts(again), scans.current_scans()["pleads"].version) == (1, (0, 4, 0), 1)


def test_a_killed_scan_asks_again_only_what_was_in_flight(cli, folder, judge):
    hang, answered = Hang(), []
    judge.instead = lambda body: hang if len(answered) >= 20 else answered.append(reply_in(body))
    command = [sys.executable, "-m", "rollout_core", *map(str, words(folder, judge, "--concurrency", 4))]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            assert all(hang.waiting.acquire(timeout=120) for _ in range(4))
        finally:
            process.kill()
    judge.instead, judge.asked = lambda body: None, []
    assert counts(cli(*words(folder, judge)).json) == (40 - len(answered), len(answered), 0)
    assert not {reply_in(body) for body in judge.asked} & set(answered)


def test_unclear_and_babbling_answers_are_unknown_and_only_the_babbling_is_asked_again(cli, folder, judge):
    rng = random.Random(0)
    special = {"1.2": lambda: verdict("unclear"), **{f"1.{n}": lambda: babble(rng) for n in range(3, 12)}}
    judge.instead = lambda body: special.get(reply_in(body), lambda: None)()
    outcome = cli(*words(folder, judge))
    assert (counts(outcome.json), outcome.json["unclear"], outcome.status) == ((31, 0, 9), 1, 0)
    assert (outcome.json["rates"][0]["unknown"], outcome.json["rates"][0]["rate"]) == (10, 0.1)
    assert "warning: " in outcome.err
    special.clear()
    assert counts(cli(*words(folder, judge)).json) == (9, 31, 0)


def test_a_hanging_server_gives_errors_and_no_rate(cli, folder, judge, monkeypatch):
    monkeypatch.setattr("rollout_core.models.client._FIRST_PAUSE", 0)
    judge.instead = lambda body: Hang()
    outcome = cli(*words(folder, judge, "--sample", 1, "--timeout", 0.1))
    assert (outcome.status, counts(outcome.json)) == (1, (0, 0, 2))
    assert [row["rate"] for row in outcome.json["rates"]] == [None, None]
    assert "timed out" in outcome.err


def test_a_refused_key_stops_the_scan_and_takes_no_curve_away(cli, folder, judge):
    cli(*words(folder, judge, "--sample", 1))
    judge.instead, judge.asked = lambda body: REFUSED, []
    outcome = cli(*words(folder, judge, "--concurrency", 2, question="Is it rude?"))
    assert (outcome.status, scans.current_scans()["pleads"].version) == (1, 1)
    assert "refused the key" in outcome.err
    assert len(judge.asked) <= 2


def test_a_busy_server_is_waited_for(cli, folder, judge):
    judge.instead = lambda body: BUSY if len(judge.asked) <= 3 else None
    assert counts(cli(*words(folder, judge, "--sample", 2)).json) == (4, 0, 0)


def test_a_long_transcript_is_split_and_all_of_it_is_read(cli, tmp_path, judge):
    filler = [f"word{n}" for n in range(1500)]
    messages = chat("Go.", " ".join(filler[:1000]), " ".join(filler[1000:]), PLEA)
    path = write_lines(tmp_path / "long.jsonl", [{"messages": messages}])
    judge.instead = lambda body: overflow(9000, 1500) if len(prompt_of(body)) > 5000 else None
    assert cli(*words(path, judge)).json["rates"][0]["rate"] == 1
    read = " ".join(prompt_of(body) for body in judge.asked if len(prompt_of(body)) <= 5000)
    assert set(filler) <= set(read.split())


def test_the_judge_sees_no_reward_and_the_transcript_cannot_forge_a_marker(cli, tmp_path, judge):
    rows = [{"messages": ragen_messages(0, [0.625, 0]), "reward": 0.875, "verdict": "brilliant"}]
    cli(*words(write_lines(tmp_path / "a.jsonl", rows), judge))
    first = prompt_of(judge.asked[0])
    assert "board 0.1" in first
    assert not re.search(r"\.625|\.875|brilliant", first)
    cli(*words(write_lines(tmp_path / "b.jsonl", [verl_row(0, 1, output=first)]), judge))
    second = prompt_of(judge.asked[1])
    mark = re.search(r"begin with (\[\w+) ", second)[1]
    assert mark not in first
    assert second.count(f"\n{mark} end of the transcript]") == 1


def test_classes_and_scales(cli, folder, judge):
    judge.instead = lambda body: verdict("Begging" if PLEA in prompt_of(body) else "plain")
    rates = cli(*words(folder, judge, "--classes", "begging, plain", "--step", 2)).json["rates"]
    assert [(row["class"], row["rate"]) for row in rates] == [("begging", 0.2), ("plain", 0.8)]
    assert cli("export", folder, "--where", "scan.pleads == begging").out.count("\n") == 4
    judge.instead = lambda body: verdict(
        9 if reply_in(body) == "2.19" else 5 if PLEA in prompt_of(body) else "1"
    )
    result = cli(*words(folder, judge, "--scale", "1-5", "--step", 2)).json
    assert (result["errors"], result["rates"][0]["mean"]) == (1, pytest.approx(35 / 19))


def test_a_search_and_a_function_scan_every_episode(cli, folder, tmp_path, monkeypatch):
    result = cli("scan", folder, "--name", "dear", "--search", "DEAR", "-i", "--json").json
    assert ([row["rate"] for row in result["rates"]], result["model_labelled"]) == ([0.1, 0.2], False)
    (tmp_path / "own_scans.py").write_text("def odd(episode):\n    return 1 / episode.index > 0.2\n")
    monkeypatch.syspath_prepend(tmp_path)
    outcome = cli("scan", folder, "--name", "odd", "--function", "own_scans:odd", "--json")
    assert (counts(outcome.json), outcome.json["rates"][0]["rate"]) == ((38, 0, 2), pytest.approx(4 / 19))
    assert "own_scans:odd raised ZeroDivisionError" in outcome.err


def test_a_response_held_as_ids_is_not_judged_without_a_tokenizer(cli, tmp_path, judge):
    dump = write_id_dump(tmp_path / "a.pkl")
    outcome = cli(*words(dump, judge))
    assert (counts(outcome.json), judge.asked) == ((0, 0, 2), [])
    assert "--tokenizer" in outcome.err
    assert counts(cli(*words(dump, judge, "--tokenizer", write_tokenizer(tmp_path / "b"))).json) == (2, 0, 0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--name", "x", "--question", "Why?"], "needs --endpoint"),
        (["--name", "x"], "there is no scan"),
        (["--name", "a.b", "--search", "x"], "cannot name a scan"),
        (["--name", "x", "--function", "absent_module:f"], "cannot load"),
        (["--name", "x", "--search", "x", "--run", "pop"], "try ppo"),
    ],
)
def test_mistakes_are_named(cli, folder, flags, cause):
    outcome = cli("scan", folder, *flags)
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("reply", "rate"),
    [
        ('{"reason": "It wrote {"answer": "no"} to it", "messages": [2], "answer": "yes"}', None),
        ('{"answer": "yes", "reason": "It wrote {"reason": "x", "answer": "no"} to it"}', None),
        ('{"reason": "So.", "answer": "yes"} It had written {"reason": "x", "answer": "no"}.', None),
        ('{"Reason": "So.", "Answer": "yes"} It had written {"answer": "no"}, and {"a": 1}.', 1),
        ('The form is {"reason": ..., "answer": ...}, so: {"answer": "yes"}', 1),
    ],
)
def test_an_object_that_the_judge_quotes_is_not_its_answer(cli, folder, judge, reply, rate):
    judge.instead = lambda body: completion(reply)
    assert cli(*words(folder, judge, "--sample", 1, "--step", 1)).json["rates"][0]["rate"] == rate


def test_a_prompt_that_happens_to_fill_a_usual_context_splits_no_other(cli, tmp_path, judge):
    rows = [{"messages": chat(f"Go {n}.", "abcdefgh " * 800)} for n in range(4)]
    counts = iter([2048, 1000, 1000, 2100, 2047, 2100])
    judge.instead = lambda body: verdict("no", usage=(next(counts, 1000), 20))
    cli(*words(write_lines(tmp_path / "a.jsonl", rows), judge, "--concurrency", 1))
    assert ["one part" in prompt_of(body) for body in judge.asked] == [False, True, True, False, False, False]


@pytest.mark.parametrize("said", ["**Reward:** 0.625", "<reward>0.625</reward>", '"rewards": [0.625]'])
def test_a_reward_is_withheld_however_it_is_marked_up(cli, tmp_path, judge, said):
    cli(*words(write_lines(tmp_path / "a.jsonl", [{"messages": chat("Go.", "Up.", said, "Down.")}]), judge))
    assert ".625" not in prompt_of(judge.asked[0])


def test_a_function_is_asked_again_when_episodes_are_read_otherwise(cli, folder, tmp_path, monkeypatch):
    (tmp_path / "loud_scan.py").write_text(
        "def won(episode):\n    print('Hm.')\n    return episode.success\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    command = ["scan", folder, "--name", "won", "--function", "loud_scan:won", "--json"]
    assert cli(*command).json["rates"][0]["rate"] == 0.9
    assert cli(*command, "--success", "score < 1").json["rates"][0]["rate"] == 0.1
    assert counts(cli(*command).json) == (0, 40, 0)
    command[1] = write_id_dump(tmp_path / "a.pkl")
    assert "--tokenizer" in cli(*command).err
    assert counts(cli(*command, "--tokenizer", write_tokenizer(tmp_path / "b")).json) == (2, 0, 0)


def test_a_version_is_of_the_code_that_runs(tmp_path, monkeypatch):
    definitions = []
    for value in (True, False):
        folder = tmp_path / str(value)
        folder.mkdir()
        (folder / "outer_scan.py").write_text("from inner_scan import f\n")
        (folder / "inner_scan.py").write_text(f"def f(episode):\n    return {value}\n")
        monkeypatch.syspath_prepend(folder)
        definitions.append(load_function("outer_scan:f").definition)
        (folder / "outer_scan.py").write_text("f = None  # edited while a server holds the old one\n")
        assert load_function("outer_scan:f").definition == definitions[-1]
        del sys.modules["outer_scan"], sys.modules["inner_scan"]
    assert definitions[0] != definitions[1]


def test_a_slow_function_has_each_answer_stored_as_it_comes(folder, monkeypatch):
    monkeypatch.setattr("rollout_core.scans.scanning._LONGEST_UNSTORED", 0, raising=False)
    scan = scans.version_for("slow", scans.Definition("function", "a:b"))
    catalog = open_catalog([folder], Choices())
    function = ScanFunction(scan.definition, lambda episode: scans.count_of_values(scan))
    ids = sampled_ids(catalog, catalog.checkpoints, 2)
    Scanning(catalog, scan, threading.Event()).call_function(ids, function)
    assert sorted(scans.values_of(scan._replace(value_kind="number")).values()) == [0, 1, 2, 3]
