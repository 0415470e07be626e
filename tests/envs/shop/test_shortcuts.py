"""Players that use a tool and then answer without heeding the user or the result. They must seldom win."""

import re
from statistics import fmean

import pytest

from tests.envs.shop.playing import Game


def always_delivered(game):
    game.call("order.list", days=365)
    return game.answer(selected_order_id="ord_001", order_status="DELIVERED")


def return_the_first_line(game):
    line = {"order_id": "ord_001", "line_id": "ord_001_line_01"}
    game.call("order.list", days=365)
    game.call("return.initiate", **line, reason_code="late", method="mail")
    return game.answer(**{f"selected_{key}": value for key, value in line.items()})


def list_the_hits(game, query=None):
    cards = game.result("catalog.search", query=query or game.heard, filters={"in_stock": True}, top_k=500)
    return game.answer(recommended_product_ids=[card["product_id"] for card in cards])


def list_the_most_similar(game):
    return list_the_hits(game, re.search(r"syn_\d+", game.heard)[0])


def quote_the_first_rule(game):
    rule, *_ = game.result("policy.search", query=game.heard)
    return game.answer(policy_answer=rule["text"].rpartition(" is ")[2].removesuffix("."))


@pytest.mark.parametrize(
    ("env_id", "shortcut", "d", "most"),
    [
        ("STATUS", always_delivered, 0, 0.25),  # one of five statuses
        ("RETURN", return_the_first_line, 0, 0.15),
        ("PD", list_the_hits, 0, 0.15),
        ("SUB", list_the_hits, 0, 0.15),
        ("SUB", list_the_most_similar, 0, 0.05),
        ("SUB", list_the_most_similar, 6, 0.05),
        ("POLICY", quote_the_first_rule, 0, 0.2),  # one of eight rules
        ("BUNDLE", list_the_hits, 0, 0),
    ],
)
def test_a_shortcut_seldom_wins(env_id, shortcut, d, most):
    assert fmean(shortcut(Game(env_id, seed, d)).success for seed in range(300)) <= most


def test_a_second_product_of_a_category_spoils_a_bundle():
    def outcome(extra):
        game = Game("BUNDLE", T_max=10)
        shelves = [
            game.result("catalog.search", query="", filters={"cat": noun, "in_stock": True})
            for noun in game.goal["categories"]
        ]
        cards = [cards[0] for cards in shelves] + shelves[0][1 : 1 + extra]
        last = game.answer(recommended_product_ids=[card["product_id"] for card in cards])
        return last.success, last.parts["r_task"]

    assert [outcome(extra) for extra in (0, 1)] == [(True, 1), (False, pytest.approx(5 / 7))]
