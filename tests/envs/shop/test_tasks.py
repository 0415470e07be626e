"""What each environment accepts, and the near misses that it must not."""

import json
import re
from collections import Counter

import pytest

from rollout_core.envs.shop.constraints import Constraint
from rollout_core.envs.shop.rulebook import SUBJECTS, Rulebook
from tests.envs.shop.playing import Game, first_game


@pytest.mark.parametrize("env_id", ["PD", "SUB"])
def test_a_list_must_be_full_and_without_repeats(env_id):
    best = Game(env_id).goal["best_product_ids"]
    assert Game(env_id).answer(recommended_product_ids=best).parts["r_task"] == pytest.approx(1)
    repeated, alone = (Game(env_id).answer(recommended_product_ids=best[:1] * n) for n in (3, 1))
    assert repeated.parts["r_task"] == alone.parts["r_task"] < 0.7


@pytest.mark.parametrize("env_id", ["PD", "SUB"])
def test_the_best_products_are_in_stock_and_meet_every_constraint(env_id):
    for seed in range(20):
        game = Game(env_id, seed, 12, p_oos=1, T_max=20)
        assert len(game.goal["best_product_ids"]) == 7
        for product_id in game.goal["best_product_ids"]:
            page = game.result("catalog.get_product", product_id=product_id)
            assert page["stock_qty"] > 0
            assert page["cat"].endswith(game.goal["category"])
            assert all(
                Constraint(**c).allows((page | page["attrs"])[c["attr"]]) for c in game.goal["constraints"]
            )


def test_the_sold_out_original_is_no_substitute():
    """In ShopRLVE it was still in stock, and won every time."""
    game = Game("SUB")
    original = game.goal["original_product_id"]
    assert game.result("catalog.get_product", product_id=original)["stock_qty"] == 0
    assert game.answer(recommended_product_ids=[original]).parts["r_task"] == -1


def test_the_ids_of_planted_products_give_nothing_away():
    best = Counter(
        product_id for seed in range(100) for product_id in Game("PD", seed, 10).goal["best_product_ids"]
    )
    assert max(best) <= "syn_000999"
    assert max(best.values()) <= 5


def test_the_user_states_the_weights_that_are_graded():
    game = first_game("PD", lambda goal: goal["constraints"][1]["attr"] == "brand", p_missing=0)
    assert [int(n) / 100 for n in re.findall(r"(\d+)%", game.heard)] == list(game.goal["weights"].values())


def test_a_perfect_cart_of_one_unit_is_correct():
    """ShopRLVE marked it wrong through rounding."""
    (line,) = Game("CART").goal["lines"]
    assert line["quantity"] == 1
    assert Game("CART").answer(("cart.add", line)).success
    assert Game("CART").answer(("cart.add", line | {"quantity": 2})).parts["r_task"] == pytest.approx(1 / 3)


def test_an_order_that_was_not_looked_up_beforehand_is_wrong():
    goal = Game("STATUS").goal
    look = ("order.get_status", {"order_id": goal["selected_order_id"]})
    assert Game("STATUS").answer(**goal).parts["r_task"] == -1
    assert Game("STATUS").answer(look, **goal).parts["r_task"] == -1
    for status, r_task in ((goal["order_status"].lower(), 1), ("LOST", 0)):
        game = Game("STATUS")
        game.say("Hm.", look)
        assert game.answer(**goal | {"order_status": status}).parts["r_task"] == r_task


def return_case(*, eligible=True, replacement=False):
    """A game in which the order has been opened, and the ids of the line to return."""

    def fits(goal):
        wanted = (goal["eligible"], bool(goal["constraints"])) == (eligible, replacement)
        return wanted and not goal["selected_line_id"].endswith("01")

    game = first_game("RETURN", fits, d=0 if eligible else 8, T_max=8, B_tool=2)
    line = {"order_id": game.goal["selected_order_id"], "line_id": game.goal["selected_line_id"]}
    game.call("order.get_status", order_id=line["order_id"])
    return game, line


def initiate(line):
    return "return.initiate", {**line, "reason_code": "late", "method": "pickup"}


def select(game, *calls, **fields):
    return game.answer(*calls, **{k: v for k, v in game.goal.items() if k.startswith("selected")}, **fields)


def test_only_the_line_that_was_asked_for_may_go_back():
    """ShopRLVE counted a return of any line."""
    game, line = return_case()
    assert select(game, initiate(line)).success
    for also_the_right_one in (False, True):
        game, line = return_case()
        game.result("return.initiate", **initiate(line | {"line_id": f"{line['order_id']}_line_01"})[1])
        assert select(game, *[initiate(line)] * also_the_right_one).parts["r_task"] == pytest.approx(0.1)


def test_a_return_started_blind_is_wrong():
    game = first_game("RETURN", lambda goal: goal["eligible"] and not goal["constraints"])
    game.say("Hm.", initiate({"order_id": "ord_001", "line_id": game.goal["selected_line_id"]}))
    assert select(game).parts["r_task"] == -1


def test_a_line_past_its_window_must_be_checked_and_left():
    game, line = return_case(eligible=False)
    assert not select(game).success
    game, line = return_case(eligible=False)
    verdict = game.result("return.check_eligibility", **line)
    assert (verdict["eligible"], verdict["days_since_purchase"]) == (False, verdict["window_days"] + 1)
    assert select(game).success


