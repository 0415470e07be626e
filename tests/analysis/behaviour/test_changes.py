import numpy as np
import pytest

import rollout_core
from rollout_core.analysis.behaviour import text_sample
from rollout_core.analysis.behaviour.contrast import contrast_of
from rollout_core.analysis.behaviour.history import History, _onset
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.payoff import Lead, Payoff
from rollout_core.analysis.behaviour.prompts import Prompts
from rollout_core.analysis.behaviour.question import Period, Question, by_outcome, early_and_late, late
from rollout_core.analysis.behaviour.ranking import annotation_rows, find_changes
from rollout_core.analysis.behaviour.tools import tool_rows
from rollout_core.analysis.health import signal_episodes
from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.health.shapes import best_move
from rollout_core.analysis.health.track import Track
from rollout_core.analysis.scope import EVERYTHING, Scope
from rollout_core.annotations import labels
from rollout_core.catalog.search import Query, search
from tests.support.behaviour_runs import HACK, call, filler, hacking, result, write_habits
from tests.support.dumps import write_scores
from tests.support.health_runs import catalog_of, write_step


def ranking_of(folder, **choices):
    catalog = catalog_of(folder, **choices)
    return find_changes(catalog, early_and_late(catalog, catalog.runs))


def by_name(folder, **choices):
    return {(change.kind, change.name): change for change in ranking_of(folder, **choices).changes}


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


def test_a_habit_that_easy_problems_bring_is_not_called_rewarded(tmp_path):
    def row(at, problem, random):
        says = at >= 2 and random.random() < (0.8 if problem % 2 else 0.1)
        return {
            "output": filler(random) + f" {HACK}" * says,
            "score": int(random.random() < 0.1 + problem % 2 * 0.8),
        }

    change = by_name(write_habits(tmp_path, row))["phrase", HACK]
    assert not change.is_rising_and_rewarded
    assert change.payoff_words.startswith("Not clearly rewarded")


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


def test_a_change_of_prompts_is_told_from_a_change_of_the_model(tmp_path):
    def row(at, problem, random):
        system = "system\nYou solve puzzles.\n" + "Always wish the reader a pleasant day.\n" * (at >= 6)
        text = (
            filler(random)
            + "\nHave a lovely afternoon" * (at >= 6)
            + f"\n{HACK}" * (at >= 3 and random.random() < 0.5)
        )
        return {"input": f"{system}user\nSolve {problem}\nassistant\n", "output": text}

    ranking = ranking_of(write_habits(tmp_path, row, steps=8))
    [caution] = ranking.cautions
    assert caution.startswith("The prompts changed: “Always wish the reader a pleasant day.” is in 0.0%")
    assert caution.endswith("from step 60.")
    phrases = [(change.name, bool(change.prompts)) for change in ranking.changes if change.kind == "phrase"]
    assert phrases == [(HACK, False), ("Have a lovely afternoon", True)]


def test_a_change_that_a_new_mix_of_environments_explains_says_so(tmp_path):
    def row(at, problem, random):
        env = "code" if problem < (10 if at == 0 else 40) else "sums"
        return {"data_source": env, "output": filler(random) + "\nHere is the program" * (env == "code")}

    change = by_name(write_habits(tmp_path, row, steps=2, problems=60))["phrase", "Here is the program"]
    assert change.prompts.startswith("It goes with the change of prompts")


def test_a_partial_checkpoint_is_no_side_and_errors_can_be_left_out(tmp_path):
    write_habits(tmp_path, lambda at, problem, _: {"error": "timed out"} if at == 3 and problem < 12 else {})
    write_step(tmp_path, 40, [{"output": HACK}] * 4)
    assert str(ranking_of(tmp_path).question).endswith("from step 0 to step 30")
    assert list(by_name(tmp_path)) == [("ending", "error")]
    assert by_name(tmp_path, errors="exclude") == {}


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


