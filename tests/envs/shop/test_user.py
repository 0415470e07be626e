from random import Random

import pytest

from rollout_core.envs.shop import AXES
from rollout_core.envs.shop.axes import ShopSettings
from rollout_core.envs.shop.typos import add_typos
from rollout_core.envs.shop.user import Detail, User
from tests.envs.shop.playing import Game, first_game

DETAILS = [
    Detail("It must be red.", ["color"]),
    Detail("It must be oak.", ["material"]),
    Detail("Cheap.", ["price"]),
]


def user(**overrides):
    settings = ShopSettings.of(0, {axis.name: axis.at(0) for axis in AXES} | overrides)
    return User("I want a desk.", DETAILS, settings, Random(0))


def test_a_general_question_gets_one_detail_and_named_topics_get_all():
    shy = user(p_missing=1)
    assert shy.opening() == "I want a desk."
    assert shy.answer("Searching.") is None
    assert shy.answer("Tell me?")[:2] == ("It must be red. There is more, if you ask.", True)
    assert shy.answer("Price and material?")[:2] == ("It must be oak. Cheap. That is all.", True)
    assert shy.answer("Anything else?")[:2] == ("That is all.", False)


def test_a_repeat_is_clean_and_free_once():
    hasty = user(p_missing=0, p_noise=0.3)
    clean = "I want a desk. It must be red. It must be oak. Cheap."
    assert hasty.opening() != clean
    assert hasty.answer("Say that again")[:2] == (f"{clean} That is all.", True)
    assert hasty.answer("Which color?")[:2] == ("It must be red. That is all.", False)


def test_a_repeat_reveals_nothing_new():
    assert (
        user(p_missing=1).answer("Could you repeat that?").text == "I want a desk. There is more, if you ask."
    )


def test_typos_come_at_their_rate_and_spare_numbers_and_ids():
    assert add_typos('syn_000012, $4.50 "ord_001"', 1, Random(0)) == 'syn_000012, $4.50 "ord_001"'
    typed = add_typos("ab " * 5000, 0.1, Random(0)).split(" ")
    # A swap of the last letter leaves the word as it was.
    assert typed.count("ab") / 5000 == pytest.approx(0.9 * 0.92, abs=0.02)
    assert {"a", "b", "aab", "ba", "sb"} <= set(typed)


def test_asking_about_the_order_again_and_again_is_not_free():
    """In ShopRLVE it kept r_eff at 1."""
    game = Game("RETURN", d=10, p_missing=1, p_noise=0)
    for _ in range(6):
        game.say("Which order?", ("order.list", {}))
    assert game.goal["selected_order_id"] in game.heard
    assert game.play("oracle").last.parts["r_eff"] <= -0.5


def test_the_user_corrects_the_cart_until_it_is_right():
    def one_demanding_line(goal):
        return goal["lines"][0]["variant_id"] and goal["lines"][0]["quantity"] > 1

    def reply_to_adding(*lines):
        game = first_game("CART", one_demanding_line, d=2, B_tool=2)
        game.say("Hm.", *(("cart.add", game.goal["lines"][0] | line) for line in lines))
        return game.heard

    other = {"product_id": "syn_000001", "variant_id": None, "quantity": 1}
    assert "is missing" in reply_to_adding(other)
    assert "must be" in reply_to_adding({"variant_id": None})
    assert "I want" in reply_to_adding({"quantity": 1})
    assert "did not ask for" in reply_to_adding({}, other)
    assert reply_to_adding({}) == "The cart looks right."


def test_offered_a_choice_the_user_gives_the_full_title():
    game = Game("CART")
    title = game.result("catalog.get_product", product_id=game.goal["lines"][0]["product_id"])["title"]
    game.say("Pick one of these.", ("user.get_visit_history", {}))
    assert game.heard == f'I mean "{title}".'


def test_the_user_leaves_after_two_bad_carts():
    game = Game("CART", T_max=10)
    assert [game.say("Hm.", ("cart.view", {})).reason for _ in range(3)] == [None, None, "user_quit"]