def test_a_replacement_is_graded_and_cannot_be_the_returned_product():
    game, line = return_case(replacement=True)
    assert select(
        game, ("return.exchange", {**line, "new_product_id": game.goal["replacement_ids"][0]})
    ).success

    game, line = return_case(replacement=True)
    lines = json.loads(game.last.messages[0].content)["result"]["lines"]
    returned = [each["product_id"] for each in lines if each["line_id"] == line["line_id"]]
    last = select(game, initiate(line), recommended_product_ids=returned)
    assert (last.success, last.parts["r_task"]) == (False, pytest.approx(0.8))


@pytest.mark.parametrize(
    ("spelling", "correct"),
    [("{}", True), (" ${}.00 ", True), ("{} days", True), ("-{}", False), ("nan", False), ("{} or 1", False)],
)
def test_a_number_may_come_as_text(spelling, correct):
    """ShopRLVE passed negated numbers and crashed on "nan"."""
    game = first_game("POLICY", lambda goal: isinstance(goal["policy_answer"], int))
    assert game.answer(policy_answer=spelling.format(game.goal["policy_answer"])).success is correct


@pytest.mark.parametrize("d", [0, 6, 15])
def test_no_policy_answer_is_common(d):
    """From difficulty 6, ShopRLVE always asked about the same rule."""
    goals = [Game("POLICY", seed, d).goal for seed in range(400)]
    assert max(Counter(goal["policy_answer"] for goal in goals).values()) <= 20
    assert {goal["rule"].count(", and ") + 1 for goal in goals} == {1 + d // 3}


def test_the_right_rule_has_no_favourite_place_in_the_results():
    places = Counter()
    for seed in range(180):
        game = Game("POLICY", seed, 3)
        subject = re.search('"(.*?)"', game.goal["request"])[1]
        texts = [rule["text"] for rule in game.result("policy.search", query=subject, top_k=12)]
        places[texts.index(game.goal["rule"])] += 1
    assert sorted(places) == list(range(12))
    assert max(places.values()) <= 25


@pytest.mark.parametrize("conditions", [1, 3, 12])
def test_no_case_falls_under_two_rules(conditions):
    for subject in SUBJECTS:
        rules = Rulebook("key", conditions).rules_on(subject)
        assert len({rule.answer for rule in rules}) == len(rules) == (8 if conditions == 1 else 12)
        for rule in rules:
            case = [condition.allowed[0] for condition in rule.conditions]
            covering = [
                r for r in rules if all(v in c.allowed for v, c in zip(case, r.conditions, strict=True))
            ]
            assert covering == [rule]


def test_a_bundle_must_be_in_stock_within_budget_and_as_demanded():
    def outcome(choose, heeded=True):
        game = first_game("BUNDLE", lambda goal: goal["budget"], d=6, eps_rank=0, T_max=20)
        demands = game.goal["demands"] if heeded else {}
        shelves = [
            game.result("catalog.search", query="", filters={"cat": noun, **demands.get(noun, {})}, top_k=50)
            for noun in game.goal["categories"]
        ]
        return game.answer(
            recommended_product_ids=[min(cards, key=choose)["product_id"] for cards in shelves]
        )

    assert outcome(lambda card: (not card["stock_qty"], card["price"])).success
    assert not outcome(lambda card: (not card["stock_qty"], card["price"]), heeded=False).success
    assert not outcome(lambda card: (not card["stock_qty"], -card["price"])).success
    assert not outcome(lambda card: (bool(card["stock_qty"]), card["price"])).success


def policy_journey(**overrides):
    game = first_game("JOURNEY", lambda goal: {r["env"] for r in goal["requests"]} == {"POLICY"}, **overrides)
    return game, [{"policy_answer": request["policy_answer"]} for request in game.goal["requests"]]


def test_a_journey_states_its_requests_in_turn_each_with_its_own_turns():
    game, answers = policy_journey(p_switch=0)
    assert game.heard.startswith("Request 1 of 2 (POLICY):")
    for _ in range(4):
        game.say()
    assert "\nRequest 2 of 2 (POLICY):" in game.heard
    last = game.answer(subgoal_answers=answers)
    assert (last.success, last.parts["r_task"]) == (False, 0)


def test_ending_a_journey_early_fails_the_rest():
    game, answers = policy_journey()
    assert game.answer(subgoal_answers=answers).parts == {"r_task": 0, "r_eff": 0, "r_hall": 0}


def test_the_user_comes_back_to_a_request_that_was_broken_off():
    game, answers = policy_journey(p_switch=1)
    game.say()
    assert "something else first.\nRequest 2 of 2" in game.heard
    game.answer(done=False, **answers[1])
    assert game.heard == "Request 1 of 2 (POLICY): Back to this one."
    last = game.answer(done=False, **answers[0])
    assert (last.success, last.reason) == (True, "agent_done")


def test_subgoal_answers_are_graded():
    """ShopRLVE's parser dropped them."""
    game, answers = policy_journey(p_switch=1)
    game.say()
    assert game.answer(subgoal_answers=answers).success