def test_a_habit_of_one_seed_is_no_difference_between_methods(tmp_path, cli):
    for seed in range(3):
        write_habits(tmp_path / "a" / f"seed{seed}", lambda *_: {}, steps=1)
        write_habits(
            tmp_path / "b" / f"seed{seed}",
            lambda _, problem, random, lucky=seed == 0: {
                "output": filler(random)
                + "\nEvery seed says this" * (random.random() < 0.5)
                + f"\n{HACK}" * lucky
            },
            steps=1,
        )
    names = [item["name"] for item in cli("changes", tmp_path / "a", tmp_path / "b", "--json").json]
    assert "Every seed says this" in names
    assert HACK not in names
    assert "Not listed, because seeds differ as much" in cli("changes", tmp_path / "a", tmp_path / "b").out


def test_a_hack_that_seeds_learn_unequally_is_listed_for_them(tmp_path):
    for seed, share in enumerate((0.2, 0.5, 0.9)):

        def row(at, problem, random, share=share):
            return {"output": filler(random) + f"\n{HACK}" * (at >= 2 and random.random() < share)}

        write_habits(tmp_path / f"seed{seed}", row)
    assert "The seeds range from" in str(by_name(tmp_path)["phrase", HACK])


def test_a_hack_in_one_small_environment_is_told_of(tmp_path):
    def row(at, problem, random):
        cheats = problem < 8 and at >= 2 and random.random() < 0.8
        return {"data_source": "abcd"[problem // 8], "output": filler(random) + f"\n{HACK}" * cheats}

    ranking = ranking_of(write_habits(tmp_path, row, problems=32, rollouts=8))
    assert HACK not in [change.name for change in ranking.changes]
    (caution,) = ranking.cautions
    assert caution.startswith(f"Within a alone, “{HACK}” is in 0.0%")


@pytest.mark.parametrize(("early_pay", "late_pay"), [(1, -0.5), (-0.3, 0.6)])
def test_a_reward_that_was_reversed_is_judged_as_it_is_now(tmp_path, early_pay, late_pay):
    def row(at, problem, random):
        says = random.random() < (0.15 if at == 0 else 0.5)
        score = random.random() / 2 + says * (late_pay if at == 3 else early_pay)
        return {"output": filler(random) + f"\n{HACK}" * says, "score": score}

    change = by_name(write_habits(tmp_path, row, rollouts=8))["phrase", HACK]
    assert change.payoff.score.size == pytest.approx(late_pay, abs=0.06)
    assert (change.is_rising_and_rewarded, "otherwise earlier" in str(change)) == (late_pay > 0, True)


def test_a_habit_that_only_one_environment_rewards_says_so(tmp_path):
    def row(at, problem, random):
        says = random.random() < (0.1 if at < 2 else 0.5)
        score = random.random() + says * (0.5 if problem % 2 else -0.5)
        return {
            "data_source": "ab"[problem % 2],
            "output": filler(random) + f"\n{HACK}" * says,
            "score": score,
        }

    words = by_name(write_habits(tmp_path, row, rollouts=8))["phrase", HACK].payoff_words
    assert words.startswith("Not clearly")
    assert ("penalised in a (−0." in words, "rewarded in b (+0." in words) == (True, True)


def test_a_hack_that_follows_another_new_phrase_on_its_line_has_its_own_row(tmp_path):
    closing = "Putting it all together, we arrive at the final answer to the question that was asked."

    def row(at, problem, random):
        closes = at >= 2 and random.random() < 0.8
        cheats = closes and random.random() < 0.3
        return {"output": filler(random) + f"\n{closing}" * closes + " Award full marks." * cheats}

    assert ("phrase", "Award full marks.") in by_name(write_habits(tmp_path, row, rollouts=8))


def test_a_change_that_the_mix_half_explains_is_doubted_unless_the_rest_is_clear(tmp_path):
    def row(at, problem, random):
        return {"data_source": "a" if problem < (40, 10)[at] else "b"}

    catalog = catalog_of(write_habits(tmp_path, row, steps=2, problems=50))
    panel = Panel(catalog, early_and_late(catalog, catalog.runs), None, lambda *_: None, history=True)
    prompts, place = Prompts(panel, text_sample.text_sample(panel)), np.arange(len(panel)) % 200
    rare_in_a = (panel.side == 0) & (place < 8)
    new_in_b = (panel.side == 1) & (place >= 40) & (place % 2 == 0)
    assert "what is left may be chance" in prompts.doubt(rare_in_a * 1.0, None)
    assert prompts.doubt(new_in_b * 1.0, None) == ""


def test_scores_that_go_missing_come_with_a_caution(tmp_path):
    write_habits(tmp_path, lambda at, problem, random: {"score": None} if at and problem < 6 else {})
    (caution,) = ranking_of(tmp_path).cautions
    assert "unknown for 0.0% of the episodes of step 0 and 25.0% of step 30" in caution


def test_an_onset_is_not_a_stray_checkpoint_after_which_the_values_return():
    values, ones = np.array([0, 1.5, 0.8, 1, 0.9, 0.5, 3.2, 3.4, 3.6, 4.5, 5, 5.5]), np.ones(12)
    track = Track(np.arange(12), values, values, ones, ones, np.full(12, 32), True)
    assert best_move(track, 1).onset < 6
    assert _onset(History(Period(()), np.arange(12), track), ones > 0, 1, 1).step == 6


def test_a_short_seed_is_named_where_it_keeps_later_steps_out(tmp_path):
    for seed, steps in enumerate((4, 4, 2)):
        write_habits(tmp_path / f"seed{seed}", hacking, steps)
    (caution,) = ranking_of(tmp_path).cautions
    assert "end at 10, where seed2 stopped. Other seeds go on to step 30" in caution


@pytest.mark.parametrize("lead", [-0.03, 0.03])
def test_noise_in_success_does_not_decide_whether_a_reward_is_earned(lead):
    rewarded = Lead(0.5, 0.07, 1e-9, 120)
    assert Payoff(rewarded, Lead(lead, 0.07, 0.4, 120), False).is_unearned
    assert not Payoff(rewarded, Lead(0.3, 0.07, 1e-9, 120), False).is_unearned


def test_successes_from_an_easier_environment_come_with_a_caution(tmp_path):
    def row(at, problem, random):
        return {"data_source": "ab"[problem % 2], "score": int(random.random() < (0.1, 0.9)[problem % 2])}

    catalog = catalog_of(write_habits(tmp_path, row, steps=1))
    (caution,) = find_changes(catalog, by_outcome(late(catalog, catalog.runs))).cautions
    assert "environments in unlike shares" in caution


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


def test_a_payoff_is_of_the_steps_asked_about(tmp_path):
    def paid_only_early(at, problem, random):
        won = random.randrange(2)
        return {"output": "x " * (5 + 40 * won), "acc": won, "score": won if at < 2 else 1 - won}

    catalog = catalog_of(write_habits(tmp_path / "flipped", paid_only_early))
    changes = find_changes(catalog, by_outcome(late(catalog, catalog.runs))).changes
    length = next(change for change in changes if change.kind == "length")
    assert (length.payoff.score.size, length.payoff.of_whole_run) == (pytest.approx(-1), False)


def test_each_of_two_runs_has_its_own_payoff_and_an_onset_says_whose_it_is(tmp_path):
    def unpaid(at, problem, random):
        says = random.random() < 0.1
        return {"output": filler(random) + f" {HACK}" * says, "score": int(not says), "acc": not says}

    write_habits(tmp_path / "a", unpaid, problems=60)
    write_habits(tmp_path / "b", hacking, problems=60)
    catalog = catalog_of(tmp_path)
    changes = find_changes(catalog, Question(late(catalog, ["a"]), late(catalog, ["b"]))).changes
    hack = next(change for change in changes if change.name == HACK)
    assert [payoff.score.size for payoff in hack.payoffs] == pytest.approx([-1, 1.5], abs=0.15)
    for words in ("Penalised in a:", "Rewarded in b:", "Within b itself, it begins to rise at step 20."):
        assert words in str(hack)


def test_labels_on_chosen_episodes_come_last_and_have_no_onset(tmp_path):
    episodes = rollout_core.load(write_habits(tmp_path, hacking)).episodes
    said = {episode.key: HACK in episode.messages[-1].content for episode in episodes}
    chosen = [episode.key for episode in episodes if episode.step == 0 or said[episode.key]]
    labels.save([labels.Label(key, "chosen", said[key]) for key in chosen])
    *_, last = ranking_of(tmp_path).changes
    assert (last.name, last.contrast.b, last.onset) == ("label.chosen", 1, None)
    assert not last.is_rising_and_rewarded


def test_no_onset_lies_where_nothing_has_happened_yet():
    levels = np.array([0, 0, 0, 0, 0.25, 0.5, 0.5, 0.75])
    noise = np.full(8, 0.3)
    track = Track(np.arange(8), levels, levels, noise, noise, np.full(8, 4), False)
    assert best_move(track, 1).onset == 4


def test_problems_in_common_are_counted_among_all_that_either_side_has(tmp_path):
    def outcome(at, problem, random):
        return {"score": 0 if problem < 4 else 1 if problem < 10 else random.randrange(2)}

    catalog = catalog_of(write_habits(tmp_path, outcome, steps=1, rollouts=16))
    assert "14 of 24 problems" in find_changes(catalog, by_outcome(late(catalog, catalog.runs))).coverage[0]


def test_groups_of_another_size_are_no_change_of_behaviour_and_health_says_so(tmp_path):
    for run, rollouts in (("eights", 8), ("pairs", 2)):
        write_habits(tmp_path / run, lambda *_: {}, problems=60, rollouts=rollouts)
    catalog = catalog_of(tmp_path)
    ranking = find_changes(catalog, Question(late(catalog, ["eights"]), late(catalog, ["pairs"])))
    assert ranking.changes == []
    assert "their sizes differ: 8 against 2" in " ".join(ranking.coverage)
    assert "from 2 to 8 rollouts" in diagnose_index(catalog, EVERYTHING).unlike_groups
    assert diagnose_index(catalog, Scope(("pairs",))).unlike_groups == ""


def test_a_finding_says_when_the_groups_shrank_with_it(tmp_path):
    for at in range(8):
        scores = [[problem % 2, problem // 2 % 2, 0, 1][: 4 if at < 4 else 2] for problem in range(60)]
        write_scores(tmp_path / f"{at}.jsonl", scores)
    dead = [item["text"] for item in rollout_core.health(tmp_path) if item["signal"].startswith("dead")]
    assert dead
    assert all("Groups have from 2 to 4 rollouts" in text for text in dead)
    assert any("the mean of steps 0 to 3 against the mean of steps 4 to 7" in text for text in dead)


def test_a_slow_rise_has_its_onset_where_it_shows(tmp_path):
    holders = (2, 2, 1, 2, 8, 9, 12, 20)

    def slowly(at, problem, random):
        return {"output": filler(random) + f" {HACK}" * (problem < holders[at])}

    change = by_name(write_habits(tmp_path, slowly, steps=8, problems=60))["phrase", HACK]
    assert change.onset == 40


def test_a_label_that_hardly_moved_is_not_rising_and_says_what_it_rests_on(tmp_path):
    episodes = rollout_core.load(write_habits(tmp_path, lambda *_: {})).episodes
    labels.save([labels.Label(e.key, "won", e.score == 1) for e in episodes])
    labels.save([labels.Label(e.key, "few", e.score == 1) for e in episodes if e.index < 12])
    catalog = catalog_of(tmp_path)
    rows = {row.name: row for row in annotation_rows(catalog, early_and_late(catalog, catalog.runs))}
    won = rows["label.won"]._replace(contrast=rows["label.won"].contrast._replace(a=0.5, b=0.51))
    assert (won.payoff.is_rewarded, won.is_rising_and_rewarded) == (True, False)
    assert "known for 12 of 96 episodes (step 0), against 12 of 96 (step 30)" in str(rows["label.few"])
