import numpy as np

import rollout_core
from rollout_core.analysis.behaviour import text_sample
from rollout_core.analysis.behaviour.panel import Panel
from rollout_core.analysis.behaviour.prompts import Prompts
from rollout_core.analysis.behaviour.question import Question, by_outcome, early_and_late, late
from rollout_core.analysis.behaviour.ranking import find_changes
from rollout_core.analysis.health.diagnosis import diagnose_index
from rollout_core.analysis.scope import EVERYTHING, Scope
from tests.support.behaviour_runs import (
    HACK,
    by_name,
    filler,
    hacking,
    ranking_of,
    write_habits,
)
from tests.support.dumps import write_scores
from tests.support.health_runs import catalog_of, write_step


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


def test_a_short_seed_is_named_where_it_keeps_later_steps_out(tmp_path):
    for seed, steps in enumerate((4, 4, 2)):
        write_habits(tmp_path / f"seed{seed}", hacking, steps)
    (caution,) = ranking_of(tmp_path).cautions
    assert "end at 10, where seed2 stopped. Other seeds go on to step 30" in caution


def test_successes_from_an_easier_environment_come_with_a_caution(tmp_path):
    def row(at, problem, random):
        return {"data_source": "ab"[problem % 2], "score": int(random.random() < (0.1, 0.9)[problem % 2])}

    catalog = catalog_of(write_habits(tmp_path, row, steps=1))
    (caution,) = find_changes(catalog, by_outcome(late(catalog, catalog.runs))).cautions
    assert "environments in unlike shares" in caution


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
