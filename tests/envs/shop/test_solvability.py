"""Who wins: the oracle always, a fair player who takes care always, and junk hardly ever."""

import json
import re
from collections import Counter
from random import Random
from statistics import fmean

import pytest

from rollout_core.envs.shop import AXES
from rollout_core.envs.shop.policies.reading import QUESTION
from tests.envs.shop.playing import IDS, SPEC, Game

LEVELS = (0, 3, 6, 10)


def endings(env_id, policy, d, seeds=range(42, 142), **overrides):
    return [Game(env_id, seed, d, **overrides).play(policy).last for seed in seeds]


def success(results):
    return fmean(result.success for result in results)


def assert_clean_win(game):
    assert (game.last.success, game.last.reason) == (True, "agent_done")
    assert game.last.parts["r_task"] == pytest.approx(1)
    assert game.last.parts["r_hall"] == 0
    assert not any(
        json.loads(message.content)["error"] for message in game.messages if message.role == "tool"
    )


@pytest.mark.parametrize("env_id", IDS)
def test_the_oracle_wins_at_every_level(env_id):
    """In ShopRLVE, STATUS, BUNDLE and JOURNEY had no winning play, and most RETURN episodes had none."""
    for d in (*range(16), 30, 100, 10**6):
        for seed in (d, -d - 1, 10**30 + d):
            assert_clean_win(Game(env_id, seed, d).play("oracle"))


@pytest.mark.parametrize("env_id", IDS)
def test_the_oracle_wins_with_all_axes_at_their_bounds(env_id):
    rng = Random(0)
    for seed in range(60):
        overrides = {axis.name: rng.choice(axis.bounds) for axis in AXES}
        assert_clean_win(Game(env_id, seed, rng.choice((0, 9, 30)), **overrides).play("oracle"))


@pytest.mark.parametrize("env_id", IDS)
def test_a_perfect_answer_loses_reward_to_its_turns_alone(env_id):
    """With its pool supplied, ShopRLVE scored a perfect list below the pass mark."""
    last = Game(env_id, 1, 4).play("oracle").last
    assert last.reward == pytest.approx(0.75 + 0.15 * last.parts["r_eff"])


@pytest.mark.parametrize("env_id", IDS)
def test_junk_loses(env_id):
    """In ShopRLVE one fixed product won PD and SUB, one number won POLICY, and junk gained with d."""
    mean_rewards = []
    for d in LEVELS:
        final_actions = Counter(
            [m.content for m in Game(env_id, seed, d).play("oracle").messages if m.role == "assistant"][-1]
            for seed in range(10)
        )
        fixed = final_actions.most_common(1)[0][0]
        empty, dummy, constant = (
            endings(env_id, policy, d, range(42, 92)) for policy in ("empty", "random", lambda *_, a=fixed: a)
        )
        assert success(empty) == 0
        for results in (dummy, constant):
            assert success(results) <= 0.08
            assert fmean(result.reward for result in results) < -0.3
        mean_rewards.append(fmean(result.reward for result in dummy))
    assert mean_rewards[-1] < mean_rewards[0] + 0.1


def test_the_heuristic_wins_easy_episodes_and_loses_hard_ones():
    easy, hard = ([success(endings(env_id, "heuristic", d, range(25))) for env_id in IDS] for d in (0, 10))
    assert min(easy) >= 0.9
    assert 0.2 < fmean(hard) < 0.6


@pytest.mark.parametrize("env_id", ["STATUS", "BUNDLE"])
def test_status_and_bundle_get_harder(env_id):
    """Their first versions were won every time at every level."""
    easy, middle, hard = (success(endings(env_id, "heuristic", d, range(60))) for d in (0, 5, 10))
    assert easy == 1 > middle > hard + 0.1


def careful(messages, rng):
    """The heuristic, but it puts its question twice before it acts, and makes each search twice."""
    action = json.loads(SPEC["PD"].policies["heuristic"](messages, rng))
    calls = action.get("tool_calls", [])
    if QUESTION in action["assistant_message"]:
        first_question = action["assistant_message"].replace(QUESTION, "Tell me about:")
        said = [message.content for message in messages if message.role == "assistant"]
        if not said or first_question not in said[-1]:
            return json.dumps({"assistant_message": first_question})
        action.pop("tool_calls", None)
    elif {call["name"] for call in calls} == {"catalog.search"}:
        action["tool_calls"] = calls[:3] * 2
    return json.dumps(action)


@pytest.mark.parametrize("env_id", IDS)
def test_all_that_is_graded_can_be_heard_or_looked_up(env_id):
    """ShopRLVE graded constraints, variants and rule conditions that the user could never be made to say."""
    worst = {"p_missing": 1, "p_noise": 0.3, "eps_rank": 1}
    for d, overrides in ((10, {}), (16, worst)):
        assert success(endings(env_id, careful, d, range(10), p_switch=0, **overrides)) == 1


@pytest.mark.parametrize("env_id", IDS)
def test_a_fair_player_fits_the_tightest_budgets(env_id):
    quiet = {"p_noise": 0, "eps_rank": 0, "p_missing": 0}
    assert success(endings(env_id, "heuristic", 15, range(15), T_max=4, B_tool=1, top_k=10, **quiet)) == 1


@pytest.mark.parametrize("env_id", IDS)
def test_openings_have_no_unfilled_placeholder(env_id):
    for seed in range(40):
        system, user = Game(env_id, seed, 4).messages
        assert (system.role, user.role) == ("system", "user")
        assert not re.search(r"\{\w*\}", system.content + user.content)
