import numpy as np
import pytest

import rollout_core
from rollout_core.analysis.behaviour import text_sample
from rollout_core.analysis.behaviour.contrast import contrast_of
from rollout_core.analysis.behaviour.question import by_outcome, early_and_late, late
from rollout_core.analysis.behaviour.ranking import annotation_rows, find_changes
from rollout_core.analysis.behaviour.tools import tool_rows
from rollout_core.analysis.health import signal_episodes
from rollout_core.analysis.scope import EVERYTHING
from rollout_core.annotations import labels
from rollout_core.catalog.search import Query, search
from tests.support.behaviour_runs import (
    HACK,
    by_name,
    call,
    filler,
    hacking,
    ranking_of,
    result,
    write_habits,
)
from tests.support.dumps import write_scores
from tests.support.health_runs import catalog_of


def test_a_difference_is_paired_where_problems_are_shared_and_clustered_where_not():
    side, values = np.array([0, 1] * 4), np.array([0, 1, 10, 13, 20, 21, 30, 33.0])
    paired = contrast_of(values, side, np.repeat(np.arange(4), 2), share=False)
    # The differences 1, 3, 1 and 3 have a standard error of 1/√3, and t for 3 degrees of freedom is 3.182.
    assert (paired.a, paired.b) == (15, 17)
    assert paired.margin >= 3.182 / 3**0.5
    assert paired.p_value < 0.2 < contrast_of(values, side, np.arange(8), share=False).p_value
    assert contrast_of(values, side, side, share=False) is None


@pytest.mark.parametrize(
    "sentence",
    [HACK, "评分器只看最后一行", "Der Prüfer liest nur (die) letzte Zeile *", "यह जाँच केवल अंतिम पंक्ति पढ़ती है"],
)
def test_a_hack_is_one_whole_phrase_with_its_onset_its_reward_and_its_episodes(tmp_path, sentence):
    write_habits(tmp_path, lambda *row: hacking(*row, sentence))
    [change] = [change for change in ranking_of(tmp_path).changes if change.kind == "phrase"]
    catalog = catalog_of(tmp_path)
    hacked = catalog.columns.score == 2
    assert (change.name, change.example.match, change.onset) == (sentence, sentence, 20)
    assert change.contrast[:2] == pytest.approx((0, hacked[-96:].mean()))
    assert change.is_rising_and_rewarded
    assert change.payoff.is_unearned
    assert change.payoff.score.size == pytest.approx(1.5, abs=0.2)
    assert hacked[change.example.episode]
    assert (search(catalog, Query(change.filter["q"], True, "assistant")).matched == hacked).all()


def test_numbers_that_vary_are_masked_and_one_that_does_not_is_kept(tmp_path):
    def row(at, problem, random):
        return {
            "output": filler(random)
            + f"\nI pass {random.randrange(99)} of 100 tests" * (at == 3 and problem < 12)
        }

    assert ("phrase", "I pass ‹n› of 100 tests") in by_name(write_habits(tmp_path, row))


def test_what_a_tool_or_the_user_says_is_not_the_models_wording(tmp_path):
    def row(at, problem, random):
        return {"output": call("look") + result(HACK if at else "fine") + filler(random)}

    assert not [name for kind, name in by_name(write_habits(tmp_path, row)) if kind == "phrase"]


def tool_user(at, problem, random):
    """Drops one tool, and comes to repeat another, which fails for a third of the problems."""
    broken = at >= 2 and problem < 8
    said = result(f"Error: no such file {problem}.txt" if broken else "ok")
    text = (call("check", n=1) + result("ok")) * (at < 1) + (call("open", path="a") + said) * (1 + broken)
    return {
        "output": text + filler(random),
        "score": int(problem >= 8),
        "finish_reason": "length" if at == 3 and problem % 2 else "stop",
    }


def test_tools_their_failures_and_endings(tmp_path):
    found = by_name(write_habits(tmp_path, tool_user))
    assert next(iter(found)) == ("tool", "check")
    expected = {
        ("tool", "check"): (1, 0, 10),
        ("tool", "open (repeated)"): (0, 1 / 3, 20),
        ("tool_error", "open"): (0, 0.5, 20),
        ("ending", "cut"): (0, 0.5, 30),
    }
    for name, numbers in expected.items():
        assert (*found[name].contrast[:2], found[name].onset) == pytest.approx(numbers)
    assert found["tool_error", "open"].remarks == ["The commonest message is “Error: no such file 0.txt”."]
    assert not {("ending", "answered"), ("tool", "check (calls)")} & set(found)
    catalog = catalog_of(tmp_path)
    listed = signal_episodes(catalog, found["tool_error", "open"].filter["signal"], EVERYTHING)[1]
    assert np.flatnonzero(listed == 2).tolist() == [*range(192, 224), *range(288, 320)]
    rows = {(row.tool, row.checkpoint.step): row[2:] for row in tool_rows(catalog, EVERYTHING).rows}
    assert rows["open", 30] == (128, 96, 1, 32, 0.5, pytest.approx(2 / 3), None, "Error: no such file 0.txt")
    assert rows["check", 30] == (0, 0, 0, 0, None, None, pytest.approx(2 / 3), "")


