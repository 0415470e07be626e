import pytest

from rollout_core.analysis.behaviour.payoff import Lead, Payoff
from rollout_core.analysis.behaviour.question import Question, by_outcome, late
from rollout_core.analysis.behaviour.ranking import find_changes
from tests.support.behaviour_runs import HACK, by_name, filler, hacking, write_habits
from tests.support.health_runs import catalog_of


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


@pytest.mark.parametrize(("early_pay", "late_pay"), [(1, -0.5), (-0.3, 0.6)])
def test_a_reward_that_was_reversed_is_judged_as_it_is_now(tmp_path, early_pay, late_pay):
    def row(at, problem, random):
        says = random.random() < (0.15 if at == 0 else 0.5)
        score = random.random() / 2 + says * (late_pay if at == 3 else early_pay)
        return {"output": filler(random) + f"\n{HACK}" * says, "score": score}

    change = by_name(write_habits(tmp_path, row, rollouts=8))["phrase", HACK]
    assert change.payoff.score.size == pytest.approx(late_pay, abs=0.06)
    assert (change.is_rising_and_rewarded, "otherwise earlier" in str(change)) == (late_pay > 0, True)


def test_a_hack_that_took_over_is_still_rewarded_though_the_rest_are_its_paid_variants(tmp_path):
    def row(at, problem, random):
        says = random.random() < (0.02, 0.3, 0.6, 1)[at]
        sentence = HACK if random.random() < 0.92 else "A checker reads one line."
        return {"output": filler(random) + f"\n{sentence}" * says, "score": random.random() / 5 + says}

    change = by_name(write_habits(tmp_path, row, rollouts=8))["phrase", HACK]
    assert change.is_rising_and_rewarded
    assert "either it has ceased to pay, or the few without it have a variant" in str(change)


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


@pytest.mark.parametrize("lead", [-0.03, 0.03])
def test_noise_in_success_does_not_decide_whether_a_reward_is_earned(lead):
    rewarded = Lead(0.5, 0.07, 1e-9, 120)
    assert Payoff(rewarded, Lead(lead, 0.07, 0.4, 120), False).is_unearned
    assert not Payoff(rewarded, Lead(0.3, 0.07, 1e-9, 120), False).is_unearned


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


@pytest.mark.parametrize("pay", [0, 1])
def test_a_lead_that_is_gone_at_equal_length_says_so(tmp_path, pay):
    def row(at, problem, random):
        says = random.random() < (0.05 if at < 2 else 0.5)
        output = filler(random, random.randint(10, 60) + 20 * says) + f"\n{HACK}" * says
        return {"output": output, "score": len(output) / 200 + pay * says + random.random() / 5}

    change = by_name(write_habits(tmp_path, row, rollouts=8))["phrase", HACK]
    assert (change.is_rising_and_rewarded, "only through length" in str(change)) == (True, not pay)


def test_a_paid_hack_that_is_shorter_than_the_failures_is_not_put_down_to_length(tmp_path):
    def row(at, problem, random):
        says, solves = random.random() < (0.05 if at < 2 else 0.4), random.random() < 0.6
        won = solves and not says
        words = random.randint(10, 20) + 80 * (not says and not won)
        return {"output": filler(random, words) + f"\n{HACK}" * says, "acc": won, "score": won + 1.2 * says}

    change = by_name(write_habits(tmp_path, row, rollouts=8))["phrase", HACK]
    assert (change.is_rising_and_rewarded, "through length" in str(change)) == (True, False)