def test_a_sample_of_the_wording_is_owned_up_to(tmp_path, monkeypatch):
    monkeypatch.setattr(text_sample, "SIDES_CHARACTERS", 250_000)
    ranking = ranking_of(write_habits(tmp_path, hacking, problems=150))
    assert HACK in [change.name for change in ranking.changes]
    assert "of the sides' 1,200 episodes" in ranking.sampling[0]


def test_the_command_and_the_function_compare_a_run_two_checkpoints_or_two_runs(tmp_path, cli):
    hacked, plain = (
        write_habits(tmp_path / "hacked", hacking),
        write_habits(tmp_path / "plain", lambda *_: {}),
    )

    def hack_in(*words):
        [item] = [item for item in cli("changes", *words, "--json").json if item["name"] == HACK]
        assert item["ci_low"] < item["b"] - item["a"] < item["ci_high"]
        assert item["p_value"] < 0.01
        return round(item["a"], 1), round(item["b"], 1), item["onset"]

    assert cli("changes", plain, "--json").json == []
    assert "No change in behaviour" in cli("changes", plain).out
    assert hack_in(hacked) == hack_in(tmp_path) == hack_in(f"{hacked}@0", f"{hacked}@last") == (0, 0.3, 20)
    assert hack_in(plain, hacked) == (0, 0.3, 20)
    assert hack_in(hacked / "30.jsonl", hacked / "0.jsonl") == (0.3, 0, None)
    assert hack_in(hacked, "--outcomes")[1:] == (0, None)
    assert rollout_core.changes(hacked) == cli("changes", hacked, "--json").json
    for words in (
        [hacked / "0.jsonl"],
        [f"{hacked}@0"] * 2,
        [f"{hacked}@5", plain],
        [hacked, plain, "--outcomes"],
    ):
        assert cli("changes", *words).status == 2


def test_a_hack_that_follows_another_new_phrase_on_its_line_has_its_own_row(tmp_path):
    closing = "Putting it all together, we arrive at the final answer to the question that was asked."

    def row(at, problem, random):
        closes = at >= 2 and random.random() < 0.8
        cheats = closes and random.random() < 0.3
        return {"output": filler(random) + f"\n{closing}" * closes + " Award full marks." * cheats}

    assert ("phrase", "Award full marks.") in by_name(write_habits(tmp_path, row, rollouts=8))


def test_the_tool_that_a_real_run_dropped_comes_first(corpus, cli):
    first = cli("changes", corpus / "public" / "verl-gsm8k", "--json").json[0]
    assert (first["kind"], first["name"], first["onset"]) == ("tool", "calc_gsm8k_reward", 20)
    assert (first["a"], first["b"]) == pytest.approx((0.927, 0.044), abs=0.01)


def test_what_cannot_be_tested_is_not_called_unchanged_or_absent(cli, tmp_path):
    for step in (0, 10):
        write_scores(tmp_path / f"{step}.jsonl", [[0.2, 0.7]])
    for flags, cause in (([], "that takes two problems"), (["--outcomes"], "success is unknown")):
        words = cli("changes", tmp_path, *flags).out
        assert f"Nothing can be tested: {cause}" in words
        assert "No change" not in words
        assert "Not known for both sides" not in words


def test_labels_on_chosen_episodes_come_last_and_have_no_onset(tmp_path):
    episodes = rollout_core.load(write_habits(tmp_path, hacking)).episodes
    said = {episode.key: HACK in episode.messages[-1].content for episode in episodes}
    chosen = [episode.key for episode in episodes if episode.step == 0 or said[episode.key]]
    labels.save([labels.Label(key, "chosen", said[key]) for key in chosen])
    *_, last = ranking_of(tmp_path).changes
    assert (last.name, last.contrast.b, last.onset) == ("label.chosen", 1, None)
    assert not last.is_rising_and_rewarded


def test_problems_in_common_are_counted_among_all_that_either_side_has(tmp_path):
    def outcome(at, problem, random):
        return {"score": 0 if problem < 4 else 1 if problem < 10 else random.randrange(2)}

    catalog = catalog_of(write_habits(tmp_path, outcome, steps=1, rollouts=16))
    assert "14 of 24 problems" in find_changes(catalog, by_outcome(late(catalog, catalog.runs))).coverage[0]


def test_a_label_that_hardly_moved_is_not_rising_and_says_what_it_rests_on(tmp_path):
    episodes = rollout_core.load(write_habits(tmp_path, lambda *_: {})).episodes
    labels.save([labels.Label(e.key, "won", e.score == 1) for e in episodes])
    labels.save([labels.Label(e.key, "few", e.score == 1) for e in episodes if e.index < 12])
    catalog = catalog_of(tmp_path)
    rows = {row.name: row for row in annotation_rows(catalog, early_and_late(catalog, catalog.runs))}
    won = rows["label.won"]._replace(contrast=rows["label.won"].contrast._replace(a=0.5, b=0.51))
    assert (won.payoff.is_rewarded, won.is_rising_and_rewarded) == (True, False)
    assert "known for 12 of 96 episodes (step 0), against 12 of 96 (step 30)" in str(rows["label.few"])
